//! The entry points for writing a whole document.
//!
//! [`document`] is the lossless writer: it takes a parsed document and its edited content, and
//! keeps the text of everything unchanged. [`yaml`], [`portable_yaml`] and [`json`] generate a
//! document from a value alone, without comments, as for a generated resource.

use super::emit::Emitter;
use super::rewriter::{ParentStyle, Rewriter};
use super::style::{FlowStyle, Layout};
use crate::document::Document;
use crate::node::Node;
use crate::text::{is_marker, line_end, line_start, next_line, skip_trivia};
use crate::value::Value;

/// Appends `document` to `out` with `value` as its content. Unchanged parts keep their source text.
pub fn document(document: &Document, value: Value<'_>, out: &mut String) {
    match &document.tree {
        Some(tree) if !value.is(document.root()) => {
            let mut rewriter = Rewriter::new(tree, 0, document.range.end, out);
            let stop = rewriter.node(document.range.start, 0, value, ParentStyle::None);
            rewriter.copy_rest(stop);
        }
        _ => out.push_str(document.text()),
    }
}

/// Appends a document's text without its `---` and `...` markers. A comment on a marker's line is
/// kept.
pub fn without_markers(text: &str, out: &mut String) {
    let mut body = text;
    let first = skip_trivia(text, 0);
    if is_marker(text, first, "---") {
        out.push_str(&text[..first]);
        let rest = text[first + 3..].trim_start_matches([' ', '\t']);
        body = if line_end(rest, 0) == 0 {
            &rest[next_line(rest, 0)..]
        } else {
            rest
        };
    }
    let last_line = line_start(body, body.trim_end().len());
    if is_marker(body, last_line, "...") {
        out.push_str(&body[..last_line]);
        out.push_str(body[last_line + 3..].trim_start());
    } else {
        out.push_str(body);
    }
}

fn emitted(write: impl FnOnce(&mut Emitter<'_>)) -> String {
    let mut out = String::new();
    write(&mut Emitter::new(&mut out, "\n", Layout::default()));
    out
}

/// Generates a block-style YAML document. Numbers and booleans stay as written, such as `0440`.
pub fn yaml(value: Value<'_>) -> String {
    emitted(|emitter| emitter.document(value)) + "\n"
}

/// Like [`yaml`], but normalises scalars so that every YAML parser reads them as Kubernetes does:
/// `yes` becomes `true`, and `0440` becomes `288`. Use it for text that another program parses.
pub fn portable_yaml(value: Value<'_>) -> String {
    emitted(|emitter| {
        emitter.is_portable = true;
        emitter.document(value);
    }) + "\n"
}

/// Generates an indented JSON document.
pub fn json(value: Value<'_>) -> String {
    let style = FlowStyle {
        is_json: true,
        indent: Some(String::new()),
        ..FlowStyle::default()
    };
    emitted(|emitter| emitter.flow(value, &style)) + "\n"
}

fn json_line(value: Value<'_>) -> String {
    let style = FlowStyle {
        is_json: true,
        ..FlowStyle::default()
    };
    emitted(|emitter| emitter.flow(value, &style))
}

/// Formats the value as one line of JSON.
impl std::fmt::Debug for Value<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&json_line(*self))
    }
}

impl std::fmt::Debug for Node {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.value().fmt(f)
    }
}
