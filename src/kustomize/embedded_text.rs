//! A YAML or JSON document inside a string, into which a replacement writes, as with the field path
//! `data.app\.yaml.db.host`.
//!
//! kustomize prints such a document anew. The text is a value of the resource, and may be part of a
//! name's hash, so it is laid out here in the same way: JSON with sorted keys, and YAML with an indent
//! of two, no blank lines and no final line break.

use std::collections::BTreeMap;
use std::ops::Range;

use krm_yaml::{Document, SourceText, Value, write};

use super::go_json;

pub struct EmbeddedText {
    pub document: Document,
    original: String,
}

fn first_document(text: &str) -> Option<Document> {
    let documents = krm_yaml::parse(&SourceText::new("", text.to_owned())).ok()?;
    documents
        .into_iter()
        .find(|document| document.root().exists())
}

impl EmbeddedText {
    /// `None` unless the text holds a map or a list.
    pub fn parse(text: &str) -> Option<Self> {
        let document = first_document(text).filter(|document| document.root().is_collection())?;
        Some(Self {
            document,
            original: text.to_owned(),
        })
    }

    /// The text for `root`, an edited copy of the document's root.
    pub fn text_with(&self, root: Value<'_>) -> String {
        if self.original.trim_start().starts_with(['{', '[']) {
            let is_indented = self.original.contains('\n') && self.original.contains("  ");
            return if is_indented {
                go_json::indented(root)
            } else {
                go_json::compact(root)
            };
        }
        let (mut edited, mut text) = (String::new(), String::new());
        write::document(&self.document, root, &mut edited);
        write::without_markers(&edited, &mut text);
        let laid_out =
            first_document(&text).map(|document| standard_layout(&text, document.root()));
        laid_out.unwrap_or(text).trim().to_owned()
    }
}

/// Where the parts of a block-style document are, and where they should be.
#[derive(Default)]
struct Layout {
    /// By its offset, the column that a key or a list item's scalar should have.
    columns: BTreeMap<usize, usize>,
    /// Each value of several lines, with the indent that its later lines should have.
    long_values: Vec<(Range<usize>, usize)>,
}

impl Layout {
    /// `column` is that of the value's keys if it is a map, and of its dashes if it is a list.
    fn visit(&mut self, value: Value<'_>, column: usize) {
        let is_block = |value: Value<'_>| value.is_collection() && !value.is_flow();
        if !is_block(value) {
            let is_long = value.written_text().is_some_and(|text| text.contains('\n'));
            self.long_values.extend(
                value
                    .written_range()
                    .filter(|_| is_long)
                    .map(|range| (range, column)),
            );
            return;
        }
        for (key, child) in value.pairs() {
            self.columns
                .extend(key.position().map(|position| (position.offset, column)));
            self.visit(
                child,
                if is_block(child) && child.is_seq() {
                    column
                } else {
                    column + 2
                },
            );
        }
        for item in value.items() {
            if !is_block(item) {
                self.columns.extend(
                    item.position()
                        .map(|position| (position.offset, column + 2)),
                );
            }
            self.visit(item, column + 2);
        }
    }
}

/// Indents each line of `text`, whose value is `root`, as kustomize would.
fn standard_layout(text: &str, root: Value<'_>) -> String {
    let mut layout = Layout::default();
    layout.visit(root, 0);
    let mut result = String::new();
    let mut comments = Vec::new();
    // The indent of the first line of the long value that is being copied.
    let mut old_indent = None;
    let mut start = 0;
    for whole_line in text.split_inclusive('\n') {
        let range = start..start + whole_line.len();
        start = range.end;
        let line = whole_line.trim_end_matches(['\r', '\n']);
        let content = line.trim_start_matches(' ');
        let next_value = layout
            .long_values
            .partition_point(|(value, _)| value.end <= range.start);
        if let Some((_, indent)) = layout
            .long_values
            .get(next_value)
            .filter(|(value, _)| value.start < range.start)
        {
            if !content.is_empty() {
                let own = line.len() - content.len();
                let deeper = own.saturating_sub(*old_indent.get_or_insert(own));
                result += &" ".repeat(indent + deeper);
            }
            result.extend([content, "\n"]);
            continue;
        }
        old_indent = None;
        if content.starts_with('#') {
            comments.push(content);
        } else if let Some((&offset, &column)) = layout.columns.range(range.clone()).next() {
            let dashes = text[range.start..offset].matches('-').count();
            let indent = " ".repeat(column.saturating_sub(2 * dashes));
            for comment in comments.drain(..) {
                result.extend([&indent, comment, "\n"]);
            }
            result.extend([
                &indent,
                &"- ".repeat(dashes),
                text[offset..range.end].trim_end(),
                "\n",
            ]);
        } else if !content.is_empty() {
            // A line such as a lone dash, or a merge key. Leave the whole text as it is.
            return text.to_owned();
        }
    }
    result.extend(comments.iter().flat_map(|comment| [*comment, "\n"]));
    // The layout must never change a value.
    let is_same = first_document(&result).is_some_and(|document| document.root() == root);
    if is_same { result } else { text.to_owned() }
}
