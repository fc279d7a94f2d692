//! Measures a value's size and depth, with its aliases expanded.
//!
//! Code that copies or inserts a value, such as `Node::set`, checks the results against the limits
//! in `limits.rs`.

use super::limits::Size;
use super::tree::{self, flag};
use super::value::{Value, View};

impl Value<'_> {
    /// A cheap test that can save a walk. False means that the value certainly has at most `count`
    /// nodes; true means that it may have more.
    fn may_have_more_nodes_than(self, count: usize) -> bool {
        match self.0 {
            View::Parsed(tree, id) => {
                tree.span(id).has(flag::HAS_ALIAS)
                    || (tree::after(&tree.spans, id) - id) as usize > count
            }
            View::Missing | View::Text(_) => count == 0,
            _ => true,
        }
    }

    /// Whether maps and lists are nested more than `limit` levels deep. A scalar has depth 0.
    pub fn is_deeper_than(self, limit: usize) -> bool {
        if !self.may_have_more_nodes_than(limit) || !self.is_collection() {
            return false;
        }
        let mut children = self.items().chain(self.pairs().map(|(_, value)| value));
        limit == 0 || children.any(|child| child.is_deeper_than(limit - 1))
    }

    /// Counts the nodes and the bytes of text in this value, by walking all of it.
    pub fn size(self) -> Size {
        let mut size = Size::of_node(self.raw_text().len());
        for item in self.items() {
            size = size + item.size();
        }
        for (key, value) in self.entries() {
            size = size + Size::of_text(key.len()) + value.size();
        }
        size
    }
}
