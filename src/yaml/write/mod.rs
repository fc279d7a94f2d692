//! Values to text: old text wherever it still gives the right value, and new text in its neighbours' style elsewhere.

mod block;
mod emit;
mod flow;
mod parts;
mod rewriter;
mod splice;

use super::document::{Document, is_marker};
use super::text::{column, comment_in, line_end, line_start, next_line, previous_line_end, skip_trivia, spaces_at};
use super::tree::Form;
use super::value::Value;
use emit::{Emitter, FlowStyle, Layout};
use rewriter::{Place, Rewriter};

/// Appends `document` with `value` as its content.
pub fn document(document: &Document, value: Value<'_>, out: &mut String) {
    let Some(tree) = document.tree.as_ref().filter(|_| !value.is(document.root())) else {
        return out.push_str(document.text());
    };
    let mut rewriter = Rewriter::new(tree, 0, document.range.end, out);
    let stop = rewriter.root(document.range.start, value);
    rewriter.tail(stop);
}

/// Appends a document without its `---` and `...` lines. A comment on such a line stays.
pub fn without_markers(text: &str, out: &mut String) {
    let mut body = text;
    if is_marker(text, 0, "---") {
        let rest = text[3..].trim_start_matches([' ', '\t']);
        body = if line_end(rest, 0) == 0 { &rest[next_line(rest, 0)..] } else { rest };
    }
    let last_line = line_start(body, body.trim_end().len());
    if is_marker(body, last_line, "...") && body[..skip_trivia(body, 0)].len() < body.len() {
        out.push_str(&body[..last_line]);
        out.push_str(body[last_line + 3..].trim_start());
    } else {
        out.push_str(body);
    }
}

/// Appends an item of a parsed list as a document of its own, with the comments just above it.
pub fn extracted(value: Value<'_>, out: &mut String) {
    let Some((tree, id)) = value.origin().filter(|(tree, id)| tree.span(*id).form.is_map()) else {
        return out.push_str(&yaml(value));
    };
    let (text, span) = (tree.source.text.as_str(), tree.span(id));
    let start = span.start as usize;
    let is_block = span.form == Form::BlockMap;
    if is_block {
        comments_above(text, start).iter().for_each(|comment| out.extend([comment, tree.source.newline]));
    }
    let mut indented = String::new();
    let mut rewriter = Rewriter::new(tree, id, text.len(), &mut indented);
    let stop = rewriter.content(value, Place::Root);
    if is_block {
        rewriter.copy(stop..line_end(text, stop));
    }
    let indent = match is_block {
        true => column(text, start),
        false if indented.contains('\n') => spaces_at(text, line_start(text, start)),
        false => 0,
    };
    for (number, line) in indented.split_inclusive('\n').enumerate() {
        out.push_str(if number == 0 { line } else { &line[spaces_at(line, 0).min(indent)..] });
    }
    out.push_str(tree.source.newline);
}

/// The comments between a list item's content, at `start`, and whatever comes before its dash.
fn comments_above(text: &str, start: usize) -> Vec<&str> {
    let mut comments = Vec::new();
    let mut dash_column = text[line_start(text, start)..start].find('-');
    let mut line = line_start(text, start);
    while line > 0 {
        let end = previous_line_end(text, line);
        line = line_start(text, end);
        let (content, indent) = (text[line..end].trim_start(), spaces_at(text, line));
        if dash_column.is_none() && content.starts_with('-') {
            dash_column = Some(indent);
            comments.extend(Some(comment_in(content).trim_start()).filter(|comment| !comment.is_empty()));
        } else if content.starts_with('#') && dash_column.is_none_or(|dash| indent <= dash) {
            comments.push(content);
        } else if !content.is_empty() {
            break;
        }
    }
    comments.reverse();
    comments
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
    let style = FlowStyle { is_json: true, indent: Some(String::new()), ..FlowStyle::default() };
    emitted(|emitter| emitter.flow(value, &style)) + "\n"
}

pub fn json_line(value: Value<'_>) -> String {
    emitted(|emitter| emitter.flow(value, &FlowStyle { is_json: true, ..FlowStyle::default() }))
}

/// One line of JSON.
impl std::fmt::Debug for Value<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&json_line(*self))
    }
}
