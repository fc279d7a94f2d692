//! CEL as Kubernetes has it: with its functions, and with a limit on what an expression may cost.
//!
//! The `cel` crate parses and evaluates. This module adds the rest.

mod addresses;
mod collections;
mod cost;
mod environment;
mod estimate;
mod field_names;
mod program;
mod quantities;
mod reads;
mod results;
mod strings;
mod support;
mod syntax;
mod time;
mod unordered_lists;
mod variables;

pub use cost::Budget;
pub use field_names::{FieldNames, property_name};
pub use program::{Answer, CelParseError, EvaluationError, Expression, Failure};
pub use variables::{Nulls, Variables};
