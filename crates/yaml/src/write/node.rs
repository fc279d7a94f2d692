//! Deciding for each parsed node: copy it, edit inside it, or replace it.

use super::rewriter::{ParentStyle, Rewriter};
use crate::tree::{self, NodeId, NodeStyle, flag};
use crate::value::Value;

impl<'a> Rewriter<'a, '_> {
    /// Writes the text from `from` through node `id`, so that it reads as `new`. Returns where in
    /// the old text it stopped.
    pub fn node(
        &mut self,
        from: usize,
        id: NodeId,
        new: Value<'a>,
        parent: ParentStyle<'_>,
    ) -> usize {
        let span = *self.tree.span(id);
        let anchor = if span.has(flag::LINKED) {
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
            if span.form.is_flow() {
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
            // An anchor of the same name inside this node came later in the text, and wins.
            self.anchors.entry(anchor).or_insert(new);
        }
        stop.max(from)
    }

    fn can_copy(&self, id: NodeId, new: Value<'a>) -> bool {
        let span = self.tree.span(id);
        if span.form == NodeStyle::Alias {
            self.alias_value(id) == Some(new)
        } else if span.has(flag::MERGE) && !self.old(id).has_children() {
            // It holds only a `<<` of empty maps, so there is no entry to visit.
            new == self.old(id) && self.are_links_intact_below(id)
        } else if self.had_children(id) {
            // Each anchor and alias inside needs a visit.
            new.is(self.old(id)) && !span.has(flag::LINKED)
        } else {
            new == self.old(id)
        }
    }

    /// Whether a node has no anchor in it, and only aliases that read as they did.
    fn are_links_intact_below(&self, id: NodeId) -> bool {
        (id + 1..tree::after(&self.tree.spans, id)).all(|inner| {
            let is_alias = self.tree.span(inner).form == NodeStyle::Alias;
            self.tree.anchor(inner).is_none()
                && (!is_alias || self.alias_value(inner) == Some(self.old(inner)))
        })
    }

    fn can_edit_inside(&self, id: NodeId, new: Value<'_>) -> bool {
        let span = self.tree.span(id);
        let is_same_kind =
            (span.form.is_map() && new.is_map()) || (span.form.is_seq() && new.is_seq());
        if !is_same_kind || !self.had_children(id) || span.has(flag::SINGLE_PAIR) {
            return false;
        }
        new.has_children() || (span.form.is_flow() && self.has_comment_lines(id))
    }

    fn had_children(&self, id: NodeId) -> bool {
        tree::after(&self.tree.spans, id) > id + 1
    }
}
