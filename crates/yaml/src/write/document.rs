//! Writing a whole document that has text to keep.

use super::emit::Emitter;
use super::rewriter::{ParentStyle, Rewriter};
use super::style::{FlowStyle, Layout};
use crate::document::Document;
use crate::node::Node;
use crate::text::{is_marker, line_end, line_start, next_line, skip_trivia};
use crate::value::Value;

/// Appends `document` with `value` as its content.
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

/// Appends a document without its `---` and `...` lines. A comment on such a line stays.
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

/// A new block-style document. Scalars keep their spelling.
pub fn yaml(value: Value<'_>) -> String {
    emitted(|emitter| emitter.document(value)) + "\n"
}

/// A new block-style document whose scalars every YAML reader takes as Kubernetes does.
pub fn portable_yaml(value: Value<'_>) -> String {
    emitted(|emitter| {
        emitter.is_portable = true;
        emitter.document(value);
    }) + "\n"
}

/// A new, indented JSON document.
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

/// One line of JSON.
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
