//! A lossless YAML editor: parse a file, change some values, and write it back with its comments,
//! quotes, indentation and key order intact.
//!
//! krm-overlay reads and writes every manifest through this crate. The crate knows nothing about
//! Kubernetes resources, but it reads scalars as Kubernetes does: `yes` is a boolean, and `0440` is
//! an octal number. JSON is handled as a kind of YAML, and stays JSON when it is edited.
//!
//! # Example
//!
//! ```
//! use krm_yaml::{Node, Number, Path, SourceText, parse, write};
//!
//! let text = "spec:\n  replicas: 1  # raised in production\n";
//! let documents = parse(&SourceText::new("deployment.yaml", text.to_owned())).unwrap();
//! let document = &documents[0];
//!
//! let mut root = document.root().to_node();
//! let replicas = Path::of(&["spec", "replicas"]);
//! root.set(&replicas, &Node::number(Number::Int(3))).unwrap();
//!
//! let mut output = String::new();
//! write::document(document, root.value(), &mut output);
//! assert_eq!(output, "spec:\n  replicas: 3  # raised in production\n");
//! ```
//!
//! # How it works
//!
//! 1. [`parse`] turns a [`SourceText`] into [`Document`]s. Each has a tree of byte ranges (spans)
//!    that point into the text. Neither the text nor the tree ever changes.
//! 2. A [`Value`] is a borrowed view for reading, with aliases and `<<` merge keys resolved.
//! 3. A [`Node`] is an owned value for editing. It shares its unedited parts with the document.
//! 4. [`write::document()`] compares the edited value with the tree. It copies the source text of
//!    everything that is unchanged, and generates text only for the rest.
//!
//! # Where things are
//!
//! | Job | Files |
//! |---|---|
//! | Parsing | `read/`, `source.rs`, `text.rs`, `limits.rs` |
//! | The parsed tree | `document.rs`, `tree.rs`, `fingerprint.rs`, `child_index.rs` |
//! | Reading | `value.rs`, `scalar.rs`, `children.rs`, `walk.rs`, `measure.rs`, `origin.rs` |
//! | Addressing values | `path.rs`, [`jsonpath`] |
//! | Comparing values | `equality.rs`, `align.rs` |
//! | Editing | `node.rs`, `overridden.rs`, `edit.rs`, `set.rs` |
//! | Writing | [`mod@write`] |
//! | Helpers that other crates share | [`parallel`] with `helper_threads.rs`, [`serde_node`], [`wording`] |
//! | Tests | `tests/`, `properties.rs` |

mod align;
mod child_index;
mod children;
mod document;
mod edit;
mod equality;
mod fingerprint;
mod helper_threads;
pub mod jsonpath;
mod limits;
mod measure;
pub mod memo;
mod node;
mod origin;
mod overridden;
pub mod parallel;
mod path;
mod read;
mod scalar;
pub mod serde_node;
mod set;
mod source;
mod text;
mod tree;
mod value;
mod walk;
pub mod wording;
pub mod write;

#[cfg(any(test, fuzzing))]
pub mod properties;
#[cfg(test)]
mod tests;

pub use align::Alignment;
pub use document::{AmbiguousKey, Document};
pub use equality::for_each_edited_entry;
pub use limits::{Growth, MAX_DEPTH, MAX_INPUT_BYTES, Size};
pub use node::Node;
pub use path::{Path, Segment, SegmentRef};
pub use read::parse;
pub use scalar::{Number, is_json_literal};
pub use set::SetError;
pub use source::{Position, SourceText, SyntaxError, TextSection};
pub use value::{Value, ValueKind};
pub use walk::{PathLink, Trail};
