//! Parses text into documents and their trees.
//!
//! There are two parsers. A hand-written scanner reads ordinary manifests quickly, and gives up on
//! rare syntax or errors. A full YAML parser then reads that document instead.
//!
//! - `documents.rs` has [`parse`], which drives the rest.
//! - `split.rs` cuts the input into documents.
//! - `scanner/` is the fast scanner, and `parser.rs` wraps the full parser.
//! - `builder.rs` builds the tree for both; `keys.rs` resolves duplicate keys and `<<` for it.
//! - `hints.rs` explains common mistakes, such as an unrendered Helm template.

pub mod builder;
mod documents;
mod hints;
mod keys;
pub mod parser;
pub mod scanner;
pub mod split;

pub use documents::parse;
