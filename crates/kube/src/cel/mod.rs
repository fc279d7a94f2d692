//! The Common Expression Language (CEL) as Kubernetes has it: with Kubernetes' extra functions, and
//! with a limit on what an expression may cost. It evaluates the `x-kubernetes-validations` of
//! CRDs, the `cel` condition of the `validate` step, and `${{ ... }}` in a config.
//!
//! The `cel` crate parses and evaluates, and this module adds the rest. Start at [`Expression`].
//!
//! - Parsing: `expression.rs`, `prepare.rs` and `field_names.rs`.
//! - Converting between YAML and CEL: `variables.rs`, `reads.rs`, `unordered_lists.rs` and
//!   `results.rs`.
//! - Cost: `cost.rs` limits an evaluation, and `estimate.rs` predicts the API server's estimate.
//! - Functions: `environment.rs` registers those in `addresses.rs`, `collections.rs`,
//!   `quantities.rs`, `strings.rs` and `time.rs`, which share the helpers in `support.rs`.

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
pub use expression::{Answer, CelParseError, EvaluationError, Expression, FailureKind};
pub use field_names::{FieldNames, property_name};
pub use results::YamlResult;
pub use variables::{Nulls, Variables};
