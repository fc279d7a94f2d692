//! The [`Rewriter`], which holds the state for writing one edited document, and copies its old
//! text.
//!
//! The sibling files add the methods that decide what to write. The methods here mostly copy
//! "trivia" (blank lines and comments), which needs care when the text before it has changed: an
//! indented comment after a new `|` scalar, for example, would become part of the string.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::emit::{Emitter, Indicator, OpenBlockScalar};
use super::style::{FlowStyle, Layout};
use crate::text::{line_end, line_start, next_line, previous_line_end, skip_trivia, spaces_at};
use crate::tree::{self, NodeId, NodeStyle, Tree};
use crate::value::Value;

/// The kind of collection that contains a node, which decides how new text for it is written.
#[derive(Clone, Copy)]
pub enum ParentStyle<'s> {
    /// The node is the root.
    None,
    Block(BlockParent),
    Flow(&'s FlowStyle),
}

/// The block map or list that contains a node.
#[derive(Clone, Copy)]
pub struct BlockParent {
    pub id: NodeId,
    /// The column of its keys or dashes.
    pub indent: usize,
    pub indicator: Indicator,
}

/// Where the most recently copied node ends, in the old text and in the output.
#[derive(Default)]
struct CopyEnd {
    in_text: usize,
    in_output: usize,
}

/// Walks a parsed tree alongside its edited value, and writes the output. Offsets in its methods
/// refer to the old text, `text`.
pub struct Rewriter<'a, 'o> {
    pub tree: &'a Arc<Tree>,
    /// The input, up to the end of the document.
    pub text: &'a str,
    /// Owns the output, and generates any new text.
    pub emitter: Emitter<'o>,
    /// The value that each anchor written so far has in the output.
    pub anchors: HashMap<&'a str, Value<'a>>,
    last_copy: CopyEnd,
    /// The node being written as a document: the tree's root, or an extracted list item.
    pub root: NodeId,
    /// The document's usual indentation, detected when it is first needed.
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

    /// The value that node `id` had before any edit.
    pub fn old(&self, id: NodeId) -> Value<'a> {
        Value::parsed(self.tree, id)
    }

    pub fn start_of(&self, id: NodeId) -> usize {
        self.tree.span(id).start as usize
    }

    pub fn end_of(&self, id: NodeId) -> usize {
        self.tree.span(id).end as usize
    }

    /// The value that an alias would have if it were copied to this point of the output. `None` if
    /// its anchor has not been written.
    pub fn alias_value(&self, alias: NodeId) -> Option<Value<'a>> {
        let name = &self.text[self.start_of(alias) + 1..self.end_of(alias)];
        self.anchors.get(name).copied()
    }

    /// Sets the emitter's indentation for writing `new`, to match the other entries of `parent` or
    /// else the document. Only a limited number of nodes is sampled.
    pub fn match_indentation(&mut self, parent: NodeId, new: Value<'_>) {
        if new.has_children() || new.raw_text().contains('\n') {
            let usual = *self
                .root_layout
                .get_or_insert_with(|| Layout::default().detected_in(self.tree, self.root, 2000));
            self.emitter.layout = usual.detected_in(self.tree, parent, 40);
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

    /// If the text just written, up to `end`, finishes with node `last` and that is a block scalar,
    /// records it as an [`OpenBlockScalar`].
    pub fn note_block_scalar(&mut self, last: NodeId, end: usize) {
        if !self.tree.span(last).style.is_block_scalar() || self.end_of(last) != end {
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

    /// Copies blank lines and comment lines, each with the line break before it. If the output ends
    /// in a block scalar, lines that would become part of it are re-indented or dropped.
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

    /// Copies white space and comments. Kubernetes allows a tab at the start of a blank line only
    /// directly after an unquoted scalar, so if that scalar was replaced or removed, such tabs
    /// become spaces.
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

    /// Whether an unquoted scalar precedes `at` in the old text, but was not the last thing copied
    /// to the output.
    fn has_lost_plain_scalar_before(&self, at: usize) -> bool {
        let spans = &self.tree.spans;
        let before = spans[..spans.partition_point(|span| (span.start as usize) < at)].last();
        let was_after_plain = before.is_some_and(|span| {
            span.style == NodeStyle::Plain && skip_trivia(self.text, span.end as usize) >= at
        });
        let read_since_copy = self.text.get(self.last_copy.in_text..at);
        let written_since_copy = self.emitter.out.get(self.last_copy.in_output..);
        was_after_plain && read_since_copy != written_since_copy
    }

    /// Copies the rest of the document from `stop`. If the input has no final line break and the
    /// output ends in a different block scalar, adds one, so that the scalar's value is
    /// unambiguous.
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
