//! What an API server would say to a resource, without asking one.
//!
//! A [`Validator`] judges in three layers: the schema of a built-in kind (`built_in.rs`), the
//! server's own rules for it (`rules/`), and for a custom kind its CRD (`custom/`).

mod api_versions;
mod built_in;
mod cursor;
mod custom;
mod error;
mod misspelt_containers;
mod new_errors;
mod repeated_keys;
mod rules;
mod unknown_fields;
mod validator;
mod value_types;

pub use error::{Cause, ValidationError};
pub use misspelt_containers::misspelt_containers;
pub use new_errors::{Judged, are_new, is_in_placeholder};
pub use validator::Validator;
