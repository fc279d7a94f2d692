//! Text to tree, and edits that keep the rest of the text. Knows nothing of Kubernetes' resources.
//!
//! A [`Document`] is parsed into a flat tree of spans. A [`Value`] reads it with aliases resolved;
//! a [`Node`] is a copy-on-write value to edit. [`write`] compares the edited value with the tree
//! and copies every span that still holds.

mod align;
mod child_index;
mod children;
mod document;
mod edit;
mod equality;
pub mod jsonpath;
mod limits;
mod measure;
mod node;
mod origin;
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
