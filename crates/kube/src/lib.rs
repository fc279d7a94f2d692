//! What Kubernetes knows: types, scopes, pod specs, references, names. Facts alone, with no
//! I/O.
//!
//! Most facts are rows in `tables/`; the code here walks them.

pub mod addresses;
pub mod annotations;
pub mod apply_order;
pub mod base64;
mod catalog;
pub mod cel;
pub mod certificates;
pub mod choices;
pub mod crd_schema;
pub mod cron;
mod defaults;
pub mod env_file;
pub mod forms;
pub mod helm;
mod identity;
pub mod image;
pub mod immutable;
pub mod kinds;
pub mod kustomization;
pub mod label_selectors;
pub mod list_order;
pub mod lists;
pub mod mentions;
pub mod message;
pub mod names;
mod object;
pub mod order;
pub mod pattern;
pub mod pods;
pub mod quantity;
pub mod references;
pub mod regex;
pub mod schema;
pub mod schema_sizes;
pub mod sealed_secrets;
pub mod secret_values;
pub mod secrets;
pub mod selector_reach;
pub mod selector_syntax;
pub mod table;
pub mod text_fields;
pub mod time;
pub mod types;
pub mod url;
pub mod validation;
mod version;

pub use catalog::Catalog;
pub use identity::Identity;
pub use kinds::{Scope, is_built_in};
pub use object::{Object, ObjectRole};
pub use table::GroupKind;
pub use version::KubeVersion;
