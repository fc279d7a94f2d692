//! The state of rewriting one parsed tree, and copying from its text.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::emit::{Emitter, Indicator, OpenBlockScalar};
use super::style::{FlowStyle, Layout};
use crate::text::{line_end, line_start, next_line, previous_line_end, skip_trivia, spaces_at};
use crate::tree::{self, NodeId, NodeStyle, Tree};
use crate::value::Value;

/// The collection that holds a node.
#[derive(Clone, Copy)]
pub enum ParentStyle<'s> {
    None,
    Block(BlockParent),
    Flow(&'s FlowStyle),
}

#[derive(Clone, Copy)]
pub struct BlockParent {
    pub id: NodeId,
    /// The column of its keys or dashes.
    pub indent: usize,
    pub indicator: Indicator,
}

/// Where a copied node ends.
#[derive(Default)]
struct CopyEnd {
    in_text: usize,
    in_output: usize,
}

pub struct Rewriter<'a, 'o> {
    pub tree: &'a Arc<Tree>,
    /// The input, up to the end of the document.
    pub text: &'a str,
    pub emitter: Emitter<'o>,
    /// What each anchor written so far now stands for.
    pub anchors: HashMap<&'a str, Value<'a>>,
    last_copy: CopyEnd,
    pub root: NodeId,
    root_layout: Option<Layout>,
}

impl<'a, 'o> Rewriter<'a, 'o> {
    pub fn new(tree: &'a Arc<Tree>, root: NodeId, end: usize, out: &'o mut String) -> Self {
        Self {
            tree,
            text: &tree.source.text[..end],
            emitter: Emitter::new(out, tree.source.newline, Layout::default()),
            anchors: HashMap::new(),
            last_copy: CopyEnd::default(),
            root,
            root_layout: None,
        }
    }

    pub fn old(&self, id: NodeId) -> Value<'a> {
        Value::parsed(self.tree, id)
    }

    pub fn start_of(&self, id: NodeId) -> usize {
        self.tree.span(id).start as usize
    }

    pub fn end_of(&self, id: NodeId) -> usize {
        self.tree.span(id).end as usize
    }

    /// What an alias would read as, if it were copied here.
    pub fn alias_value(&self, alias: NodeId) -> Option<Value<'a>> {
        let name = &self.text[self.start_of(alias) + 1..self.end_of(alias)];
        self.anchors.get(name).copied()
    }

    /// Indents new nested text like the neighbours in `parent`, or else like the document.
    pub fn adopt_layout(&mut self, parent: NodeId, new: Value<'_>) {
        if new.has_children() || new.raw_text().contains('\n') {
            let usual = *self
                .root_layout
                .get_or_insert_with(|| Layout::default().as_seen_in(self.tree, self.root, 2000));
            self.emitter.layout = usual.as_seen_in(self.tree, parent, 40);
        }
    }

    pub fn copy(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            self.emitter.out.push_str(&self.text[range]);
            self.emitter.open_block_scalar = None;
        }
    }

    /// Copies the text from `from` to the end of its line, and returns that end.
    pub fn copy_to_line_end(&mut self, from: usize) -> usize {
        let end = line_end(self.text, from);
        self.copy(from..end);
        end
    }

    /// Copies the text from `from` to the end of node `id`, and returns that end.
    pub fn copy_through(&mut self, from: usize, id: NodeId) -> usize {
        let end = self.end_of(id);
        self.copy(from..end);
        self.last_copy = CopyEnd {
            in_text: end,
            in_output: self.emitter.out.len(),
        };
        self.note_block_scalar(tree::after(&self.tree.spans, id) - 1, end);
        end
    }

    /// Remembers it if the copied text, which ends at `end`, ends in the block scalar `last`.
    pub fn note_block_scalar(&mut self, last: NodeId, end: usize) {
        if !self.tree.span(last).form.is_block_scalar() || self.end_of(last) != end {
            return;
        }
        let header = self.start_of(last);
        let keeps_blank_lines = self.text[header..]
            .bytes()
            .take(3)
            .take_while(|byte| !byte.is_ascii_whitespace())
            .any(|byte| byte == b'+');
        let line = line_start(self.text, header);
        let indent = spaces_at(self.text, line);
        // A header on a line of its own does not show the column of its parent.
        let is_alone =
            line + indent == header || self.text[line..header].trim_start().starts_with(['&', '!']);
        let outer_column = if is_alone { 0 } else { indent };
        self.emitter.open_block_scalar = Some(OpenBlockScalar {
            keeps_blank_lines,
            outer_column,
            old_end: Some(end),
        });
    }

    /// Copies blank and comment lines, each with the line break before it, so that no block scalar
    /// takes them in.
    pub fn copy_trivia_lines(&mut self, range: Range<usize>) {
        let mut at = range.start;
        while at < range.end {
            let Some(scalar) = self.emitter.open_block_scalar else {
                return self.copy_trivia(at..range.end);
            };
            at = self.copy_line_after_block_scalar(at, scalar);
        }
    }

    /// Copies the blank or comment line after the line break at `at`, and returns its end.
    fn copy_line_after_block_scalar(&mut self, at: usize, scalar: OpenBlockScalar) -> usize {
        let start = next_line(self.text, at);
        let end = line_end(self.text, start);
        let line = &self.text[start..end];
        let comment = line.trim_start_matches([' ', '\t']);
        let indentation = &line[..line.len() - comment.len()];

        let followed_it_before = scalar.old_end == Some(at);
        let is_outside = indentation.len() <= scalar.outer_column && !indentation.contains('\t');
        let would_be_kept = comment.is_empty() && scalar.keeps_blank_lines;
        if followed_it_before || (is_outside && !would_be_kept) {
            self.emitter.out.push_str(&self.text[at..end]);
        } else if !comment.is_empty() {
            self.emitter.start_line(scalar.outer_column);
            self.emitter.out.push_str(comment);
        } else if !scalar.keeps_blank_lines {
            self.emitter.out.push_str(&self.text[at..start]);
        }

        // A comment closes the scalar; a blank line does not.
        self.emitter.open_block_scalar = if comment.is_empty() {
            Some(OpenBlockScalar {
                old_end: followed_it_before.then_some(end),
                ..scalar
            })
        } else {
            None
        };
        end
    }

    /// Copies blanks and comments. Kubernetes allows a tab at the start of a blank line only right
    /// after a plain scalar, so the tab goes when that scalar does.
    pub fn copy_trivia(&mut self, range: Range<usize>) {
        if self.text[range.clone()].contains('\t') && self.has_lost_plain_scalar_before(range.start)
        {
            self.copy_without_indenting_tabs(range);
        } else {
            self.copy(range);
        }
    }

    /// Copies lines, with a space for each tab in their indentation.
    pub fn copy_without_indenting_tabs(&mut self, range: Range<usize>) {
        for line in self.text[range].split_inclusive(['\n', '\r']) {
            let content = line.trim_start_matches([' ', '\t']);
            self.emitter
                .out
                .extend([&" ".repeat(line.len() - content.len()), content]);
        }
    }

    /// Whether the last node before `at` is a plain scalar that the output does not end in.
    fn has_lost_plain_scalar_before(&self, at: usize) -> bool {
        let spans = &self.tree.spans;
        let before = spans[..spans.partition_point(|span| (span.start as usize) < at)].last();
        let was_after_plain = before.is_some_and(|span| {
            span.form == NodeStyle::Plain && skip_trivia(self.text, span.end as usize) >= at
        });
        let read_since_copy = self.text.get(self.last_copy.in_text..at);
        let written_since_copy = self.emitter.out.get(self.last_copy.in_output..);
        was_after_plain && read_since_copy != written_since_copy
    }

    /// Copies the rest of the document from `stop`.
    pub fn copy_rest(&mut self, stop: usize) {
        let end = self.text.len();
        let line_stop = self.copy_to_line_end(stop);
        let last_break = if self.text.ends_with(['\n', '\r']) {
            previous_line_end(self.text, end)
        } else {
            end
        };
        self.copy_trivia_lines(line_stop..last_break.max(line_stop));
        let ends_in_moved_block_scalar = self
            .emitter
            .open_block_scalar
            .is_some_and(|scalar| scalar.old_end != Some(end));
        self.copy(last_break.max(line_stop)..end);
        if ends_in_moved_block_scalar && last_break == end {
            self.emitter.out.push_str(self.emitter.newline);
        }
    }
}
