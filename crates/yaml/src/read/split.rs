//! Splits an input into documents without parsing it, so that they can be parsed in parallel.
//!
//! A document starts at a `---` line, and ends after a `...` line. An input with neither marker may
//! be a stream of JSON objects, such as `{"a": 1}{"a": 2}`, where each object is a document.

use std::ops::Range;

use crate::text::{byte, is_marker, line_end, next_line, skip_trivia};

/// The byte range of each document; together they cover the whole text. A text search is enough,
/// because YAML forbids a marker line inside any content, even a quoted string.
pub fn split(text: &str) -> Vec<Range<usize>> {
    let mut cuts: Vec<usize> = markers(text, "---").collect();
    cuts.extend(markers(text, "...").map(|at| next_line(text, at)));
    if cuts.is_empty() {
        cuts = json_boundaries(text);
    }
    cuts.push(text.len());
    cuts.sort_unstable();

    let mut ranges = Vec::with_capacity(cuts.len());
    let mut start = 0;
    for cut in cuts {
        // Directives belong to the document whose `---` follows them.
        if cut > start && (cut == text.len() || !is_only_directives(&text[start..cut])) {
            ranges.push(start..cut);
            start = cut;
        }
    }
    ranges
}

/// The offsets of the lines that start with the document marker `marker`.
fn markers(text: &str, marker: &'static str) -> impl Iterator<Item = usize> {
    memchr::memmem::find_iter(text.as_bytes(), marker)
        .filter(move |&at| is_marker(text, at, marker))
}

/// Whether `text` has directives such as `%YAML 1.1`, and otherwise only comments and white space.
fn is_only_directives(text: &str) -> bool {
    let first = skip_trivia(text, 0);
    let mut at = first;
    while byte(text, at) == b'%' {
        at = skip_trivia(text, line_end(text, at));
    }
    at > first && at == text.len()
}

/// If the text is a stream of JSON objects, the offset of each object after the first.
fn json_boundaries(text: &str) -> Vec<usize> {
    let mut cuts = Vec::new();
    if !starts_json_object(text) {
        return cuts;
    }
    let mut depth = 0usize;
    let mut is_in_string = false;
    let mut bytes = text.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'"' => is_in_string = !is_in_string,
            b'\\' if is_in_string => {
                bytes.next();
            }
            _ if is_in_string => {}
            // A `#` comment or a single quote means that this is YAML, where a bracket may be text.
            b'#' | b'\'' => return Vec::new(),
            b'{' | b'[' => depth += 1,
            b'}' | b']' => {
                depth = depth.saturating_sub(1);
                if depth == 0 {
                    let rest = text[at + 1..].trim_start();
                    if !starts_json_object(rest) {
                        break;
                    }
                    cuts.push(text.len() - rest.len());
                }
            }
            _ => {}
        }
    }
    cuts
}

fn starts_json_object(text: &str) -> bool {
    text.trim_start()
        .strip_prefix('{')
        .is_some_and(|rest| rest.trim_start().starts_with(['"', '}']))
}
