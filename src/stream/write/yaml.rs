//! Writes output documents as a multi-document YAML stream.
//!
//! Documents that were neighbours in the input keep the exact text between them. Elsewhere a `---`
//! separator is added if one is needed. A sliced document (one that `slice` sent to another file)
//! loses its `---` markers and surrounding blank lines.

use krm_yaml::parallel::Workers;
use krm_yaml::{Document, SourceText, write};

use super::documents::OutputDocument;
use crate::stream::container::Container;

// The threads turn documents into text one round at a time. These limits on a round keep a large
// output from being all in memory.
const DOCUMENTS_PER_ROUND: usize = 512;
const BYTES_PER_ROUND: usize = 512 * 1024;

/// Appends `docs` to `out`, and calls `drain` now and then so that the caller can flush the buffer.
pub fn write(docs: &[OutputDocument<'_>], out: &mut String, drain: &mut dyn FnMut(&mut String)) {
    let is_emptied =
        |doc: &OutputDocument<'_>| doc.is_sliced && doc.is_blank() && trimmed_text(doc).is_empty();
    let writer = DocumentWriter {
        docs: docs.iter().filter(|doc| !is_emptied(doc)).collect(),
        newline: docs.first().map_or("\n", newline_of),
    };
    let indexes: Vec<_> = (0..writer.docs.len()).collect();
    let workers = Workers::for_resources(indexes.len().min(DOCUMENTS_PER_ROUND));
    if workers.is_one_thread() {
        for index in indexes {
            writer.write(index, out);
            drain(out);
        }
        return;
    }
    let mut deliver = |texts: &[String]| {
        for text in texts {
            out.push_str(text);
            drain(out);
        }
    };
    // The helpers start on each round while this thread delivers the one before.
    let mut texts = Vec::new();
    for round in rounds(&indexes, |index| writer.input_length(index)) {
        texts = workers.map_batches_during(|| deliver(&texts), round, |batch| writer.text(batch));
    }
    deliver(&texts);
}

/// Splits `indexes` into rounds, each ending with the document that reaches one of the limits.
fn rounds(indexes: &[usize], length_of: impl Fn(usize) -> usize) -> Vec<&[usize]> {
    let mut rounds = Vec::new();
    let (mut start, mut bytes) = (0, 0);
    for (position, &index) in indexes.iter().enumerate() {
        let end = position + 1;
        bytes += length_of(index);
        if bytes >= BYTES_PER_ROUND || end - start == DOCUMENTS_PER_ROUND || end == indexes.len() {
            rounds.push(&indexes[start..end]);
            (start, bytes) = (end, 0);
        }
    }
    rounds
}

/// Writes any of the documents of a stream, without needing the text of the others.
struct DocumentWriter<'a> {
    docs: Vec<&'a OutputDocument<'a>>,
    newline: &'static str,
}

impl DocumentWriter<'_> {
    /// The length of a document in the input, or 0 if it is new.
    fn input_length(&self, index: usize) -> usize {
        let input = self.docs[index].input_document();
        input.map_or(0, |input| input.range().len())
    }

    fn text(&self, indexes: &[usize]) -> String {
        let old_length: usize = indexes.iter().map(|&index| self.input_length(index)).sum();
        let mut text = String::with_capacity(old_length + old_length / 4);
        for &index in indexes {
            self.write(index, &mut text);
        }
        text
    }

    /// Appends a document, and whatever must come between it and the next.
    fn write(&self, index: usize, out: &mut String) {
        let doc = self.docs[index];
        if doc.is_json || matches!(doc.container, Container::None) {
            out.push_str(&write::yaml(doc.root.value()).replace('\n', self.newline));
        } else if doc.is_sliced && document_with_markers(doc).is_none() {
            out.push_str(&trimmed_text(doc));
        } else if index > 0 && doc.input_document().is_some_and(Document::has_header) {
            // The document has comments above its `---`. After another document, keeping that
            // marker would turn the comments into a document of their own.
            let mut source_text = String::new();
            doc.write_source_text(&mut source_text);
            write::without_markers(&source_text, out);
        } else {
            doc.write_source_text(out);
        }
        if let Some(next) = self.docs.get(index + 1)
            && !follows_in_input(next, doc)
        {
            if !out.ends_with(['\n', '\r']) {
                out.push_str(self.newline);
            }
            if let Some(separator) = separator(doc, next) {
                out.extend([separator, self.newline]);
            }
        }
    }
}

/// The line ending of the input that `doc` came from, or `\n` if it has none.
fn newline_of(doc: &OutputDocument<'_>) -> &'static str {
    match doc.input_document() {
        Some(input) => input.source.newline,
        None => doc
            .root
            .value()
            .position()
            .map_or("\n", |position| position.source.newline),
    }
}

/// The input document, if `doc` is written with its original `---` and directives such as `%YAML`.
fn document_with_markers<'a>(doc: &'a OutputDocument<'_>) -> Option<&'a Document> {
    let input = doc.input_document()?;
    (!doc.is_json && (!doc.is_sliced || input.has_directives())).then_some(input)
}

/// Whether `doc` directly followed `previous` in the input, so that their source text already
/// includes the separator.
fn follows_in_input(doc: &OutputDocument<'_>, previous: &OutputDocument<'_>) -> bool {
    match (document_with_markers(doc), previous.input_document()) {
        (Some(this), Some(that)) => this.follows(that) && !previous.is_sliced,
        _ => false,
    }
}

/// The marker line to write between two documents, if any. Directives must follow a `...`, and a
/// sliced resource joins the comments above it without a marker.
fn separator(previous: &OutputDocument<'_>, doc: &OutputDocument<'_>) -> Option<&'static str> {
    let is_below_its_comments = doc.is_sliced && previous.is_sliced && previous.is_blank();
    match document_with_markers(doc) {
        Some(input) if input.has_directives() => Some("..."),
        Some(input) if input.starts_with_marker() => None,
        _ if is_below_its_comments => None,
        _ => Some("---"),
    }
}

/// The text of a sliced document: without markers or surrounding blank lines, and ending in one
/// line break. Empty if nothing else is left.
fn trimmed_text(doc: &OutputDocument<'_>) -> String {
    let mut source_text = String::new();
    doc.write_source_text(&mut source_text);
    let mut unmarked = String::new();
    write::without_markers(&source_text, &mut unmarked);

    let body = without_leading_blanks(&unmarked);
    let trimmed = body.trim_end_matches([' ', '\t', '\r', '\n']);
    if trimmed.is_empty() {
        return String::new();
    }
    let newline = newline_of(doc);
    let text = [trimmed, newline].concat();
    // Trailing white space may be part of a block scalar (`|` or `>`), and must then stay.
    let may_lose_content = text != body && !doc.is_blank() && body.contains(['|', '>']);
    if !may_lose_content || parses_to_same_value(&text, doc) {
        text
    } else if body.ends_with(['\n', '\r']) {
        body.to_owned()
    } else {
        [body, newline].concat()
    }
}

/// Strips leading blank lines. Indentation before the first key is kept, because the following keys
/// line up with it.
fn without_leading_blanks(text: &str) -> &str {
    let content = text.trim_start();
    if content.starts_with(['#', '{']) {
        return content;
    }
    let blanks = &text[..text.len() - content.len()];
    &text[blanks.rfind('\n').map_or(0, |at| at + 1)..]
}

fn parses_to_same_value(text: &str, doc: &OutputDocument<'_>) -> bool {
    let documents = krm_yaml::parse(&SourceText::new("", text.to_owned())).unwrap_or_default();
    documents
        .first()
        .is_some_and(|input| input.root() == doc.root.value())
}

#[cfg(test)]
mod tests {
    use krm_yaml::parse;

    use super::*;

    #[test]
    fn a_round_ends_at_either_limit_and_no_document_is_left_out() {
        let indexes: Vec<_> = (0..DOCUMENTS_PER_ROUND + 2).collect();
        let small = rounds(&indexes, |_| 1);
        assert_eq!(small.len(), 2);
        assert_eq!(small.concat(), indexes);

        let large = rounds(&indexes[..5], |_| BYTES_PER_ROUND / 2);
        assert_eq!(large, [&[0, 1][..], &[2, 3], &[4]]);
    }

    #[test]
    fn a_sliced_document_is_trimmed_only_where_its_value_stays_the_same() {
        for (text, expected) in [
            ("---\n\na: 1\n\n\n", "a: 1\n"),
            ("a: 1", "a: 1\n"),
            ("a: 1\r\n\r\n", "a: 1\r\n"),
            ("\n  a: 1\n  b: 2\n", "  a: 1\n  b: 2\n"),
            ("\n  # note\na: 1\n", "# note\na: 1\n"),
            ("a: |\n  text\n\n", "a: |\n  text\n"),
            ("a: |+\n  text\n\n", "a: |+\n  text\n\n"),
        ] {
            let input = parse(&SourceText::new("", text.to_owned()))
                .unwrap()
                .remove(0);
            let doc = OutputDocument {
                root: std::borrow::Cow::Owned(input.root().to_node()),
                container: &Container::Document(input),
                is_sliced: true,
                is_json: false,
            };
            assert_eq!(trimmed_text(&doc), expected, "{text:?}");
        }
    }
}
