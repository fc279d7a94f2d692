//! Writing the key of an entry that stays.

use super::rewriter::{ParentStyle, Rewriter};
use super::style::FlowStyle;
use crate::limits::MAX_IMPLICIT_KEY;
use crate::text::{byte, skip_trivia};
use crate::tree::{self, NodeId, NodeStyle, flag};
use crate::value::Value;

/// Where the colon goes, for a key that had none.
#[derive(Clone, Copy)]
pub enum NewColon {
    SameLine,
    NextLine { indent: usize },
}

impl Rewriter<'_, '_> {
    /// Whether a key is plain and touches its colon, as most do.
    pub fn is_simple_key(&self, key: NodeId) -> bool {
        self.tree.span(key).form == NodeStyle::Plain && byte(self.text, self.end_of(key)) == b':'
    }

    /// Writes an old key from `start` with its colon, and returns where its value's text begins.
    /// A key without a colon, as in `? a` or `{a}`, gets one if `value` is not its old value.
    pub fn key(
        &mut self,
        start: usize,
        key: NodeId,
        value: Value<'_>,
        new_colon: NewColon,
    ) -> usize {
        if self.is_simple_key(key) && !self.tree.span(key).has(flag::LINKED) {
            let after_colon = self.end_of(key) + 1;
            self.copy(start..after_colon);
            return after_colon;
        }
        let output_start = self.emitter.out.len();
        let style = FlowStyle {
            is_json: self.tree.is_json,
            ..FlowStyle::default()
        };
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
        let is_open_ended = span.range().is_empty() || span.form == NodeStyle::Alias;
        if is_open_ended && !self.emitter.out.ends_with([' ', '\n', '\r']) {
            self.emitter.out.push(' ');
        }
        self.emitter.out.push(':');
    }
}

/// Only a short key on one line may have a value without a `?` before it.
fn needs_question_mark(key: &str) -> bool {
    let has_one = key
        .strip_prefix('?')
        .is_some_and(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace));
    !has_one && (key.len() > MAX_IMPLICIT_KEY || key.contains(['\n', '\r']))
}
