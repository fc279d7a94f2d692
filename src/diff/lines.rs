//! Shows the old and new value of one changed field as a few `-` and `+` lines, for `formats.rs`.
//!
//! A value can be a whole config file or one very long line, so only the part that differs is kept,
//! with a little context and `…` where text is left out.

use std::time::Duration;

use krm_yaml::{Node, Value, write};
use similar::{ChangeTag, TextDiff};

use crate::diagnostic::counted;

const MAX_LINES: usize = 24;
/// How many bytes stay on each side of the part of a long line that differs.
const CONTEXT: usize = 30;
const MAX_LINE_BYTES: usize = 160;

/// A removed, added or context line.
pub struct Line {
    pub tag: ChangeTag,
    /// The line without its line break. Control characters are not yet escaped.
    pub text: String,
}

/// The lines that show a change. `None` stands for a missing field. Multi-line strings are compared
/// as text, and other values as YAML.
pub fn of_values(old: Option<&Node>, new: Option<&Node>) -> Vec<Line> {
    let [old, new] = [old, new].map(|value| value.map_or(Value::MISSING, Node::value));
    let is_text = |value: Value<'_>| value.as_str().is_some() || !value.exists();
    let has_lines = |value: Value<'_>| {
        value
            .as_str()
            .is_some_and(|text| text.trim_end().contains('\n'))
    };
    let as_text = is_text(old) && is_text(new) && (has_lines(old) || has_lines(new));
    let [old, new] = [old, new].map(|value| match value {
        _ if !value.exists() => String::new(),
        _ if as_text => value.raw_text().to_owned(),
        _ if value.is_collection() => write::yaml(value),
        // A trailing line break is visible only in quotes.
        _ if value.raw_text().contains('\n') => format!("{value:?}\n"),
        _ => write::yaml(value),
    });
    let mut lines = of_texts(&old, &new);
    // Two different secret values are equal once masked, so show the mask once.
    if lines.is_empty() && old == new {
        lines.push(remark_line(new.trim_end().to_owned()));
    }
    if lines.len() > MAX_LINES {
        let left_out = lines.split_off(MAX_LINES - 1).len();
        lines.push(remark_line(format!("… {} more", counted(left_out, "line"))));
    }
    lines
}

/// A line with neither `-` nor `+`.
fn remark_line(text: String) -> Line {
    Line {
        tag: ChangeTag::Equal,
        text,
    }
}

/// Compares two texts line by line. After two seconds it settles for a diff that is not the
/// shortest.
pub fn line_diff<'a>(old: &'a str, new: &'a str) -> TextDiff<'a, 'a, str> {
    TextDiff::configure()
        .timeout(Duration::from_secs(2))
        .diff_lines(old, new)
}

/// The changed lines of two texts, with one line of context and `…` between hunks.
fn of_texts(old: &str, new: &str) -> Vec<Line> {
    let diff = line_diff(old, new);
    let mut lines = Vec::new();
    for hunk in diff.grouped_ops(1) {
        if !lines.is_empty() {
            lines.push(remark_line("…".to_owned()));
        }
        for operation in hunk {
            let changes: Vec<_> = diff.iter_changes(&operation).collect();
            let removed = operation.old_range().len();
            // If as many lines are added as removed, each is shortened against its counterpart.
            let is_line_for_line = changes.len() == 2 * removed;
            for (index, change) in changes.iter().enumerate() {
                let other = if is_line_for_line {
                    changes[(index + removed) % changes.len()].value()
                } else {
                    ""
                };
                lines.push(Line {
                    tag: change.tag(),
                    text: shortened(change.value(), other),
                });
            }
        }
    }
    lines
}

/// Prepares a line for display, and points out if it differs only by a missing line break. `other`
/// is the line that it replaces or is replaced by, or empty.
fn shortened(line: &str, other: &str) -> String {
    let Some(line) = line.strip_suffix('\n') else {
        let remark = if other.strip_suffix('\n') == Some(line) {
            " (no line break)"
        } else {
            ""
        };
        return cut_to_difference(line, other) + remark;
    };
    cut_to_difference(line, other.strip_suffix('\n').unwrap_or(other))
}

/// If either line is too long, cuts `line` to the part that differs from `other`, with some
/// context.
fn cut_to_difference(line: &str, other: &str) -> String {
    if line.len().max(other.len()) <= MAX_LINE_BYTES {
        return line.to_owned();
    }
    let same_start = line
        .bytes()
        .zip(other.bytes())
        .take_while(|(a, b)| a == b)
        .count();
    let from_end = line.bytes().rev().zip(other.bytes().rev());
    let same_end = from_end.take_while(|(a, b)| a == b).count();
    let start = line.floor_char_boundary(same_start.saturating_sub(CONTEXT));
    let end = (line.len() - same_end).max(same_start) + CONTEXT;
    let end = line.floor_char_boundary(end);
    let before = if start > 0 { "…" } else { "" };
    let after = if end < line.len() { "…" } else { "" };
    [before, &without_middle(&line[start..end]), after].concat()
}

/// Replaces the middle of an overlong text with the number of bytes left out.
fn without_middle(text: &str) -> String {
    if text.len() <= MAX_LINE_BYTES {
        return text.to_owned();
    }
    let head = text.floor_char_boundary(MAX_LINE_BYTES / 2);
    let tail = text.ceil_char_boundary(text.len() - MAX_LINE_BYTES / 2);
    let left_out = counted(tail - head, "byte");
    format!("{}…({left_out})…{}", &text[..head], &text[tail..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_line_is_cut_to_the_part_that_differs() {
        let (long, context) = ("x".repeat(200), "x".repeat(CONTEXT));
        let half = "x".repeat(MAX_LINE_BYTES / 2);
        for (line, other, expected) in [
            ("short".to_owned(), "other".to_owned(), "short".to_owned()),
            (
                format!("{long}A{long}"),
                format!("{long}B{long}"),
                format!("…{context}A{context}…"),
            ),
            (
                format!("A{long}"),
                format!("B{long}"),
                format!("A{context}…"),
            ),
            (long.clone(), format!("{long}B"), format!("…{context}")),
            (
                long.clone(),
                String::new(),
                format!("{half}…(40 bytes)…{half}"),
            ),
        ] {
            assert_eq!(cut_to_difference(&line, &other), expected);
        }
    }
}
