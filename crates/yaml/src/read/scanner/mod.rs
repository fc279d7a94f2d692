//! A fast path for the YAML and JSON that manifests use.
//!
//! It never reports an error. On anything unusual or wrong (tags, `?`, a comment in brackets) it
//! gives up by returning `None`, and the full parser reads the document instead.

mod anchors;
mod collections;
mod cursor;
mod document;
mod scalars;

pub use document::scan;
