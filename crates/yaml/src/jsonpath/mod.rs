//! JSONPath (RFC 9535) over our tree.
//!
//! `jsonpath-rust` parses a query. We check its types and run it, as the crate lets wrong queries
//! match nothing in silence, gets nested filters and `count()` wrong, and can only search a copy.

mod compile;
mod evaluate;
mod path;
mod query;
mod write;

pub use evaluate::QueryMatch;
pub use path::JsonPath;
pub use write::{literal, of_field, of_key_anywhere};
