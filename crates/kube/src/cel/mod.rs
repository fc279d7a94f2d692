//! The Common Expression Language (CEL) as Kubernetes has it: with Kubernetes' extra functions, and
//! with a limit on what an expression may cost. It evaluates the `x-kubernetes-validations` of
//! CRDs, ValidatingAdmissionPolicies, and the conditions and `${{ ... }}` of a config.
//!
//! Start at [`Expression`]. The `cel` crate parses the text. We evaluate it ourselves, because that
//! crate has no cost limit, and copies a value each time a loop or a variable uses it.
//!
//! - Compiling: `compile.rs` makes the tree of `term.rs`. `field_names.rs` has the escapes of CRDs.
//! - Evaluating: `evaluator.rs` and `loops.rs` walk that tree, with `operators.rs`, `equality.rs`
//!   and `functions/`. They compute with `value.rs`, and fail with `error.rs`.
//! - Converting between YAML and CEL: `variables.rs`, `reads.rs` and `results.rs`.
//! - Cost: `cost.rs` limits an evaluation, and `estimate.rs` predicts the API server's estimate.

mod compile;
mod cost;
mod equality;
mod error;
mod estimate;
mod evaluator;
mod expression;
mod field_names;
mod functions;
mod loops;
mod operators;
mod reads;
mod results;
mod term;
#[cfg(test)]
mod tests;
mod value;
mod variables;

pub use compile::CelParseError;
pub use cost::Budget;
pub use error::{CostLimit, EvaluationError, FailureKind};
pub use expression::{Answer, Evaluation, Expression};
pub use field_names::{FieldNames, property_name};
pub use results::YamlResult;
pub use value::{Arena, CelMap, CelValue};
pub use variables::{Conversion, Nulls};
