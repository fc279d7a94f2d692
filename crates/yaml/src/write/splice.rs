//! Changes words inside a multi-line or escaped string, keeping its line breaks and spacing.
//!
//! `replace.rs` tries this before it generates a string afresh, so that changing one name in a long
//! `>` block changes one line of the file. The edit is a guess: the candidate text is parsed again,
//! and is used only if it yields exactly the new string.

use std::ops::Range;

use super::quoting::fits_block_scalar;
use crate::read::parse;
use crate::source::SourceText;
use crate::text::{BlockScalar, line_end};
use crate::tree::{NodeId, NodeStyle, Tree, flag};
use crate::value::Value;

/// The source text of scalar `id`, edited so that it parses as `new`, or `None` if no such edit is
/// found. `parent_column` is the column of the block collection that contains the scalar.
pub fn edit(tree: &Tree, id: NodeId, new: Value<'_>, parent_column: usize) -> Option<String> {
    let span = tree.span(id);
    if !span.has(flag::DECODED) || span.has(flag::TAGGED) {
        return None;
    }
    let new = new.as_str()?;
    // Kubernetes treats a tab at the start of a block scalar as indentation, unless the header has
    // an indentation indicator such as `|2`.
    if span.style.is_block_scalar() && new.trim_start_matches('\n').starts_with('\t') {
        return None;
    }
    let value = tree.text(id);
    let source = &tree.source.text[span.range()];
    let words = locate_words(value, source, span.style)?;
    let old = OldScalar {
        value,
        source,
        style: span.style,
        words,
        parent_column,
        newline: tree.source.newline,
    };

    if let Some(candidate) = old.with_words_replaced(new)
        && old.reads_as(&candidate, new)
    {
        return Some(candidate);
    }
    if !fits_block_scalar(new) {
        return None;
    }
    old.with_middle_replaced(new)
        .filter(|candidate| old.reads_as(candidate, new))
}

/// The scalar that is being edited.
struct OldScalar<'a> {
    /// The string that it parses to.
    value: &'a str,
    /// Its source text, with any quotes or header.
    source: &'a str,
    style: NodeStyle,
    words: Vec<Word>,
    parent_column: usize,
    newline: &'a str,
}

/// A run of letters, digits, `-` and `_`, which looks the same in the value and in the source text.
struct Word {
    start: Offset,
    end: Offset,
}

/// One point in a scalar, as a byte offset in its value and in its source text.
#[derive(Clone, Copy)]
struct Offset {
    in_value: usize,
    in_source: usize,
}

impl OldScalar<'_> {
    /// Replaces the words one for one, if `new` has the same number of them. For the string
    /// `one new`, the text `one\n  old` becomes `one\n  new`.
    fn with_words_replaced(&self, new: &str) -> Option<String> {
        let new_words = words(new);
        if new_words.len() != self.words.len() {
            return None;
        }
        let mut text = String::with_capacity(self.source.len());
        let mut copied = 0;
        for (old_word, new_word) in self.words.iter().zip(new_words) {
            text.push_str(&self.source[copied..old_word.start.in_source]);
            text.push_str(&new[new_word]);
            copied = old_word.end.in_source;
        }
        text.push_str(&self.source[copied..]);
        Some(text)
    }

    /// Keeps the words that both strings start and end with, and replaces the text between them.
    /// For the string `one x/y`, the text `one\n  old` becomes `one\n  x/y`.
    fn with_middle_replaced(&self, new: &str) -> Option<String> {
        let old = self.value;
        let same_head = common_length(old.bytes(), new.bytes());
        let same_tail = common_length(old.bytes().rev(), new.bytes().rev())
            .min(old.len().min(new.len()) - same_head);
        let mut word_edges = self.words.iter().flat_map(|word| [word.start, word.end]);
        let start = word_edges
            .clone()
            .take_while(|edge| edge.in_value <= same_head)
            .last()?;
        let tail_start = word_edges.find(|edge| edge.in_value >= old.len() - same_tail);
        let end = tail_start.unwrap_or_else(|| self.content_end());
        let middle = new.get(start.in_value..(new.len() + end.in_value).checked_sub(old.len())?)?;

        let mut text = self.source[..start.in_source].to_owned();
        if self.style == NodeStyle::Literal {
            let indent = BlockScalar::at(self.source, 0, Some(self.parent_column)).indent;
            self.push_lines(middle, indent, &mut text);
            // The first kept word after the change starts a line, so it needs indenting.
            if tail_start.is_some() && middle.ends_with('\n') {
                text.push_str(&" ".repeat(indent));
            }
        } else {
            text.push_str(middle);
        }
        text.push_str(&self.source[end.in_source..]);
        Some(text)
    }

    /// The end of the content, before any closing quote or final line break.
    fn content_end(&self) -> Offset {
        if self.style.is_quoted() {
            return Offset {
                in_value: self.value.len(),
                in_source: self.source.len() - 1,
            };
        }
        let content = self.value.strip_suffix('\n').unwrap_or(self.value);
        Offset {
            in_value: content.len(),
            in_source: self.source.len(),
        }
    }

    /// Appends text to a literal scalar, indenting each further line that has content.
    fn push_lines(&self, text: &str, indent: usize, out: &mut String) {
        let mut lines = text.split('\n');
        out.push_str(lines.next().unwrap_or_default());
        for line in lines {
            out.push_str(self.newline);
            if !line.is_empty() {
                out.extend([&" ".repeat(indent), line]);
            }
        }
    }

    /// Whether `candidate` parses to exactly `new`, tested in the small document `k: <candidate>`.
    fn reads_as(&self, candidate: &str, new: &str) -> bool {
        const VALUE: NodeId = 2;
        let text = format!(
            "{}k: {candidate}{}",
            " ".repeat(self.parent_column),
            self.newline
        );
        let Ok(documents) = parse(&SourceText::new("", text)) else {
            return false;
        };
        let [document] = documents.as_slice() else {
            return false;
        };
        let Some(tree) = &document.tree else {
            return false;
        };
        // The scalar must span the whole candidate, so that a blank line after it stays outside.
        tree.spans.len() == 3
            && tree.span(VALUE).range().len() == candidate.len()
            && document.root().get("k").as_str() == Some(new)
    }
}

/// Finds each word of a scalar's value in its source text. `None` if one is not there, as when it
/// is written with escapes.
fn locate_words(value: &str, source: &str, style: NodeStyle) -> Option<Vec<Word>> {
    let mut cursor = if style.is_block_scalar() {
        line_end(source, 0)
    } else {
        0
    };
    let mut located = Vec::new();
    for word in words(value) {
        let start = cursor + source[cursor..].find(&value[word.clone()])?;
        cursor = start + word.len();
        located.push(Word {
            start: Offset {
                in_value: word.start,
                in_source: start,
            },
            end: Offset {
                in_value: word.end,
                in_source: cursor,
            },
        });
    }
    Some(located)
}

fn common_length(left: impl Iterator<Item = u8>, right: impl Iterator<Item = u8>) -> usize {
    left.zip(right)
        .take_while(|(left, right)| left == right)
        .count()
}

fn words(text: &str) -> Vec<Range<usize>> {
    let pieces = text
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_')
        .filter(|word| !word.is_empty());
    let start_of = |word: &str| word.as_ptr().addr() - text.as_ptr().addr();
    pieces
        .map(|word| start_of(word)..start_of(word) + word.len())
        .collect()
}
