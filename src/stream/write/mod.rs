//! Resources to text, each in the document or List that it came in.

mod json;
mod text;
mod units;
mod yaml;

pub use json::{JsonRule, check_numbers, is_valid as is_valid_json};
pub use text::{OutputFormat, Style, text, text_in_parts};
pub use units::{Grouping, as_items};
