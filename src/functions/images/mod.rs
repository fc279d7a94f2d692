//! The `images` step.

mod by_name;
mod by_registry;
mod config;
mod fields;
mod find;
mod rules;
mod search;
mod step;

pub use step::Images;
