//! Changing words inside a scalar that has several lines or escapes, so that its folding and
//! spacing stay.
//!
//! A candidate is parsed again and used only if it reads as the new string.

use std::ops::Range;

use super::quoting::fits_block_scalar;
use crate::read::parse;
use crate::source::SourceText;
use crate::text::{BlockScalar, line_end};
use crate::tree::{NodeId, NodeStyle, Tree, flag};
use crate::value::Value;

/// New text for scalar `id`, which stands in a block collection at column `parent_column`.
pub fn edit(tree: &Tree, id: NodeId, new: Value<'_>, parent_column: usize) -> Option<String> {
    let span = tree.span(id);
    if !span.has(flag::DECODED) || span.has(flag::TAGGED) {
        return None;
    }
    let new = new.as_str()?;
    // Kubernetes takes a tab at the start of a block scalar for indentation, unless the header
    // gives the indentation.
    if span.form.is_block_scalar() && new.trim_start_matches('\n').starts_with('\t') {
        return None;
    }
    let value = tree.text(id);
    let written = &tree.source.text[span.range()];
    let words = locate_words(value, written, span.form)?;
    let old = OldScalar {
        value,
        written,
        form: span.form,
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

struct OldScalar<'a> {
    value: &'a str,
    /// Its text, with any quotes or header.
    written: &'a str,
    form: NodeStyle,
    words: Vec<Word>,
    parent_column: usize,
    newline: &'a str,
}

struct Word {
    start: Offset,
    end: Offset,
}

/// One point of a scalar, both in its value and in its text.
#[derive(Clone, Copy)]
struct Offset {
    in_value: usize,
    in_written: usize,
}

impl OldScalar<'_> {
    /// Puts each new word where an old one stood, if there are as many: `one\n  old` becomes
    /// `one\n  new` for the string `one new`.
    fn with_words_replaced(&self, new: &str) -> Option<String> {
        let new_words = words(new);
        if new_words.len() != self.words.len() {
            return None;
        }
        let mut text = String::with_capacity(self.written.len());
        let mut copied = 0;
        for (old_word, new_word) in self.words.iter().zip(new_words) {
            text.push_str(&self.written[copied..old_word.start.in_written]);
            text.push_str(&new[new_word]);
            copied = old_word.end.in_written;
        }
        text.push_str(&self.written[copied..]);
        Some(text)
    }

    /// Keeps the words that both strings start and end with, and replaces what is between:
    /// `one\n  old` becomes `one\n  x/y` for the string `one x/y`.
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

        let mut text = self.written[..start.in_written].to_owned();
        if self.form == NodeStyle::Literal {
            let indent = BlockScalar::at(self.written, 0, Some(self.parent_column)).indent;
            self.push_lines(middle, indent, &mut text);
            // The word that follows starts a line.
            if tail_start.is_some() && middle.ends_with('\n') {
                text.push_str(&" ".repeat(indent));
            }
        } else {
            text.push_str(middle);
        }
        text.push_str(&self.written[end.in_written..]);
        Some(text)
    }

    fn content_end(&self) -> Offset {
        if self.form.is_quoted() {
            return Offset {
                in_value: self.value.len(),
                in_written: self.written.len() - 1,
            };
        }
        let content = self.value.strip_suffix('\n').unwrap_or(self.value);
        Offset {
            in_value: content.len(),
            in_written: self.written.len(),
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
        // A blank line that follows must stay outside, so the scalar has to end with the candidate.
        tree.spans.len() == 3
            && tree.span(VALUE).range().len() == candidate.len()
            && document.root().get("k").as_str() == Some(new)
    }
}

/// Finds each word of a scalar's value in its text.
fn locate_words(value: &str, written: &str, form: NodeStyle) -> Option<Vec<Word>> {
    let mut cursor = if form.is_block_scalar() {
        line_end(written, 0)
    } else {
        0
    };
    let mut located = Vec::new();
    for word in words(value) {
        let start = cursor + written[cursor..].find(&value[word.clone()])?;
        cursor = start + word.len();
        located.push(Word {
            start: Offset {
                in_value: word.start,
                in_written: start,
            },
            end: Offset {
                in_value: word.end,
                in_written: cursor,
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
