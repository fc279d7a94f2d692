//! How new text is laid out.

use std::borrow::Cow;

use crate::text::column;
use crate::tree::{self, NodeId, NodeStyle, Tree};

/// How far a map, and a list, stands to the right of the key that holds it.
#[derive(Clone, Copy)]
pub struct Layout {
    pub map: usize,
    pub seq: usize,
}

impl Default for Layout {
    fn default() -> Self {
        Self { map: 2, seq: 0 }
    }
}

impl Layout {
    /// The layout that the first `limit` nodes from `root` show, and this one where they show none.
    pub fn as_seen_in(self, tree: &Tree, root: NodeId, limit: usize) -> Self {
        let column_of = |id: NodeId| column(&tree.source.text, tree.span(id).start as usize);
        let (mut map, mut seq) = (None, None);
        for parent in (root..tree::after(&tree.spans, root)).take(limit) {
            if tree.span(parent).form != NodeStyle::BlockMap {
                continue;
            }
            for pair in tree.children(parent).pairs().take(limit) {
                let step = || column_of(pair.value).saturating_sub(column_of(parent));
                match tree.span(pair.value).form {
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

#[derive(Clone)]
pub struct FlowStyle {
    pub is_json: bool,
    /// With no space after `:` and `,`.
    pub is_compact: bool,
    /// The current line's indentation, if each entry has a line of its own.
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
