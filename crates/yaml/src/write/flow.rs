//! Rewrites an edited flow collection: a `{ }` map or a `[ ]` list, which includes all JSON.
//!
//! `Rewriter::node` calls this when entries were changed, added, removed or reordered. Each kept
//! entry is copied with the "gap" after it (its comma, white space and comments), and commas are
//! added or dropped where the last entry changes. New entries imitate the collection's style.

use std::ops::Range;

use super::comments;
use super::key::NewColon;
use super::plan::{OldEntry, PlannedEntry, dropped_indexes};
use super::rewriter::{ParentStyle, Rewriter};
use super::style::FlowStyle;
use crate::text::{
    byte, column, line_end, line_indent, line_start, previous_line_end, skip_trivia,
};
use crate::tree::{self, NodeId, NodeStyle};
use crate::value::Value;

/// The state of the flow collection that is being written. Offsets refer to the old text.
struct Flow {
    old_entries: Vec<OldEntry>,
    /// The text after each old entry: its comma, white space and comments.
    gaps: Vec<Range<usize>>,
    /// Where the first entry starts.
    first: usize,
    /// The offset of the `}` or `]`.
    closing_bracket: usize,
    style: FlowStyle,
}

/// A comment that is kept although the entry before it was removed.
struct OrphanedComment {
    /// The index of the removed entry.
    index: usize,
    range: Range<usize>,
}

impl<'a> Rewriter<'a, '_> {
    /// Writes flow collection `id` so that it parses as `new`. Returns its end in the old text.
    pub fn flow(&mut self, id: NodeId, new: Value<'a>, parent: ParentStyle<'_>) -> usize {
        let Range { start, end } = self.tree.span(id).range();
        let old_entries = self.old_entries(id);
        let first = skip_trivia(self.text, start + 1);
        let flow = Flow {
            gaps: old_entries
                .iter()
                .map(|old| self.gap_after(old.value))
                .collect(),
            first,
            closing_bracket: end - 1,
            style: self.flow_style(id, first, &old_entries, parent),
            old_entries,
        };
        let plan = self.plan(id, &flow.old_entries, new);
        let mut orphans = self.orphaned_comments(&flow, &plan).into_iter().peekable();

        self.copy(start..first);
        let mut entries = plan.iter().peekable();
        while let Some(&entry) = entries.next() {
            match entry {
                PlannedEntry::New { key, value } => {
                    self.emitter.flow_entry(key, value, &flow.style);
                }
                PlannedEntry::Kept { index, value } => {
                    while let Some(orphan) = orphans.next_if(|orphan| orphan.index < index) {
                        self.orphan_line(&flow, orphan);
                    }
                    self.kept_flow_entry(&flow, index, value);
                }
            }
            if entries.peek().is_some() {
                self.separator(&flow, entry);
            } else {
                self.closing_gap(&flow, entry);
            }
        }
        if orphans.peek().is_some() || plan.is_empty() {
            for orphan in orphans {
                self.orphan_line(&flow, orphan);
            }
            self.start_fresh_line(line_indent(self.text, flow.closing_bracket));
        }
        self.copy(flow.closing_bracket..end);
        end
    }

    /// Writes an unchanged map that has no braces, as in `[a: b]`. It cannot simply be copied,
    /// because aliases in it may need expanding.
    pub fn single_pair(&mut self, id: NodeId) -> usize {
        let key = id + 1;
        let value = tree::after(&self.tree.spans, key);
        let from = self.key(self.start_of(id), key, self.old(value), NewColon::SameLine);
        self.node(
            from,
            value,
            self.old(value),
            ParentStyle::Flow(&FlowStyle::default()),
        )
    }

    fn kept_flow_entry(&mut self, flow: &Flow, index: usize, value: Value<'a>) {
        let old = flow.old_entries[index];
        let mut from = if index == 0 {
            flow.first
        } else {
            flow.gaps[index - 1].end
        };
        if let Some(key) = old.key {
            from = self.key(from, key, value, NewColon::SameLine);
        }
        self.node(from, old.value, value, ParentStyle::Flow(&flow.style));
    }

    /// The text from the end of `value` to the next entry or the closing bracket.
    fn gap_after(&self, value: NodeId) -> Range<usize> {
        let start = self.end_of(value);
        let next = skip_trivia(self.text, start);
        if byte(self.text, next) == b',' {
            start..skip_trivia(self.text, next + 1)
        } else {
            start..next
        }
    }

    fn has_comment(&self, gap: &Range<usize>) -> bool {
        self.text[gap.clone()].contains('#')
    }

    /// Writes the comma, white space and comments between `entry` and the next entry.
    fn separator(&mut self, flow: &Flow, entry: PlannedEntry<'_>) {
        if let PlannedEntry::Kept { index, value } = entry {
            let gap = flow.gaps[index].clone();
            if index + 1 < flow.gaps.len() {
                return self.copy_gap(gap);
            }
            self.pad_empty_value(flow.old_entries[index], value);
            if self.has_comment(&gap) {
                return self.comma_and_comments(gap, flow.first);
            }
        }
        self.emitter.flow_separator(&flow.style);
    }

    /// Writes the text between the last entry, `entry`, and the closing bracket.
    fn closing_gap(&mut self, flow: &Flow, entry: PlannedEntry<'_>) {
        let last = flow.gaps.len() - 1;
        if let PlannedEntry::Kept { index, value } = entry {
            let gap = flow.gaps[index].clone();
            if index == last {
                return self.copy_gap(gap);
            }
            self.pad_empty_value(flow.old_entries[index], value);
            if self.has_comment(&gap) {
                return self.comma_and_comments(gap, flow.closing_bracket);
            }
        }
        // Reuse the white space before the old closing bracket, but not the comments there, which
        // belong to the old last entry.
        let mut gap = flow.gaps[last].clone();
        if self.has_comment(&gap) {
            gap.start = previous_line_end(self.text, gap.end);
        }
        self.copy_gap(gap);
    }

    /// Copies a gap. Inside a block collection, the line after an unquoted scalar must not be
    /// indented with tabs. So the tabs become spaces if such a scalar has replaced a value in
    /// quotes or brackets.
    fn copy_gap(&mut self, gap: Range<usize>) {
        const CLOSERS: [char; 4] = ['"', '\'', ']', '}'];
        let next = skip_trivia(self.text, gap.start).min(gap.end);
        let line_stop = line_end(self.text, gap.start).min(next);
        let has_forbidden_tab = self.text[line_stop..next].contains('\t')
            && self.tree.span(self.root).style.is_block_collection()
            && self.text[..gap.start].ends_with(CLOSERS)
            && !self.emitter.out.ends_with(CLOSERS);
        if has_forbidden_tab {
            self.copy(gap.start..line_stop);
            self.copy_without_indenting_tabs(line_stop..next);
            self.copy(next..gap.end);
        } else {
            self.copy(gap);
        }
    }

    /// Adds a space after an empty value, as in `{a: }`. Its `:`, `?` or tag must not touch the
    /// next comma or bracket.
    fn pad_empty_value(&mut self, old: OldEntry, value: Value<'_>) {
        let last = self.tree.span(tree::after(&self.tree.spans, old.value) - 1);
        let ends_in_nothing = last.range().is_empty() && last.end == self.tree.span(old.value).end;
        if ends_in_nothing && value == self.old(old.value) {
            self.emitter.out.push(' ');
        }
    }

    /// Writes a comma and the comments of `gap`. Then starts a new line, in the column that offset
    /// `next` has in the old text.
    fn comma_and_comments(&mut self, gap: Range<usize>, next: usize) {
        let comma = skip_trivia(self.text, gap.start);
        let end = previous_line_end(self.text, gap.end);
        if comma > end {
            self.emitter
                .out
                .push_str(if byte(self.text, gap.start) == b'#' {
                    ", "
                } else {
                    ","
                });
        }
        self.copy(gap.start..end);
        self.emitter.start_line(column(self.text, next));
    }

    /// Whether a flow collection has a comment that must stay even if all its entries are removed:
    /// one after the opening bracket, or on a line of its own.
    pub fn has_comment_lines(&self, id: NodeId) -> bool {
        let Range { start, end } = self.tree.span(id).range();
        let has_opening_comment = self.has_comment(&(start..skip_trivia(self.text, start + 1)));
        let comments = comments::within(self.tree, start..end);
        has_opening_comment
            || comments
                .iter()
                .any(|comment| comments::starts_line(self.text, comment.start))
    }

    /// The comments to keep from the gaps of removed entries: those on lines of their own, and any
    /// after a `<<` entry, which is expanded rather than really removed.
    fn orphaned_comments(&self, flow: &Flow, plan: &[PlannedEntry<'_>]) -> Vec<OrphanedComment> {
        let mut orphans = Vec::new();
        for index in dropped_indexes(plan, flow.old_entries.len()) {
            let is_merge = self.is_merge(flow.old_entries[index]);
            for range in comments::within(self.tree, flow.gaps[index].clone()) {
                if is_merge || comments::starts_line(self.text, range.start) {
                    orphans.push(OrphanedComment { index, range });
                }
            }
        }
        orphans
    }

    /// Writes a comment on a line of its own, and indents the next line like the text that followed
    /// the comment.
    fn orphan_line(&mut self, flow: &Flow, orphan: OrphanedComment) {
        self.start_fresh_line(line_indent(self.text, orphan.range.start));
        self.copy(orphan.range);
        self.emitter
            .start_line(line_indent(self.text, flow.gaps[orphan.index].end));
    }

    /// Starts an indented line. If the current line is still blank, it is re-indented instead.
    fn start_fresh_line(&mut self, indent: usize) {
        let out = &mut *self.emitter.out;
        out.truncate(out.trim_end_matches([' ', '\t']).len());
        if out.ends_with(['\n', '\r']) {
            out.extend(std::iter::repeat_n(' ', indent));
        } else {
            self.emitter.start_line(indent);
        }
    }

    /// Infers the style for new entries from the existing ones of collection `id`: JSON or YAML,
    /// compact or spaced, on one line or indented. `first` is the offset of its first entry.
    fn flow_style(
        &self,
        id: NodeId,
        first: usize,
        old_entries: &[OldEntry],
        parent: ParentStyle<'_>,
    ) -> FlowStyle {
        let mut style = match parent {
            ParentStyle::Flow(outer) => FlowStyle {
                indent: None,
                indent_step: outer.indent_step.clone(),
                ..*outer
            },
            _ => FlowStyle::default(),
        };
        style.is_json |= self.tree.is_json;
        if let OldEntry {
            key: Some(key),
            value,
        } = old_entries[0]
        {
            style.is_json = self.tree.is_json
                || old_entries
                    .iter()
                    .all(|&old| self.has_double_quoted_key(old));
            style.is_compact = style.is_json && self.start_of(value) == self.end_of(key) + 1;
        }

        // Test for a line break first. Searching back to the start of the line for every collection
        // would take quadratic time in one-line JSON.
        let is_first_below = line_end(&self.text[..first], self.start_of(id)) < first;
        if is_first_below && let Some(indent) = indentation_before(self.text, first) {
            if let Some(outer) = indentation_before(self.text, self.end_of(id) - 1)
                && let Some(step) = indent.strip_prefix(outer)
                && !step.is_empty()
            {
                style.indent_step = step.to_owned().into();
            }
            style.indent = Some(indent.to_owned());
        }
        style
    }

    fn has_double_quoted_key(&self, old: OldEntry) -> bool {
        old.key
            .is_some_and(|key| self.tree.span(key).style == NodeStyle::Double)
    }
}

/// The text before `at` on its line, or `None` if that is not all white space.
fn indentation_before(text: &str, at: usize) -> Option<&str> {
    let before = &text[line_start(text, at)..at];
    before.trim_start().is_empty().then_some(before)
}
