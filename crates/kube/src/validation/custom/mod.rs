//! Custom resources, and the CRDs that define them.

mod cel_rules;
mod definition;
mod formats;
mod open_api;
mod resource;
mod rule_costs;

pub use cel_rules::CelRules;
pub use definition::check_definition;
pub use resource::errors;
