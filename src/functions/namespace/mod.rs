//! The `namespace` step: which resources move, and then what follows them.

mod fields;
mod from;
mod moves;
mod scopes;
mod step;
mod verdicts;

pub use step::Namespace;
