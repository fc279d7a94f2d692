//! The writer's central decision for each parsed node: copy it, edit inside it, or replace it.
//!
//! This is also where anchors are tracked. An alias is kept only while its anchor still has the
//! value that the alias needs. If `a` is edited in `{a: &x old, b: *x}`, the output is
//! `{a: &x new, b: old}`, so editing one field never changes another.

use super::rewriter::{ParentStyle, Rewriter};
use crate::tree::{self, NodeId, NodeStyle, flag};
use crate::value::Value;

impl<'a> Rewriter<'a, '_> {
    /// Writes node `id` so that it parses as `new`, preceded by the old text from offset `from`
    /// (such as spaces and an anchor). Returns the offset in the old text at which to continue.
    pub fn node(
        &mut self,
        from: usize,
        id: NodeId,
        new: Value<'a>,
        parent: ParentStyle<'_>,
    ) -> usize {
        let span = *self.tree.span(id);
        let anchor = if span.has(flag::HAS_ANCHOR_OR_ALIAS) {
            self.tree.anchor(id)
        } else {
            None
        };
        if let Some(anchor) = anchor {
            self.anchors.remove(anchor);
        }
        let stop = if self.can_copy(id, new) {
            self.copy_through(from, id)
        } else if self.can_edit_inside(id, new) {
            self.copy(from..span.start as usize);
            if span.style.is_flow() {
                self.flow(id, new, parent)
            } else {
                self.block(id, new)
            }
        } else if span.has(flag::SINGLE_PAIR) && new == self.old(id) {
            self.copy(from..span.start as usize);
            self.single_pair(id)
        } else {
            self.replace(from, id, new, parent)
        };
        if let Some(anchor) = anchor {
            // If the anchor was redefined inside this node, that later definition wins.
            self.anchors.entry(anchor).or_insert(new);
        }
        stop.max(from)
    }

    /// Whether the node's source text, copied unchanged, would parse as `new`.
    fn can_copy(&self, id: NodeId, new: Value<'a>) -> bool {
        let span = self.tree.span(id);
        if span.style == NodeStyle::Alias {
            self.alias_value(id) == Some(new)
        } else if span.has(flag::MERGE) && !self.old(id).has_children() {
            // The map has only a `<<` of empty maps, so there is no entry to visit.
            new == self.old(id) && self.can_copy_aliases_below(id)
        } else if self.had_children(id) {
            // A collection with anchors or aliases is never copied whole: each must be tracked.
            new.is(self.old(id)) && !span.has(flag::HAS_ANCHOR_OR_ALIAS)
        } else {
            new == self.old(id)
        }
    }

    /// Whether a node's descendants have no anchors, and all their aliases still have their old
    /// values.
    fn can_copy_aliases_below(&self, id: NodeId) -> bool {
        (id + 1..tree::after(&self.tree.spans, id)).all(|inner| {
            let is_alias = self.tree.span(inner).style == NodeStyle::Alias;
            self.tree.anchor(inner).is_none()
                && (!is_alias || self.alias_value(inner) == Some(self.old(inner)))
        })
    }

    /// Whether a collection can be rewritten entry by entry. If it becomes empty it is replaced by
    /// `{}` or `[]` instead, unless it is in flow style and has comments to keep.
    fn can_edit_inside(&self, id: NodeId, new: Value<'_>) -> bool {
        let span = self.tree.span(id);
        let is_same_kind =
            (span.style.is_map() && new.is_map()) || (span.style.is_seq() && new.is_seq());
        if !is_same_kind || !self.had_children(id) || span.has(flag::SINGLE_PAIR) {
            return false;
        }
        new.has_children() || (span.style.is_flow() && self.has_comment_lines(id))
    }

    fn had_children(&self, id: NodeId) -> bool {
        tree::after(&self.tree.spans, id) > id + 1
    }
}
