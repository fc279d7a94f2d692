//! The `images` step, which changes the name, tag, digest or registry of container images.
//!
//! - `config.rs` is a rule as the user writes it. `rules.rs` checks the rules and applies them to
//!   one image, using `by_name.rs` and `by_registry.rs`.
//! - `find.rs` finds the images in one string, helped by the field names that `fields.rs` knows.
//!   `split.rs` finds those that are spread over several fields.
//! - `search.rs` combines both for a resource, and `step.rs` runs that over the selection.
//! - `list.rs` only lists the images.

mod by_name;
mod by_registry;
mod config;
mod fields;
mod find;
mod list;
mod registries;
mod rules;
mod search;
mod split;
mod step;

pub use list::list_images;
pub use step::Images;
