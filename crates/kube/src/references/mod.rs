//! Finds the fields in which one resource refers to another, or to a namespace, such as a volume's
//! `configMap.name`. The `namespace`, `rename`, `checksum` and `validate` steps rely on it. Names
//! inside free text are handled by [`crate::forms`] instead.
//!
//! `find.rs` is the entry point, and returns the type in `reference.rs`. It applies the table rows
//! that `rules.rs` loads, and `syntax.rs` parses values such as `NAMESPACE/NAME`. `shapes.rs`
//! guesses further references in custom resources. `policy_parameters.rs` covers a reference whose
//! kind is declared in another resource.

mod find;
mod policy_parameters;
mod reference;
mod rules;
mod shapes;
mod syntax;

pub use find::{all, bare, implied_kind, is_rule_for, listed, of_pod_spec};
pub use policy_parameters::policy_parameter;
pub use reference::{KeyOrPort, Presence, Reference};
pub use rules::{has_rules, is_host_field, is_namespace_field, may_need_namespaces};
