//! A fast parser for the subset of YAML and JSON that manifests normally use.
//!
//! It never reports an error. On anything unusual or wrong (a tag, a `?` key, a comment inside
//! brackets) it gives up by returning `None`, and the full parser reads the document instead.
//! Property tests check that the two build the same tree.
//!
//! `document.rs` is the entry point, and `cursor.rs` defines the `Scanner`. `collections.rs`,
//! `scalars.rs` and `anchors.rs` add the methods that read each kind of node.

mod anchors;
mod collections;
mod cursor;
mod document;
mod scalars;

pub use document::scan;
