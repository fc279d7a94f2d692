//! Validates custom resources against their CRDs, and the schemas inside CRDs themselves.
//!
//! - `resource.rs` validates a custom resource. It applies the defaults, and then checks the OpenAPI
//!   schema (`open_api.rs`) and the CEL rules (`cel_rules.rs`).
//! - `definition.rs` validates a CRD's schemas, including the cost of their rules (`rule_costs.rs`).

mod cel_rules;
mod definition;
mod open_api;
mod resource;
mod rule_costs;

pub use cel_rules::CelRuleCache;
pub use definition::check_definition;
pub use resource::errors;
