//! An old and a new value as a few lines, cut to the part that differs.

use std::time::Duration;

use krm_yaml::{Node, Value, write};
use similar::{ChangeTag, TextDiff};

use crate::diagnostic::counted;

const MOST_LINES: usize = 24;
/// How many bytes stay on each side of the part of a long line that differs.
const CONTEXT: usize = 30;
const LONGEST_LINE: usize = 160;

pub struct Line {
    pub tag: ChangeTag,
    /// Not yet escaped.
    pub text: String,
}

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
        // Only quotes show what is at the end of a string.
        _ if value.raw_text().contains('\n') => format!("{value:?}\n"),
        _ => write::yaml(value),
    });
    let mut lines = of_texts(&old, &new);
    // Two values of a Secret look the same.
    if lines.is_empty() && old == new {
        lines.push(note(new.trim_end().to_owned()));
    }
    if lines.len() > MOST_LINES {
        let left_out = lines.split_off(MOST_LINES - 1).len();
        lines.push(note(format!("… {} more", counted(left_out, "line"))));
    }
    lines
}

fn note(text: String) -> Line {
    Line {
        tag: ChangeTag::Equal,
        text,
    }
}

/// After two seconds it settles for a diff that is not the shortest.
pub fn line_diff<'a>(old: &'a str, new: &'a str) -> TextDiff<'a, 'a, str> {
    TextDiff::configure()
        .timeout(Duration::from_secs(2))
        .diff_lines(old, new)
}

fn of_texts(old: &str, new: &str) -> Vec<Line> {
    let diff = line_diff(old, new);
    let mut lines = Vec::new();
    for hunk in diff.grouped_ops(1) {
        if !lines.is_empty() {
            lines.push(note("…".to_owned()));
        }
        for operation in hunk {
            let changes: Vec<_> = diff.iter_changes(&operation).collect();
            let removed = operation.old_range().len();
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

/// `other` is the line that it replaces or is replaced by, or empty.
fn shortened(line: &str, other: &str) -> String {
    let Some(line) = line.strip_suffix('\n') else {
        let remark = if other.strip_suffix('\n') == Some(line) {
            " (no line break)"
        } else {
            ""
        };
        return cut(line, other) + remark;
    };
    cut(line, other.strip_suffix('\n').unwrap_or(other))
}

fn cut(line: &str, other: &str) -> String {
    if line.len().max(other.len()) <= LONGEST_LINE {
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

fn without_middle(text: &str) -> String {
    if text.len() <= LONGEST_LINE {
        return text.to_owned();
    }
    let head = text.floor_char_boundary(LONGEST_LINE / 2);
    let tail = text.ceil_char_boundary(text.len() - LONGEST_LINE / 2);
    let left_out = counted(tail - head, "byte");
    format!("{}…({left_out})…{}", &text[..head], &text[tail..])
}
