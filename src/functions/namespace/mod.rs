//! The `namespace` step: which resources move, and then what follows them.

mod fields;
mod moves;
mod old_namespaces;
mod rewriter;
mod scopes;
mod step;

pub use step::Namespace;
