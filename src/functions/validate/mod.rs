//! The `validate` step.

mod cel;
mod input;
mod made_later;
mod references;
mod schema;
mod size;
mod step;
mod unique;

pub use input::ValidateInput;
pub use step::Validate;
