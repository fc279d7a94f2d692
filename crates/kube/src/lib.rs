//! Knowledge about Kubernetes that krm-overlay needs in order to edit and validate manifests
//! without a cluster. This crate does no I/O. Most facts are rows of the text files in `tables/`,
//! which are compiled in and read by [`table`].
//!
//! - Resources: [`Object`] is a resource's YAML with its [`Identity`] (kind, name and so on).
//! - Kinds and fields: [`Catalog`] combines the built-in [`kinds`] and [`types`] with CRDs, and
//!   returns the [`schema`] of a resource.
//! - Parts of a resource: [`pods`], [`label_selectors`], [`annotations`], [`secrets`].
//! - Links between resources: [`references`] finds fields that name another resource.
//!   [`text_fields`], [`mentions`] and [`forms`] find names inside strings, as in `db.shop.svc`.
//! - Value syntax: [`names`], [`image`], [`quantity`], [`time`], [`url`], [`regex`](mod@regex),
//!   [`cron`].
//! - [`validation`] reports what the API server would reject, and uses [`cel`] for the rules of
//!   CRDs. [`admission`] adds the verdicts of Pod Security and ValidatingAdmissionPolicies.

pub mod addresses;
pub mod admission;
pub mod annotations;
pub mod apply_order;
pub mod base64;
mod catalog;
pub mod cel;
pub mod certificates;
pub mod choices;
mod crd_defaults;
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
pub mod label_query;
pub mod label_selectors;
pub mod list_order;
pub mod lists;
pub mod mentions;
pub mod message;
pub mod names;
mod object;
mod open_api_formats;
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
