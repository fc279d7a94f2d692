//! Serialises resources as YAML or JSON, each within the document or List that it was read from, so
//! that unedited text stays as the user wrote it.
//!
//! `text` is the entry point. It has `documents` regroup the resources into output documents, and
//! then passes those to `yaml` or `json`.

mod documents;
mod json;
mod text;
mod yaml;

pub use documents::{Grouping, as_items};
pub use json::{JsonRule, check_numbers, is_valid as is_valid_json};
pub use text::{OutputFormat, Style, text, text_in_parts};
