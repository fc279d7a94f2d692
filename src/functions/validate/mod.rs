//! The `validate` step.

mod cel;
mod input;
mod references;
mod runtime_resources;
mod schema;
mod size;
mod step;
mod unique;

pub use input::ValidateInput;
pub use step::Validate;
