//! The steps. Each states what should change; none handles indentation, quotes or files.
//!
//! To add one: a module here, a line in `registry.rs`, and a folder in the project's `functions/`.
//! No step uses another; what several need is in `shared/`.

mod add;
mod annotations;
mod checksum;
mod copy;
mod delete;
mod drop;
mod exec;
mod images;
mod labels;
mod namespace;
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
pub use registry::{BUILT_IN, VALIDATE};
pub use rename::has_fixed_name;
pub use shared::typing;
pub use step::{Build, Run, StepType, StreamStep};
pub use validate::ValidateInput;
