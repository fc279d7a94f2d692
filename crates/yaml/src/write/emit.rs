//! Generates YAML or JSON text for values that have no source text to copy.
//!
//! The [`Emitter`] writes whole new documents, and the `Rewriter` uses one for added and replaced
//! values. It only appends at the current output position; the caller supplies the indentation and
//! the style.

use std::fmt::Write;

use super::quoting::{self, ScalarContext};
use super::style::{FlowStyle, Layout};
use crate::limits::MAX_IMPLICIT_KEY;
use crate::scalar::{self, Scalar};
use crate::tree::NodeStyle;
use crate::value::Value;

/// Records that the output ends in a `|` or `>` scalar. The next lines need care: an indented
/// comment would become part of the string, and so would a blank line after `|+`.
#[derive(Clone, Copy)]
pub struct OpenBlockScalar {
    /// Whether the header has `+`.
    pub keeps_blank_lines: bool,
    /// A column at which a comment is certainly outside the scalar.
    pub outer_column: usize,
    /// For a copied scalar, its end in the old text. The lines that followed it there are safe to
    /// copy unchanged.
    pub old_end: Option<usize>,
}

/// The character that introduces a value in a block collection: `:` in a map, `-` in a list.
#[derive(Clone, Copy, PartialEq)]
pub enum Indicator {
    Colon,
    Dash,
}

/// What a new value inherits from the value that it replaces.
#[derive(Default)]
pub struct Replaced<'a> {
    pub anchor: Option<&'a str>,
    /// The comment at the end of the line, with the blanks before it. May be empty.
    pub comment: &'a str,
    /// The old value's quoting style, if it was a string.
    pub style: Option<NodeStyle>,
}

/// Appends generated text to `out`.
pub struct Emitter<'o> {
    pub out: &'o mut String,
    pub newline: &'static str,
    pub layout: Layout,
    /// Whether to normalise numbers, booleans and null so that all YAML parsers agree on them.
    pub is_portable: bool,
    pub open_block_scalar: Option<OpenBlockScalar>,
}

impl<'o> Emitter<'o> {
    pub fn new(out: &'o mut String, newline: &'static str, layout: Layout) -> Self {
        Self {
            out,
            newline,
            layout,
            is_portable: false,
            open_block_scalar: None,
        }
    }

    pub fn start_line(&mut self, indent: usize) {
        self.open_block_scalar = None;
        self.out.push_str(self.newline);
        self.out.extend(std::iter::repeat_n(' ', indent));
    }

    pub fn document(&mut self, value: Value<'_>) {
        if value.has_children() {
            self.collection(value, 0);
        } else {
            self.flow(value, &FlowStyle::default());
        }
    }

    /// Writes a block collection. The output must already be at column `indent`, where the first
    /// entry starts.
    fn collection(&mut self, value: Value<'_>, indent: usize) {
        for (index, (key, value)) in children(value).enumerate() {
            if index > 0 {
                self.start_line(indent);
            }
            self.entry(key, value, indent);
        }
    }

    /// Writes `key: value`, or `- value` if there is no key.
    pub fn entry(&mut self, key: Option<&str>, value: Value<'_>, indent: usize) {
        let Some(key) = key else {
            self.out.push('-');
            return self.block_value(value, Indicator::Dash, indent, &Replaced::default());
        };
        if self.key(key, ScalarContext::Block) {
            self.start_line(indent);
        }
        self.out.push(':');
        self.block_value(value, Indicator::Colon, indent, &Replaced::default());
    }

    /// Writes a key without its colon. Returns whether it was so long that it needed the explicit
    /// `? key` syntax.
    fn key(&mut self, key: &str, context: ScalarContext) -> bool {
        let start = self.out.len();
        self.string(key, NodeStyle::Plain, context);
        let is_long = self.out.len() - start > MAX_IMPLICIT_KEY;
        if is_long {
            self.out.insert_str(start, "? ");
        }
        is_long
    }

    /// Writes the value that follows the `:` or `-` of an entry at column `indent`.
    pub fn block_value(
        &mut self,
        value: Value<'_>,
        after: Indicator,
        indent: usize,
        replaced: &Replaced<'_>,
    ) {
        if let Some(anchor) = replaced.anchor {
            self.out.extend([" &", anchor]);
        }
        if value.has_children() {
            let step = match after {
                Indicator::Dash => 2,
                Indicator::Colon if value.is_map() => self.layout.map,
                Indicator::Colon => self.layout.seq,
            };
            // Kubernetes allows no tab after a dash, so tabs before the comment become spaces.
            self.out.push_str(&replaced.comment.replacen(
                '\t',
                " ",
                replaced.comment.find('#').unwrap_or(0),
            ));
            if after == Indicator::Dash && replaced.anchor.is_none() && replaced.comment.is_empty()
            {
                self.out.push(' ');
            } else {
                self.start_line(indent + step);
            }
            return self.collection(value, indent + step);
        }
        self.out.push(' ');
        if let Some(text) = literal_text(value, replaced.style) {
            return self.literal(text, indent, replaced.comment);
        }
        self.inline(value, replaced.style, ScalarContext::Block);
        self.out.push_str(replaced.comment);
    }

    /// Writes `text` as a `|` scalar, with the header indicators that preserve its leading spaces
    /// and trailing line breaks.
    fn literal(&mut self, text: &str, indent: usize, comment: &str) {
        let step = self.layout.map.min(9);
        let keeps_blank_lines = text.ends_with("\n\n");
        self.out.push('|');
        if text.trim_start_matches('\n').starts_with([' ', '\t']) {
            self.out.push_str(&step.to_string());
        }
        if keeps_blank_lines {
            self.out.push('+');
        } else if !text.ends_with('\n') {
            self.out.push('-');
        }
        self.out.push_str(comment);
        for line in text.strip_suffix('\n').unwrap_or(text).split('\n') {
            self.start_line(if line.is_empty() { 0 } else { indent + step });
            self.out.push_str(line);
        }
        self.open_block_scalar = Some(OpenBlockScalar {
            keeps_blank_lines,
            outer_column: indent,
            old_end: None,
        });
    }

    /// Writes a scalar or an empty collection on one line. If it replaces a quoted string,
    /// `replaced` is that string's style, and a new string gets the same quotes.
    pub fn inline(
        &mut self,
        value: Value<'_>,
        replaced: Option<NodeStyle>,
        context: ScalarContext,
    ) {
        match value.scalar() {
            Some(Scalar::String(text)) => {
                let style = replaced
                    .filter(|style| style.is_quoted())
                    .unwrap_or_else(|| value.style());
                self.string(text, style, context);
            }
            Some(_) if !self.is_portable && !value.raw_text().is_empty() => {
                self.out.push_str(value.raw_text());
            }
            _ => self.json_scalar(value),
        }
    }

    /// Writes a string in `style` if that is safe, and otherwise in double quotes.
    fn string(&mut self, text: &str, style: NodeStyle, context: ScalarContext) {
        match style {
            NodeStyle::Single if text.chars().all(quoting::is_printable) => {
                self.out.extend(["'", &text.replace('\'', "''"), "'"]);
            }
            NodeStyle::Plain | NodeStyle::Literal | NodeStyle::Folded
                if quoting::can_be_plain(text, context) =>
            {
                self.out.push_str(text);
            }
            _ => quoting::double_quote(text, self.out),
        }
    }

    /// Writes a scalar or an empty collection in JSON syntax, so `yes` becomes `true`.
    fn json_scalar(&mut self, value: Value<'_>) {
        match value.scalar() {
            Some(Scalar::String(text)) => quoting::double_quote(text, self.out),
            Some(Scalar::Number(_))
                if !self.is_portable && scalar::is_json_number(value.raw_text()) =>
            {
                self.out.push_str(value.raw_text());
            }
            Some(Scalar::Number(number)) => {
                let _ = write!(self.out, "{number}");
            }
            Some(Scalar::Bool(value)) => self.out.push_str(if value { "true" } else { "false" }),
            None if value.is_map() => self.out.push_str("{}"),
            None if value.is_seq() => self.out.push_str("[]"),
            _ => self.out.push_str("null"),
        }
    }

    /// Writes a value in flow style (`{a: [1]}`), or as JSON.
    pub fn flow(&mut self, value: Value<'_>, style: &FlowStyle) {
        if !value.has_children() {
            if style.is_json {
                self.json_scalar(value);
            } else {
                self.inline(value, None, ScalarContext::Flow);
            }
            return;
        }
        let inner = FlowStyle {
            indent: style
                .indent
                .as_ref()
                .map(|indent| format!("{indent}{}", style.indent_step)),
            ..style.clone()
        };
        self.out.push(if value.is_map() { '{' } else { '[' });
        for (index, (key, value)) in children(value).enumerate() {
            if index > 0 {
                self.flow_separator(&inner);
            } else if let Some(indent) = &inner.indent {
                self.out.extend([self.newline, indent]);
            }
            self.flow_entry(key, value, &inner);
        }
        if let Some(indent) = &style.indent {
            self.out.extend([self.newline, indent]);
        }
        self.out.push(if value.is_map() { '}' } else { ']' });
    }

    pub fn flow_separator(&mut self, style: &FlowStyle) {
        match &style.indent {
            Some(indent) => self.out.extend([",", self.newline, indent]),
            None => self.out.push_str(if style.is_compact { "," } else { ", " }),
        }
    }

    pub fn flow_entry(&mut self, key: Option<&str>, value: Value<'_>, style: &FlowStyle) {
        if let Some(key) = key {
            if style.is_json {
                quoting::double_quote(key, self.out);
            } else {
                self.key(key, ScalarContext::Flow);
            }
            self.out.push_str(if style.is_compact && style.is_json {
                ":"
            } else {
                ": "
            });
        }
        self.flow(value, style);
    }
}

/// A map's values with their keys, or a list's items with `None` for the key.
fn children(value: Value<'_>) -> impl Iterator<Item = (Option<&str>, Value<'_>)> {
    let entries = value.entries().map(|(key, value)| (Some(key), value));
    entries.chain(value.items().map(|item| (None, item)))
}

/// Returns the string if it should be written as a `|` scalar: it replaces a block scalar, or it
/// has several lines and no quotes to keep. `replaced` is the style of the string that it replaces.
pub fn literal_text(value: Value<'_>, replaced: Option<NodeStyle>) -> Option<&str> {
    let text = value.as_str()?;
    let is_wanted = match replaced {
        Some(NodeStyle::Literal | NodeStyle::Folded) => true,
        Some(NodeStyle::Single | NodeStyle::Double) => false,
        _ => text.contains('\n') && value.style() != NodeStyle::Double,
    };
    if is_wanted && !text.trim().is_empty() && quoting::fits_block_scalar(text) {
        Some(text)
    } else {
        None
    }
}
