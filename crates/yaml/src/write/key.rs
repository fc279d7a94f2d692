//! Writes the key and the colon of a map entry that survives an edit.
//!
//! When the writer rewrites an edited map (`block.rs`, `flow.rs`), it calls this before each kept
//! value. Nearly every key is simply copied from the old text, that is, the parsed input. The rest
//! of the file handles rare forms: a key with an anchor or alias, and a key that has no colon yet,
//! as in `{a}` or `? a`.

use super::rewriter::{ParentStyle, Rewriter};
use super::style::FlowStyle;
use crate::limits::MAX_IMPLICIT_KEY;
use crate::text::{byte, skip_trivia};
use crate::tree::{self, NodeId, NodeStyle, flag};
use crate::value::Value;

/// Where to add the colon for a key that had none: on the same line inside `{ }`, and on the next
/// line in a block (indented) map.
#[derive(Clone, Copy)]
pub enum NewColon {
    SameLine,
    NextLine { indent: usize },
}

impl Rewriter<'_, '_> {
    /// Whether a key is unquoted and directly followed by its colon, as most are.
    pub fn is_simple_key(&self, key: NodeId) -> bool {
        self.tree.span(key).style == NodeStyle::Plain && byte(self.text, self.end_of(key)) == b':'
    }

    /// Writes an old key, from offset `start`, and its colon. Returns the offset in the old text
    /// from which to write the value. A key without a colon, as in `? a` or `{a}`, gets one if its
    /// value has changed.
    pub fn key(
        &mut self,
        start: usize,
        key: NodeId,
        value: Value<'_>,
        new_colon: NewColon,
    ) -> usize {
        if self.is_simple_key(key) && !self.tree.span(key).has(flag::HAS_ANCHOR_OR_ALIAS) {
            let after_colon = self.end_of(key) + 1;
            self.copy(start..after_colon);
            return after_colon;
        }
        let output_start = self.emitter.out.len();
        let style = FlowStyle {
            is_json: self.tree.is_json,
            ..FlowStyle::default()
        };
        // Write the key like any other node, so that its anchors and aliases are tracked.
        let key_end = self.node(start, key, self.old(key), ParentStyle::Flow(&style));
        let old_value = tree::after(&self.tree.spans, key);
        let colon = skip_trivia(self.text, key_end);
        if colon < self.start_of(old_value) {
            self.copy(key_end..colon + 1);
            return colon + 1;
        }
        if value != self.old(old_value) {
            if needs_question_mark(&self.emitter.out[output_start..]) {
                self.emitter.out.insert_str(output_start, "? ");
            }
            self.add_colon(key, new_colon);
        }
        key_end
    }

    fn add_colon(&mut self, key: NodeId, new_colon: NewColon) {
        if let NewColon::NextLine { indent } = new_colon {
            self.emitter.start_line(indent);
        }
        // A colon that touched an alias, a tag or a `?` would be read as part of it.
        let span = self.tree.span(key);
        let is_open_ended = span.range().is_empty() || span.style == NodeStyle::Alias;
        if is_open_ended && !self.emitter.out.ends_with([' ', '\n', '\r']) {
            self.emitter.out.push(' ');
        }
        self.emitter.out.push(':');
    }
}

/// Whether `? ` must be added before a key so that it can have a value. YAML requires this for a
/// key that is long or has several lines.
fn needs_question_mark(key: &str) -> bool {
    let has_question_mark = key
        .strip_prefix('?')
        .is_some_and(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace));
    !has_question_mark && (key.len() > MAX_IMPLICIT_KEY || key.contains(['\n', '\r']))
}
