//! Writing a whole document that has text to keep.

use super::rewriter::{ParentStyle, Rewriter};
use crate::document::Document;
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
