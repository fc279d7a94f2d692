//! The `namespace` step, which moves resources to a namespace and updates references to them.
//!
//! `step.rs` holds the config and runs the stages. `scopes.rs` tells which resources are
//! namespaced, `old_namespaces.rs` which namespaces to move out of, and `moves.rs` which resources
//! move. Then `rewriter.rs` decides whether each mention of an old namespace is a reference, asking
//! `fields.rs` about the fields that are meant to hold a namespace.

mod fields;
mod moves;
mod old_namespaces;
mod rewriter;
mod scopes;
mod step;

pub use step::Namespace;
