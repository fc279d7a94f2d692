//! Resources to text, each in the document or List that it came in.

mod documents;
mod json;
mod text;
mod yaml;

pub use documents::{Grouping, as_items};
pub use json::{JsonRule, check_numbers, is_valid as is_valid_json};
pub use text::{OutputFormat, Style, text, text_in_parts};
