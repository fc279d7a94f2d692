//! Finds comments in source text, so that the writer can keep them when it moves or removes
//! entries.
//!
//! The tree does not store comments. They are found in the text between scalars, since a `#` inside
//! a scalar, as in `'a # b'`, does not start one.

use std::ops::Range;

use crate::text::{byte, column, is_blank, line_end, line_start, previous_line_end, spaces_at};
use crate::tree::Tree;

/// Unicode line breaks. Kubernetes' YAML parser ends a line, and so a comment, at these too.
const OTHER_LINE_BREAKS: [char; 3] = ['\u{85}', '\u{2028}', '\u{2029}'];

/// The byte range of each comment that starts in `range`. `range` must not start inside a scalar or
/// a comment.
pub fn within(tree: &Tree, range: Range<usize>) -> Vec<Range<usize>> {
    let text = &tree.source.text;
    let first = tree
        .spans
        .partition_point(|span| (span.start as usize) < range.start);
    let scalars = tree.spans[first..]
        .iter()
        .take_while(|span| (span.start as usize) < range.end)
        .filter(|span| !span.style.is_collection());

    let mut comments = Vec::new();
    let mut at = range.start;
    for scalar in scalars {
        find_between_scalars(text, at..scalar.start as usize, &mut comments);
        if scalar.style.is_block_scalar() {
            let header = scalar.start as usize;
            find_between_scalars(text, header..line_end(text, header), &mut comments);
        }
        at = scalar.end as usize;
    }
    find_between_scalars(text, at..range.end, &mut comments);
    comments
}

fn find_between_scalars(text: &str, gap: Range<usize>, comments: &mut Vec<Range<usize>>) {
    let mut at = gap.start;
    while let Some(hash) = text.get(at..gap.end).and_then(|rest| rest.find('#')) {
        let start = at + hash;
        at = start + 1;
        if start == 0 || is_blank(text.as_bytes()[start - 1]) {
            at = line_end(text, start);
            let length = text[start..at]
                .find(OTHER_LINE_BREAKS)
                .unwrap_or(at - start);
            comments.push(start..start + length);
        }
    }
}

/// The comment in `piece`, with the blanks before it, or `""` if there is none. `piece` is part of
/// one line, and must not contain a scalar.
pub fn in_line(piece: &str) -> &str {
    let piece = piece.split(OTHER_LINE_BREAKS).next().unwrap_or(piece);
    for (hash, _) in piece.match_indices('#') {
        let blanks_start = piece[..hash].trim_end_matches([' ', '\t']).len();
        if blanks_start < hash {
            return &piece[blanks_start..];
        }
    }
    ""
}

/// Whether there is only white space before `at` on its line.
pub fn starts_line(text: &str, at: usize) -> bool {
    text[line_start(text, at)..at].bytes().all(is_blank)
}

/// The start of the run of comment lines directly above `at` and in the same column. Returns `at`
/// if there are none.
pub fn lines_above(text: &str, at: usize) -> usize {
    let indent = column(text, at);
    let mut first = at;
    while line_start(text, first) > 0 {
        let line = line_start(text, previous_line_end(text, first));
        if spaces_at(text, line) != indent || byte(text, line + indent) != b'#' {
            break;
        }
        first = line + indent;
    }
    first
}
