//! The forms in which text mentions a namespace or a resource, and what each says of the word.
//!
//! `list` has them all, in order. The steps share it, and each decides what a meaning asks of it.

mod accounts;
mod addresses;
mod list;
mod meaning;
mod non_references;
mod settings;

pub use accounts::TRAEFIK_SUFFIX;
pub use addresses::default_port;
pub use list::meanings;
pub use meaning::{Evidence, Meaning, Named, Site};
pub use settings::{is_namespace_label, service_of_variable};
