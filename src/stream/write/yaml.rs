//! Documents as a YAML stream.

use krm_yaml::{Document, SourceText, write};

use super::documents::Unit;
use crate::stream::container::Container;

pub fn write(units: &[Unit<'_>], out: &mut String, drain: &mut dyn FnMut(&mut String)) {
    let newline = units.first().map_or("\n", newline_of);
    let mut previous: Option<&Unit<'_>> = None;
    let mut is_line_open = false;
    for unit in units {
        if unit.is_sliced && unit.is_blank() && trimmed_text(unit).is_empty() {
            continue;
        }
        if let Some(previous) = previous.filter(|previous| !follows_in_input(unit, previous)) {
            if is_line_open {
                out.push_str(newline);
            }
            if let Some(separator) = separator(previous, unit) {
                out.extend([separator, newline]);
            }
        }
        if unit.is_json || matches!(unit.container, Container::None) {
            out.push_str(&write::yaml(unit.root.value()).replace('\n', newline));
        } else if unit.is_sliced && document_with_markers(unit).is_none() {
            out.push_str(&trimmed_text(unit));
        } else if previous.is_some() && unit.document().is_some_and(Document::has_header) {
            // Its own `---` would make the header a document by itself.
            let mut own = String::new();
            unit.write_own_text(&mut own);
            write::without_markers(&own, out);
        } else {
            unit.write_own_text(out);
        }
        is_line_open = !out.ends_with(['\n', '\r']);
        previous = Some(unit);
        drain(out);
    }
}

fn newline_of(unit: &Unit<'_>) -> &'static str {
    match unit.document() {
        Some(document) => document.source.newline,
        None => unit
            .root
            .value()
            .position()
            .map_or("\n", |position| position.source.newline),
    }
}

/// The unit's document, if it is written with its own `---` and directives.
fn document_with_markers<'a>(unit: &'a Unit<'_>) -> Option<&'a Document> {
    let document = unit.document()?;
    (!unit.is_json && (!unit.is_sliced || document.has_directives())).then_some(document)
}

/// Whether the input's own text already stands between the two.
fn follows_in_input(unit: &Unit<'_>, previous: &Unit<'_>) -> bool {
    match (document_with_markers(unit), previous.document()) {
        (Some(this), Some(that)) => this.follows(that) && !previous.is_sliced,
        _ => false,
    }
}

fn separator(previous: &Unit<'_>, unit: &Unit<'_>) -> Option<&'static str> {
    let is_below_its_comments = unit.is_sliced && previous.is_sliced && previous.is_blank();
    match document_with_markers(unit) {
        Some(document) if document.has_directives() => Some("..."),
        Some(document) if document.starts_with_marker() => None,
        _ if is_below_its_comments => None,
        _ => Some("---"),
    }
}

/// A document without its markers, trimmed, and with one line break at its end.
fn trimmed_text(unit: &Unit<'_>) -> String {
    let mut own = String::new();
    unit.write_own_text(&mut own);
    let mut bare = String::new();
    write::without_markers(&own, &mut bare);

    let body = without_leading_blanks(&bare);
    let trimmed = body.trim_end_matches([' ', '\t', '\r', '\n']);
    if trimmed.is_empty() {
        return String::new();
    }
    let newline = newline_of(unit);
    let text = [trimmed, newline].concat();
    // Blanks at the end may be part of a block scalar.
    let may_lose_content = text != body && !unit.is_blank() && body.contains(['|', '>']);
    if !may_lose_content || reads_as(&text, unit) {
        text
    } else if body.ends_with(['\n', '\r']) {
        body.to_owned()
    } else {
        [body, newline].concat()
    }
}

/// Indentation before the first key belongs to the document.
fn without_leading_blanks(text: &str) -> &str {
    let content = text.trim_start();
    if content.starts_with(['#', '{']) {
        return content;
    }
    let blanks = &text[..text.len() - content.len()];
    &text[blanks.rfind('\n').map_or(0, |at| at + 1)..]
}

fn reads_as(text: &str, unit: &Unit<'_>) -> bool {
    let documents = krm_yaml::parse(&SourceText::new("", text.to_owned())).unwrap_or_default();
    documents
        .first()
        .is_some_and(|document| document.root() == unit.root.value())
}
