//! Replaces a parsed node with newly generated text, keeping its anchor and comments.
//!
//! `Rewriter::node` calls this for a changed scalar, and for any node that it can neither copy nor
//! edit inside. A new string keeps the old one's quotes: `tag: 'v1' # pinned` becomes
//! `tag: 'v2' # pinned`.

use std::ops::Range;

use super::emit::{Replaced, literal_text};
use super::quoting::ScalarContext;
use super::rewriter::{BlockParent, ParentStyle, Rewriter};
use super::style::FlowStyle;
use super::{comments, splice};
use crate::text::{line_end, previous_line_end, skip_trivia};
use crate::tree::{NodeId, NodeStyle, flag};
use crate::value::Value;

impl<'a> Rewriter<'a, '_> {
    /// Writes `new` in place of node `id`. `from` and the result are as for [`Self::node`].
    pub fn replace(
        &mut self,
        from: usize,
        id: NodeId,
        new: Value<'a>,
        parent: ParentStyle<'_>,
    ) -> usize {
        let Range { start, end } = self.tree.span(id).range();
        let old_style = self.string_style(id);
        // Prefer changing words inside the old string, which keeps its line breaks.
        if let ParentStyle::Block(parent) = parent {
            if let Some(spliced) = splice::edit(self.tree, id, new, parent.indent) {
                self.copy(from..start);
                self.emitter.out.push_str(&spliced);
                self.note_block_scalar(id, end);
                return end;
            }
            if !self.is_inline(id) || new.has_children() || literal_text(new, old_style).is_some() {
                return self.replace_lines(from, id, new, parent);
            }
        }

        self.copy_without_tag(from, id);
        if self.needs_space_before(id, parent) {
            self.emitter.out.push(' ');
        }
        match parent {
            ParentStyle::Block(_) => self.emitter.inline(new, old_style, ScalarContext::Block),
            ParentStyle::Flow(style) if style.is_json || new.has_children() => {
                self.emitter.flow(new, style);
            }
            ParentStyle::Flow(_) => self.emitter.inline(new, old_style, ScalarContext::Flow),
            ParentStyle::None => {
                let style = FlowStyle {
                    is_json: self.tree.is_json,
                    ..FlowStyle::default()
                };
                self.emitter.flow(new, &style);
            }
        }
        if self.text[end..].starts_with('#') {
            self.emitter.out.push(' ');
        }
        // A block collection gets here only if it is the root; others go to `replace_lines`.
        if self.tree.span(id).style.is_block_collection() && new.is_collection() {
            let stop = self.copy_to_line_end(end);
            self.copy_comments_between_entries(id);
            return stop;
        }
        end
    }

    /// The quoting style of node `id`, or `None` if it is not a string.
    fn string_style(&self, id: NodeId) -> Option<NodeStyle> {
        let is_string = self.old(id).as_str().is_some();
        is_string.then_some(self.tree.span(id).style)
    }

    /// Whether node `id` has text, and is neither a block scalar nor a block collection.
    fn is_inline(&self, id: NodeId) -> bool {
        let span = self.tree.span(id);
        span.start < span.end && !span.style.is_block_scalar() && !span.style.is_block_collection()
    }

    /// Copies the text from `from` to the start of node `id`, but omits the node's tag (such as
    /// `!!str`), which may not suit the new value.
    fn copy_without_tag(&mut self, from: usize, id: NodeId) {
        let start = self.start_of(id);
        if !self.tree.span(id).has(flag::TAGGED) {
            return self.copy(from..start);
        }
        let tag = find_tag(&self.text[..start], from);
        self.copy(from..tag.start);
        let after_tag = self.text[tag.end..start].trim_start_matches([' ', '\t']);
        self.copy(start - after_tag.len()..start);
    }

    /// Whether a space must be added before the new value, as after `key:` when the old value was
    /// empty.
    fn needs_space_before(&self, id: NodeId, parent: ParentStyle<'_>) -> bool {
        let out = &self.emitter.out;
        if out.is_empty() || out.ends_with([' ', '\t', '\n', '\r', '[', '{', ',']) {
            return false;
        }
        match parent {
            ParentStyle::None => false,
            // In JSON a value may touch its colon, as the old one did.
            ParentStyle::Flow(style) if style.is_json => self.tree.span(id).range().is_empty(),
            _ => true,
        }
    }

    /// Replaces a value in a block collection when the old or the new value is not inline, as when
    /// `a: {}` gains entries. The comment on the first line stays on that line.
    fn replace_lines(
        &mut self,
        from: usize,
        id: NodeId,
        new: Value<'a>,
        parent: BlockParent,
    ) -> usize {
        let span = *self.tree.span(id);
        let Range { start, end } = span.range();
        let first_line_end = line_end(self.text, from);
        let starts_below = first_line_end < start;
        // Where the first line's comment is depends on the style of the old value.
        let comment = match span.style {
            _ if starts_below => comments::in_line(&self.text[from..first_line_end]),
            NodeStyle::Literal | NodeStyle::Folded => {
                comments::in_line(&self.text[start..first_line_end])
            }
            NodeStyle::BlockMap | NodeStyle::BlockSeq => "",
            _ => comments::in_line(&self.text[end..line_end(self.text, end)]),
        };
        let replaced = Replaced {
            anchor: self.tree.anchor(id),
            comment,
            style: self.string_style(id),
        };
        self.match_indentation(parent.id, new);
        self.emitter
            .block_value(new, parent.indicator, parent.indent, &replaced);
        if starts_below {
            let above = first_line_end..previous_line_end(self.text, start);
            if skip_trivia(self.text, above.start) >= above.end {
                self.copy_trivia_lines(above);
            }
        }
        if span.style.is_block_collection() && new.is_collection() {
            self.copy_comments_between_entries(id);
        }
        line_end(self.text, end)
    }

    /// Copies the comment lines between the entries of a block collection that is replaced or
    /// emptied. Like the comments above any removed entry, they may be about something else.
    fn copy_comments_between_entries(&mut self, id: NodeId) {
        for entry in self.old_entries(id) {
            let from = line_end(self.text, self.end_of(entry.value));
            let next = skip_trivia(self.text, from);
            if next < self.end_of(id) && self.text[from..next].contains('#') {
                self.copy_trivia_lines(from..previous_line_end(self.text, next));
            }
        }
    }
}

/// The byte range of the first tag at or after `from`, skipping any directives, indicators and
/// anchor before it.
fn find_tag(text: &str, from: usize) -> Range<usize> {
    let word_end = |at: usize| {
        text[at..]
            .find([' ', '\t', '\r', '\n'])
            .map_or(text.len(), |length| at + length)
    };
    let mut at = skip_trivia(text, from);
    while at < text.len() && !text[at..].starts_with('!') {
        let is_directive = text[at..].starts_with('%');
        at = skip_trivia(
            text,
            if is_directive {
                line_end(text, at)
            } else {
                word_end(at)
            },
        );
    }
    let start = at.min(text.len());
    start..word_end(start)
}
