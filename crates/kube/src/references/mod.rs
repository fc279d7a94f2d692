//! The fields by which one resource names another, or a namespace.
//!
//! `rules` reads them from the table, and `shapes` finds more in custom resources.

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
