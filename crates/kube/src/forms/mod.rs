//! Decides what a name inside a string refers to, from the text and the field around it.
//!
//! When `namespace` or `rename` finds an old name in a string, it calls [`meanings`], and then
//! chooses to rewrite the name, warn or do nothing. A *form* is one recognisable pattern: `shop` is
//! a namespace in `db.shop.svc`, but only a folder in `/etc/shop/main.conf`. Fields that are known
//! to hold a reference are handled by [`crate::references`] instead.
//!
//! `meaning.rs` defines a form's input and result, and `list.rs` lists all forms by priority. They
//! are implemented in `addresses.rs`, `accounts.rs`, `settings.rs` and `non_references.rs`.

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
