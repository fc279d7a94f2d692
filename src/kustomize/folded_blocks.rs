//! Reproduces how kustomize alters the line breaks of folded (`>`) block scalars.
//!
//! kustomize serialises each resource once and parses it again. Its YAML writer decides whether to
//! double a line break by looking at the block's first line instead of the next line, so text with
//! indented lines changes: `"a\n  b\n"` becomes `"a\n\n  b\n"`. `scalars` applies the same change
//! when it reads a resource, so that the output has the same values as kustomize's.

use std::collections::HashMap;

use krm_yaml::Value;

/// Maps the altered form of each multi-line string that a patch added back to its original text.
///
/// A var or a generator's merge writes the string in another style than `>`, so kustomize outputs
/// the original text after all.
#[derive(Clone, Default)]
pub struct PatchedTexts(HashMap<String, String>);

impl PatchedTexts {
    /// Remembers a string from a patch, if a round trip would alter it.
    pub fn remember(&mut self, original: &str) {
        if let Some(changed) = original
            .contains('\n')
            .then(|| after_round_trip(original))
            .flatten()
        {
            self.0.insert(changed, original.to_owned());
        }
    }

    /// The original text of `value`, if it is the altered form of a remembered string.
    pub fn original_text(&self, value: Value<'_>) -> Option<&str> {
        self.0.get(value.raw_text()).map(String::as_str)
    }
}

/// The text of a `>` block after kustomize has written and re-read it. `None` if it is unchanged.
pub fn after_round_trip(text: &str) -> Option<String> {
    if !text.trim_end_matches('\n').contains('\n') && !text.ends_with("\n\n") {
        return None;
    }
    let is_unprintable = |character: char| {
        (character.is_control() && !matches!(character, '\n' | '\t')) || character.len_utf8() == 4
    };
    // kustomize writes such text in quotes, not as a block, so it is not altered.
    if text.ends_with(' ') || text.contains(" \n") || text.contains(is_unprintable) {
        return None;
    }
    let is_indented = |line: &str| line.starts_with([' ', '\t']);
    let doubles_breaks = !is_indented(text.trim_start_matches('\n'));
    let mut new = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((line, after)) = rest.split_once('\n') {
        let next = after.trim_start_matches('\n');
        let mut breaks = 1 + after.len() - next.len();
        let is_unindented = !line.is_empty() && !is_indented(line);
        // A parser drops one line break between two unindented lines.
        let next_is_unindented = !next.is_empty() && !is_indented(next);
        // A single line break at the end of the block is never doubled.
        let is_final_break = next.is_empty() && breaks == 1;
        match (is_unindented, doubles_breaks) {
            (true, true) if !next_is_unindented && !is_final_break => breaks += 1,
            (true, false) if next_is_unindented => breaks -= 1,
            _ => {}
        }
        new += line;
        new += &if breaks == 0 {
            " ".to_owned()
        } else {
            "\n".repeat(breaks)
        };
        rest = next;
    }
    new += rest;
    (new != text).then_some(new)
}

#[cfg(test)]
mod tests {
    use super::after_round_trip;

    #[test]
    fn only_indented_lines_and_trailing_blank_lines_change_a_block() {
        for (text, wanted) in [
            ("a\nb\n", None),
            ("a\n  b\nc\n", Some("a\n\n  b\nc\n")),
            ("a \n  b\n", None),
            ("a\n\n", Some("a\n\n\n")),
            (" a\nb\nc\n\nd", Some(" a\nb c\nd")),
        ] {
            assert_eq!(after_round_trip(text).as_deref(), wanted, "{text:?}");
        }
    }
}
