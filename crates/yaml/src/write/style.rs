//! The indentation and spacing settings for generated text.
//!
//! [`Layout`] is for block style and [`FlowStyle`] for `{ }`, `[ ]` and JSON. The writer infers
//! both from the surrounding text, so a file that is indented by four spaces gets new lines
//! indented by four spaces.

use std::borrow::Cow;

use crate::text::column;
use crate::tree::{self, NodeId, NodeStyle, Tree};

/// How far a nested block collection is indented from its key.
#[derive(Clone, Copy)]
pub struct Layout {
    pub map: usize,
    /// Zero puts a list's dashes in the same column as its key.
    pub seq: usize,
}

impl Default for Layout {
    fn default() -> Self {
        Self { map: 2, seq: 0 }
    }
}

impl Layout {
    /// The layout used by the first `limit` nodes from `root`. If they include no nested map or no
    /// nested list, that setting is taken from `self`.
    pub fn detected_in(self, tree: &Tree, root: NodeId, limit: usize) -> Self {
        let column_of = |id: NodeId| column(&tree.source.text, tree.span(id).start as usize);
        let (mut map, mut seq) = (None, None);
        for parent in (root..tree::after(&tree.spans, root)).take(limit) {
            if tree.span(parent).style != NodeStyle::BlockMap {
                continue;
            }
            for pair in tree.children(parent).pairs().take(limit) {
                let step = || column_of(pair.value).saturating_sub(column_of(parent));
                match tree.span(pair.value).style {
                    NodeStyle::BlockMap if map.is_none() => map = Some(step().max(1)),
                    NodeStyle::BlockSeq if seq.is_none() => seq = Some(step()),
                    _ => {}
                }
            }
            if map.is_some() && seq.is_some() {
                break;
            }
        }
        Self {
            map: map.unwrap_or(self.map),
            seq: seq.unwrap_or(self.seq),
        }
    }
}

/// How to write a collection in brackets.
#[derive(Clone)]
pub struct FlowStyle {
    /// Whether to write strict JSON, with every key and string in double quotes.
    pub is_json: bool,
    /// Whether to omit the space after `:` and `,`.
    pub is_compact: bool,
    /// The current line's indentation if each entry has its own line, or `None` for a single line.
    pub indent: Option<String>,
    /// What each level adds to the indentation.
    pub indent_step: Cow<'static, str>,
}

impl Default for FlowStyle {
    fn default() -> Self {
        Self {
            is_json: false,
            is_compact: false,
            indent: None,
            indent_step: "  ".into(),
        }
    }
}
