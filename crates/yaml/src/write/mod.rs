//! Turns values back into text, keeping as much of the source text as possible.
//!
//! Old text is copied wherever it still parses to the right value. New text is generated for the
//! rest, in the style of its neighbours. Throughout this module, "old" means the parsed document
//! and "new" means the edited value.
//!
//! - `document.rs` and `extract.rs` are the entry points.
//! - `rewriter.rs` defines the `Rewriter`, which walks the old tree and copies its text.
//! - `node.rs` decides whether to copy a node, edit inside it, or replace it.
//! - `block.rs` and `flow.rs` edit inside a collection. They follow a list of entries from
//!   `plan.rs`, write keys with `key.rs`, and call back into `node.rs` for each value.
//! - `replace.rs` replaces a node, and `splice.rs` changes words inside a multi-line string.
//! - `emit.rs` generates new text, with the help of `quoting.rs` and `style.rs`.
//! - `comments.rs` finds the comments that must be kept.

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
