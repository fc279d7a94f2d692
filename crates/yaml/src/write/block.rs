//! Rewrites an edited block collection: a map or list that is laid out by indentation.
//!
//! `Rewriter::node` calls this when entries were changed, added, removed or reordered. Unchanged
//! entries are copied with their comments. A removed entry loses the comment on its own line, but
//! the comment lines above it stay, because they may describe more than that entry.

use std::iter::Peekable;
use std::ops::Range;

use super::comments;
use super::emit::Indicator;
use super::key::NewColon;
use super::plan::{OldEntry, PlannedEntry, dropped_indexes};
use super::rewriter::{BlockParent, ParentStyle, Rewriter};
use super::style::FlowStyle;
use crate::text::{column, line_end, line_start, next_line, previous_line_end, skip_trivia};
use crate::tree::{self, NodeId, flag};
use crate::value::Value;

/// The state of the block collection that is being written.
struct BlockCollection {
    id: NodeId,
    /// The column of its keys or dashes.
    indent: usize,
    old_entries: Vec<OldEntry>,
    /// Whether its first entry shares a line with the parent's dash, as in `- name: web`.
    is_compact: bool,
    /// Whether nothing has been written yet. The output is then already indented for the first
    /// entry.
    is_at_start: bool,
    /// The comments above the old first item, if that item has moved and they must move with it.
    moved_comments: Range<usize>,
}

impl<'a> Rewriter<'a, '_> {
    /// Writes block collection `id` so that it parses as `new`. Returns the end of its last line in
    /// the old text.
    pub fn block(&mut self, id: NodeId, new: Value<'a>) -> usize {
        if self.has_same_keys(id, new) {
            return self.changed_values(id, new);
        }
        let Range { start, end } = self.tree.span(id).range();
        let before = &self.text[line_start(self.text, start)..start];
        let mut block = BlockCollection {
            id,
            indent: before.trim_start_matches('\u{feff}').len(),
            old_entries: self.old_entries(id),
            is_compact: before.bytes().any(|byte| byte != b' '),
            is_at_start: true,
            moved_comments: start..start,
        };
        let mut plan = self.plan(id, &block.old_entries, new);
        self.keep_final_block_scalar_last(&block, &mut plan);
        self.detach_comments_of_first_item(&mut block, &plan);

        // Removed entries are visited too, at their old positions, to keep the comments above them.
        let mut dropped = dropped_indexes(&plan, block.old_entries.len())
            .into_iter()
            .peekable();
        let mut plan = plan.into_iter().peekable();
        while let Some(entry) = plan.next() {
            match entry {
                PlannedEntry::New { key, value } => self.new_entry(&mut block, key, value),
                PlannedEntry::Kept { index, value } => {
                    while let Some(earlier) = dropped.next_if(|&earlier| earlier < index) {
                        self.dropped_entry(&mut block, earlier);
                    }
                    let start = self.start_old_entry(&mut block, index);
                    if self.is_untouched(block.old_entries[index], value) {
                        let last = self.skip_untouched_neighbours(&block, index, &mut plan);
                        let end = self.copy_through(start, block.old_entries[last].value);
                        self.copy_to_line_end(end);
                    } else {
                        self.edited_entry(&block, index, start, value);
                    }
                }
            }
        }
        for index in dropped {
            self.dropped_entry(&mut block, index);
        }
        line_end(self.text, end)
    }

    /// Puts new keys before a block scalar that ends the input without a line break.
    ///
    /// kubectl gives such a scalar a final line break, and other parsers do not. Adding any line
    /// after it would change its value for one or the other.
    fn keep_final_block_scalar_last(&self, block: &BlockCollection, plan: &mut [PlannedEntry<'_>]) {
        let span = self.tree.span(block.id);
        let last_node = tree::after(&self.tree.spans, block.id) - 1;
        let last_index = block.old_entries.len() - 1;
        if span.end as usize == self.text.len()
            && self.tree.span(last_node).style.is_block_scalar()
            && span.style.is_map()
            && !span.has(flag::MERGE)
            && let Some(last) = plan
                .iter()
                .position(|entry| entry.old_index() == Some(last_index))
        {
            plan[last..].rotate_left(1);
        }
    }

    /// If a list's first item is no longer first, arranges for the comments above it to move with
    /// it. They were already copied with the text before the list, so they are removed from the
    /// output again.
    fn detach_comments_of_first_item(
        &mut self,
        block: &mut BlockCollection,
        plan: &[PlannedEntry<'_>],
    ) {
        let is_nested_list = block.id != 0 && self.tree.span(block.id).style.is_seq();
        let new_index = plan.iter().position(|entry| entry.old_index() == Some(0));
        if !is_nested_list || block.is_compact || new_index.is_none_or(|index| index == 0) {
            return;
        }
        let start = self.start_of(block.id);
        let lines = comments::lines_above(self.text, start)..start;
        let out = &mut *self.emitter.out;
        if let Some(before) = out.strip_suffix(&self.text[lines.clone()]) {
            out.truncate(before.len());
            block.moved_comments = lines;
        }
    }

    /// Whether a map can take the fast path of [`Self::changed_values`]: it has the same unquoted
    /// keys in the same order, and no anchors or aliases.
    fn has_same_keys(&self, id: NodeId, new: Value<'_>) -> bool {
        if self.tree.span(id).has(flag::HAS_ANCHOR_OR_ALIAS) || !new.is_map() {
            return false;
        }
        let mut new_pairs = new.pairs();
        for old in self.tree.children(id).pairs() {
            let is_kept = new_pairs
                .next()
                .is_some_and(|(key, _)| key.is(self.old(old.key)));
            if !is_kept || !self.is_simple_key(old.key) {
                return false;
            }
        }
        new_pairs.next().is_none()
    }

    /// Copies a map's text in bulk, stopping only at the values that changed. Most maps on the path
    /// to an edit need no more than this.
    fn changed_values(&mut self, id: NodeId, new: Value<'a>) -> usize {
        let Range { start, end } = self.tree.span(id).range();
        let mut copied = start;
        for (old, (_, value)) in self.tree.children(id).pairs().zip(new.pairs()) {
            if value.is(self.old(old.value)) {
                continue;
            }
            let after_colon = self.end_of(old.key) + 1;
            self.copy(copied..after_colon);
            let parent = BlockParent {
                id,
                indent: column(self.text, start),
                indicator: Indicator::Colon,
            };
            let stop = self.node(after_colon, old.value, value, ParentStyle::Block(parent));
            copied = self.copy_to_line_end(stop);
            if copied >= end {
                return copied;
            }
            let lines = copied..previous_line_end(self.text, skip_trivia(self.text, copied));
            copied = lines.end;
            self.copy_trivia_lines(lines);
        }
        self.copy_through(copied, id);
        self.copy_to_line_end(end)
    }

    /// Whether an entry can be copied as it is: it is unedited, and has no anchor or alias to
    /// track.
    fn is_untouched(&self, old: OldEntry, value: Value<'_>) -> bool {
        let has_anchor_or_alias = |id: NodeId| self.tree.span(id).has(flag::HAS_ANCHOR_OR_ALIAS);
        value.is(self.old(old.value))
            && !has_anchor_or_alias(old.value)
            && !old.key.is_some_and(has_anchor_or_alias)
    }

    /// Consumes from `plan` the untouched entries that directly follow old entry `first`, so that
    /// they can all be copied in one piece. Returns the index of the last one.
    fn skip_untouched_neighbours(
        &self,
        block: &BlockCollection,
        first: usize,
        plan: &mut Peekable<impl Iterator<Item = PlannedEntry<'a>>>,
    ) -> usize {
        let mut last = first;
        while let Some(&PlannedEntry::Kept { index, value }) = plan.peek()
            && index == last + 1
            && self.is_untouched(block.old_entries[index], value)
        {
            plan.next();
            last = index;
        }
        last
    }

    /// Copies the comments and blank lines above an old entry, and returns where the entry starts.
    fn copy_lines_above(&mut self, block: &mut BlockCollection, index: usize) -> usize {
        if index == 0 {
            return self.start_of(block.id);
        }
        let from = line_end(self.text, self.end_of(block.old_entries[index - 1].value));
        let start = skip_trivia(self.text, from);
        let lines = from..previous_line_end(self.text, start);
        if !block.is_at_start || lines.is_empty() {
            self.copy_trivia_lines(lines);
        } else if !block.is_compact {
            // These lines have their own indentation, so drop the one already in the output.
            let out = &mut *self.emitter.out;
            out.truncate(out.trim_end_matches(' ').len());
            self.copy_trivia(next_line(self.text, from)..lines.end);
            block.is_at_start = false;
        } else if let Some(comment) = self.text[lines.clone()].find('#') {
            self.copy(from + comment..lines.end);
            block.is_at_start = false;
        }
        start
    }

    /// Starts an indented line for the next entry, unless the output is already at one.
    fn start_block_line(&mut self, block: &mut BlockCollection) {
        if !block.is_at_start {
            self.emitter.start_line(block.indent);
        }
        block.is_at_start = false;
    }

    /// Writes the comments and indentation before a kept entry, and returns where the entry starts
    /// in the old text.
    fn start_old_entry(&mut self, block: &mut BlockCollection, index: usize) -> usize {
        let start = self.copy_lines_above(block, index);
        if index == 0 || block.is_at_start {
            self.start_block_line(block);
        } else {
            self.copy(previous_line_end(self.text, start)..start);
        }
        if index == 0 {
            self.copy(block.moved_comments.clone());
        }
        start
    }

    /// Writes the comments that outlive a removed entry: those above it, which may be about
    /// anything. A `<<` entry is expanded rather than really removed, so its own comments stay too.
    fn dropped_entry(&mut self, block: &mut BlockCollection, index: usize) {
        let start = self.copy_lines_above(block, index);
        let old = block.old_entries[index];
        if !self.is_merge(old) {
            return;
        }
        let end = line_end(self.text, self.end_of(old.value));
        for comment in comments::within(self.tree, start..end) {
            self.start_block_line(block);
            self.copy(comment);
        }
    }

    /// Copies a kept entry's key or dash, which is at `start`, and writes `value` after it.
    fn edited_entry(
        &mut self,
        block: &BlockCollection,
        index: usize,
        start: usize,
        value: Value<'a>,
    ) {
        let BlockCollection { id, indent, .. } = *block;
        let old = block.old_entries[index];
        let (from, indicator) = if let Some(key) = old.key {
            (
                self.key(start, key, value, NewColon::NextLine { indent }),
                Indicator::Colon,
            )
        } else {
            self.copy(start..start + 1);
            (start + 1, Indicator::Dash)
        };
        let parent = ParentStyle::Block(BlockParent {
            id,
            indent,
            indicator,
        });
        let stop = self.node(from, old.value, value, parent);
        self.copy_to_line_end(stop);
    }

    /// Writes an added entry, or an added list item if `key` is `None`.
    fn new_entry(&mut self, block: &mut BlockCollection, key: Option<&str>, value: Value<'a>) {
        self.start_block_line(block);
        if key.is_none() && self.has_flow_items(block) {
            self.emitter.out.push_str("- ");
            self.emitter.flow(value, &FlowStyle::default());
        } else {
            self.match_indentation(block.id, value);
            self.emitter.entry(key, value, block.indent);
        }
    }

    /// Whether a list's last item is in flow style, like `- {name: a}`, so that new items should be
    /// too. An empty `{}` or `[]` does not count, because it has no block form.
    fn has_flow_items(&self, block: &BlockCollection) -> bool {
        let last = block
            .old_entries
            .last()
            .map(|old| self.tree.span(old.value));
        last.is_some_and(|span| span.style.is_flow() && span.range().len() > 2)
    }
}
