//! The `namespace` step: which resources move, and then what follows them.

mod fields;
mod from;
mod moves;
mod rewriter;
mod scopes;
mod step;

pub use step::Namespace;
