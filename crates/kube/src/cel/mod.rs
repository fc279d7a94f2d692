//! CEL as Kubernetes has it: with its functions, and with a limit on what an expression may cost.
//!
//! The `cel` crate parses and evaluates. This module adds the rest.

mod addresses;
mod collections;
mod cost;
mod environment;
mod estimate;
mod expression;
mod field_names;
mod prepare;
mod quantities;
mod reads;
mod results;
mod strings;
mod support;
mod time;
mod unordered_lists;
mod variables;

pub use cost::Budget;
pub use expression::{Answer, CelParseError, EvaluationError, Expression, Failure};
pub use field_names::{FieldNames, property_name};
pub use variables::{Nulls, Variables};
