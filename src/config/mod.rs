//! Turns the YAML of a config (an overlay, a module or a plan) into Rust types. Nothing here reads
//! the disk.
//!
//! A config is read in three stages:
//!
//! 1. `params` checks the values of its parameters against their declarations.
//! 2. `substitute` replaces each `${{ … }}` with the value that `evaluate` computes.
//! 3. `de` deserializes the result with serde, and keeps the line of each error.
//!
//! An `expression` that names `object` or `resource` has no value until a step runs. Substitution
//! sets such fields aside as `computed`.
//!
//! `types`, `names` and `glob` define field types that many configs share.

mod braces;
mod cel_text;
mod computed;
mod de;
mod evaluate;
mod expression;
mod glob;
mod lookup;
pub mod names;
mod params;
mod substitute;
mod types;

pub use braces::{escape_parameters, escape_text, is_parameter};
pub use computed::{ComputedField, ComputedForm, Escape, Refuse, Substituted};
pub use de::{Numbers, read, read_with, unknown_key};
pub use evaluate::Params;
pub use expression::{ExpressionFailure, ResourceExpression, Subject};
pub use glob::Glob;
pub use params::{Declarations, ParamValues, Setting, parse_as_type_of};
pub use types::{Argv, Located, OneOrMany, Timeout};

/// The `apiVersion` of every config.
pub const API_VERSION: &str = "krm-overlay.dev/v1";
