//! Writes one item of a parsed list as a document of its own, with its comments.
//!
//! This is how a `kind: List` is split into separate resources. [`extracted`] writes an item
//! without its dash and indentation. [`outer_comments`] collects the comments that belong to no
//! item, so that the caller can keep them too.

use std::ops::Range;
use std::sync::Arc;

use super::rewriter::{ParentStyle, Rewriter};
use super::{comments, document};
use crate::document::Document;
use crate::origin::OriginRef;
use crate::text::{
    column, line_end, line_indent, line_start, next_line, previous_line_end, spaces_at,
};
use crate::tree::{NodeId, NodeStyle, Tree};
use crate::value::Value;

/// Appends `value`, a map that was an item of a parsed list, as a top-level document with the
/// comments that belong to the item.
pub fn extracted(value: Value<'_>, out: &mut String) {
    let Some(OriginRef { tree, id }) = value.origin() else {
        return out.push_str(&document::yaml(value));
    };
    let extent = extent(tree, id);
    // The item was not a map in the source, but an alias, say. Generate it below its comments.
    if !tree.span(id).style.is_map() {
        push_comments(tree, extent, out);
        return out.push_str(&document::yaml(value).replace('\n', tree.source.newline));
    }
    let text = tree.source.text.as_str();
    let start = tree.span(id).start as usize;
    push_comments(tree, extent.start..start, out);

    let mut indented = String::new();
    let mut rewriter = Rewriter::new(tree, id, text.len(), &mut indented);
    let stop = rewriter.node(start, id, value, ParentStyle::None);
    if stop < extent.end {
        let line_stop = rewriter.copy_to_line_end(stop);
        rewriter.copy_trivia_lines(line_stop..extent.end);
    }
    let indent = if tree.span(id).style == NodeStyle::BlockMap {
        column(text, start)
    } else if indented.contains(['\n', '\r']) {
        line_indent(text, start)
    } else {
        0
    };
    for (index, line) in indented.split_inclusive(['\n', '\r']).enumerate() {
        let removed = if index == 0 {
            0
        } else {
            spaces_at(line, 0).min(indent)
        };
        out.push_str(&line[removed..]);
    }
    out.push_str(tree.source.newline);
}

/// The comments of a document that belong to none of its list's items, as whole lines.
#[derive(Default)]
pub struct OuterComments {
    /// The comments before the first item or between items.
    pub above: String,
    /// The comments after the last item.
    pub below: String,
}

/// Collects the comments of `document` that [`extracted`] would not write for any item of `list`.
pub fn outer_comments(document: &Document, list: Value<'_>) -> OuterComments {
    let mut outer = OuterComments::default();
    let Some(tree) = &document.tree else {
        return outer;
    };
    let mut at = document.range.start;
    // An edited list may be reordered, and may have items from other documents.
    let mut items: Vec<NodeId> = list
        .items()
        .filter_map(Value::origin)
        .filter(|origin| Arc::ptr_eq(origin.tree, tree))
        .map(|origin| origin.id)
        .collect();
    items.sort_unstable();
    for id in items {
        let extent = extent(tree, id);
        push_comments(tree, at..extent.start, &mut outer.above);
        at = extent.end;
    }
    push_comments(tree, at..document.range.end, &mut outer.below);
    outer
}

fn push_comments(tree: &Tree, range: Range<usize>, out: &mut String) {
    for comment in comments::within(tree, range) {
        out.extend([&tree.source.text[comment], tree.source.newline]);
    }
}

/// The byte range of a list item with its comments: those above its dash, and those below it that
/// are indented further than the dash.
fn extent(tree: &Tree, id: NodeId) -> Range<usize> {
    let text = tree.source.text.as_str();
    let Range { start, end } = tree.span(id).range();
    let Some(dash) = dash_before(text, start) else {
        return start..end;
    };
    let dash_column = column(text, dash);

    let mut first = line_start(text, dash);
    let mut line = first;
    while line > 0 {
        line = line_start(text, previous_line_end(text, line));
        let content = line_content(text, line);
        if content.starts_with('#') && spaces_at(text, line) <= dash_column {
            first = line;
        } else if !content.is_empty() {
            break;
        }
    }

    let mut last = line_end(text, end);
    let mut line = next_line(text, last);
    while line < text.len() {
        let content = line_content(text, line);
        if !content.is_empty() && !content.starts_with('#') {
            break;
        }
        if !content.is_empty() && spaces_at(text, line) > dash_column {
            last = line_end(text, line);
        }
        line = next_line(text, line);
    }
    first..last
}

/// The offset of the `-` of the list item whose content starts at `start`. `None` for an item of a
/// flow list.
fn dash_before(text: &str, start: usize) -> Option<usize> {
    // An item this far from a line break is in one-line JSON. Searching back to the start of the
    // line for every item would take quadratic time.
    const MAX_LOOK_BACK: usize = 1000;
    let near = &text[text.ceil_char_boundary(start.saturating_sub(MAX_LOOK_BACK))..start];
    if near.len() < start && !near.contains(['\n', '\r']) {
        return None;
    }
    let mut line = line_start(text, start);
    let mut lead = text[line..start].trim();
    while line > 0 && (lead.is_empty() || lead.starts_with('#')) {
        line = line_start(text, previous_line_end(text, line));
        lead = line_content(text, line);
    }
    // Only an anchor, a tag or a comment may follow the item's own dash. Anything else, as in
    // `- &list [`, means that the dash belongs to a collection around the item.
    let after_dash = lead.strip_prefix('-')?;
    let mut words = after_dash
        .split_whitespace()
        .take_while(|word| !word.starts_with('#'));
    let is_item = words.all(|word| word.starts_with(['&', '!']));
    is_item.then(|| line + spaces_at(text, line))
}

fn line_content(text: &str, line: usize) -> &str {
    text[line..line_end(text, line)].trim_start()
}
