//! What becomes of a `>` block on its way through kustomize.
//!
//! It writes each resource once and reads that again. Its writer decides by a block's first line,
//! and not by the next one, whether a line break must be doubled.

use std::collections::HashMap;

use krm_yaml::Value;

/// The texts that patches have brought into a resource, by what a `>` block makes of them. A var or
/// a generator's merge gives a string another style, and so undoes that.
#[derive(Clone, Default)]
pub struct PatchedTexts(HashMap<String, String>);

impl PatchedTexts {
    pub fn note(&mut self, typed: &str) {
        if let Some(changed) = typed
            .contains('\n')
            .then(|| after_round_trip(typed))
            .flatten()
        {
            self.0.insert(changed, typed.to_owned());
        }
    }

    pub fn as_typed(&self, value: Value<'_>) -> Option<&str> {
        self.0.get(value.raw_text()).map(String::as_str)
    }
}

/// None if the text survives.
pub fn after_round_trip(text: &str) -> Option<String> {
    if !text.trim_end_matches('\n').contains('\n') && !text.ends_with("\n\n") {
        return None;
    }
    let is_unprintable = |character: char| {
        (character.is_control() && !matches!(character, '\n' | '\t')) || character.len_utf8() == 4
    };
    // Such a text is written in quotes.
    if text.ends_with(' ') || text.contains(" \n") || text.contains(is_unprintable) {
        return None;
    }
    let is_indented = |line: &str| line.starts_with([' ', '\t']);
    let doubles = !is_indented(text.trim_start_matches('\n'));
    let mut new = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((line, after)) = rest.split_once('\n') {
        let next = after.trim_start_matches('\n');
        let mut breaks = 1 + after.len() - next.len();
        let is_flush = !line.is_empty() && !is_indented(line);
        let is_folded_again = !next.is_empty() && !is_indented(next);
        let is_clipped = next.is_empty() && breaks == 1;
        match (is_flush, doubles) {
            (true, true) if !is_folded_again && !is_clipped => breaks += 1,
            (true, false) if is_folded_again => breaks -= 1,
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
    fn only_indented_lines_and_kept_ends_change_a_block() {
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
