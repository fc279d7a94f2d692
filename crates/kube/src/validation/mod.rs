//! Predicts whether a Kubernetes API server would refuse a resource, without a cluster. This backs
//! the `validate` command and step, and the check of what the steps wrote after every run.
//!
//! Start at [`Validator`]. It uses these files:
//!
//! - `api_versions.rs` checks that the `apiVersion` and `kind` are served.
//!   `deprecations.rs` warns if they will not be for long.
//! - `built_in.rs` checks a built-in kind against its schema and the API server's rules (`rules/`).
//! - `custom/` checks a custom resource against its CRD, and the schemas of a CRD itself.
//! - `value_types.rs`, `unknown_fields.rs` and `repeated_keys.rs` are single checks that those call.
//! - `cursor.rs` is how every check reads a resource and reports an error (`error.rs`).
//!
//! `new_errors.rs` and `misspelt_containers.rs` compare a resource before and after an edit.

mod api_versions;
mod built_in;
mod cursor;
mod custom;
mod deprecations;
mod error;
mod misspelt_containers;
mod new_errors;
mod repeated_keys;
mod rules;
mod unknown_fields;
mod validator;
mod value_types;

pub use deprecations::deprecation;
pub use error::{Cause, ValidationError};
pub use misspelt_containers::misspelt_containers;
pub use new_errors::{Judged, are_new, is_in_placeholder};
pub use validator::Validator;
