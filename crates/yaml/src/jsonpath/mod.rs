//! JSONPath (RFC 9535) queries over YAML values, such as `$.spec.containers[*].image`.
//!
//! Steps in an overlay use them to say which fields to read or change. The `jsonpath-rust` crate
//! only parses a query. We check and evaluate it ourselves, because that crate lets invalid queries
//! silently match nothing, gets nested filters and `count()` wrong, and can only search a copy of
//! the data.
//!
//! `path.rs` has the public [`JsonPath`]. `compile.rs` converts the parsed query to the types in
//! `query.rs`, and `evaluate.rs` runs it. `write.rs` generates the text of a query for a given
//! field.

mod compile;
mod evaluate;
mod path;
mod query;
mod write;

pub use evaluate::QueryMatch;
pub use path::JsonPath;
pub use write::{literal, of_field, of_key_anywhere};
