//! The `validate` step, which checks resources and changes nothing.
//!
//! `step.rs` reads the config and runs the checks that it asks for: `schema.rs` (with `size.rs`),
//! `admission.rs`, `cel.rs`, `unique.rs` and `references.rs` (with `runtime_resources.rs`). `input.rs` combines the
//! same checks for the `validate` command. The user manual is `functions/validate/README.md`.

mod admission;
mod cel;
mod input;
mod references;
mod runtime_resources;
mod schema;
mod size;
mod step;
mod unique;

pub use admission::PolicySet;
pub use input::ValidateInput;
pub use schema::note_about_kinds;
pub use step::Validate;
