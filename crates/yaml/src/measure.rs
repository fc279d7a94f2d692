//! How large and how deep a value is.

use super::limits::Size;
use super::tree::{self, flag};
use super::value::{Value, View};

impl Value<'_> {
    /// False only if it is certain without a walk that the value is that small.
    fn may_have_more_nodes_than(self, count: usize) -> bool {
        match self.0 {
            View::Parsed(tree, id) => {
                tree.span(id).has(flag::ALIASED)
                    || (tree::after(&tree.spans, id) - id) as usize > count
            }
            View::Missing | View::Text(_) => count == 0,
            _ => true,
        }
    }

    /// Whether this value has more levels of collections than `limit`.
    pub fn is_deeper_than(self, limit: usize) -> bool {
        if !self.may_have_more_nodes_than(limit) || !self.is_collection() {
            return false;
        }
        let mut children = self.items().chain(self.pairs().map(|(_, value)| value));
        limit == 0 || children.any(|child| child.is_deeper_than(limit - 1))
    }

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
