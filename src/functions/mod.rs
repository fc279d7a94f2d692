//! The built-in steps of an overlay, such as `namespace`, `set` and `patch`. A step says which
//! values should change; it never deals with indentation, quotes or output files.
//!
//! `step.rs` defines the traits that steps implement, and `registry.rs` maps config keys to steps.
//! `computed_key.rs` and `no_matches.rs` serve steps whose values are computed for each resource.
//! Every other module is one step, apart from `shared/`. Steps do not use each other, so code that
//! several need goes there. To add a step, write a module here, list it in `registry.rs`, and give
//! it a manual page and an example in the repository's top-level `functions/` folder.

mod add;
mod annotations;
mod checksum;
mod computed_key;
mod copy;
mod delete;
mod drop;
mod exec;
mod images;
mod labels;
mod namespace;
mod no_matches;
mod patch;
mod preserve;
mod registry;
mod rename;
mod replace;
mod set;
mod shared;
pub mod slice;
mod sort;
mod step;
mod validate;

pub use checksum::refresh_checksums;
pub use computed_key::{ComputedKey, PLACEHOLDER, key_at};
pub use images::list_images;
pub use no_matches::NoMatches;
pub use registry::{BUILT_IN, VALIDATE};
pub use rename::has_fixed_name;
pub use shared::typing;
pub use step::{Build, BuiltPart, Place, Run, StepType, StreamStep};
pub use validate::{PolicySet, ValidateInput, note_about_kinds};
