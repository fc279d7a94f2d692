//! Values to text: old text wherever it still gives the right value, and new text in its
//! neighbours' style elsewhere.
//!
//! The `Rewriter` copies old text, and its `Emitter` makes new text. `node` decides what to do with
//! each node; `block` and `flow` edit a collection, and call it back for each child.

mod block;
mod comments;
mod document;
mod emit;
mod extract;
mod flow;
mod key;
mod node;
mod plan;
mod quoting;
mod replace;
mod rewriter;
mod splice;
mod style;

pub use document::{document, json, portable_yaml, without_markers, yaml};
pub use extract::{extracted, outer_comments};
