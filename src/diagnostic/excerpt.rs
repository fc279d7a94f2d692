//! Shows the source line of an error with a caret under the column, for output to a terminal.
//!
//! The input may not even parse, so its Secret values may be unknown to the mask. No excerpt is
//! therefore shown from a document that looks as if it could be a Secret.

use krm_yaml::Position;
use unicode_width::UnicodeWidthStr;

/// How much of a long line is kept on each side of the point of interest.
const CONTEXT_WIDTH: usize = 60;

/// Returns the numbered source line and a caret line below it. `None` if the line's document could
/// hold a Secret's content.
pub fn excerpt(position: &Position) -> Option<String> {
    if may_be_secret(document_around(position)?) {
        return None;
    }
    let skipped = position.column().saturating_sub(CONTEXT_WIDTH + 1);
    let shown = position
        .line_text()
        .chars()
        .skip(skipped)
        .take(2 * CONTEXT_WIDTH);
    let line: String = shown
        .map(|character| {
            if character.is_control() {
                ' '
            } else {
                character
            }
        })
        .collect();
    let number = position.line().to_string();
    let margin = " ".repeat(number.len());
    // On a terminal, a character such as `日` takes two columns, and a combining accent none.
    let before_caret: String = line
        .chars()
        .take(position.column().saturating_sub(skipped + 1))
        .collect();
    let caret_column = before_caret.width() + 1;
    Some(format!(
        "  {number} | {line}\n  {margin} | {:>caret_column$}",
        "^"
    ))
}

/// Shortens a line to the part near the byte `offset`, with `…` where it was cut.
pub fn around(line: &str, offset: usize) -> String {
    let offset = offset.min(line.len());
    let start = line.floor_char_boundary(offset.saturating_sub(CONTEXT_WIDTH));
    let end = line.floor_char_boundary(offset + CONTEXT_WIDTH);
    let before = if start > 0 { "…" } else { "" };
    let after = if end < line.len() { "…" } else { "" };
    [before, line[start..end].trim(), after].concat()
}

/// The text between the `---` markers on either side of `position`, found without parsing.
fn document_around(position: &Position) -> Option<&str> {
    let text = &position.source.text;
    let (before, after) = text.split_at_checked(position.offset)?;
    let start = before.rfind("\n---").unwrap_or(0);
    let end = before.len() + after.find("\n---").unwrap_or(after.len());
    Some(&text[start..end])
}

/// Guesses from its words whether a document holds secret values. A broken document may have lost
/// its `kind`, so `data` counts too, unless the document mentions `ConfigMap`.
fn may_be_secret(document: &str) -> bool {
    let words = || {
        document.split(|character: char| {
            !character.is_ascii_alphanumeric() && !"-_".contains(character)
        })
    };
    let has_word = |wanted: &str| words().any(|word| word == wanted);
    ["Secret", "secret", "stringData", "literals"]
        .into_iter()
        .any(has_word)
        || (has_word("data") && !has_word("ConfigMap"))
}

#[cfg(test)]
mod tests {
    use krm_yaml::SourceText;

    use super::*;

    fn excerpt_at(text: &str, word: &str) -> Option<String> {
        excerpt(&Position {
            source: SourceText::new("input", text.into()),
            offset: text.find(word).unwrap(),
        })
    }

    #[test]
    fn an_excerpt_points_at_the_column_and_never_shows_a_secret() {
        let text = "kind: Pod\nspec: [oops\n---\ndata:\n  key: hunter2\nkind: Secret\n";
        assert_eq!(
            excerpt_at(text, "oops").unwrap(),
            "  2 | spec: [oops\n    |        ^"
        );
        assert_eq!(excerpt_at(text, "hunter2"), None);
    }

    #[test]
    fn the_caret_allows_for_wide_and_combining_characters() {
        assert_eq!(
            excerpt_at("日本: [oops", "oops").unwrap(),
            "  1 | 日本: [oops\n    |        ^"
        );
        assert_eq!(
            excerpt_at("e\u{301}: [oops", "oops").unwrap(),
            "  1 | e\u{301}: [oops\n    |     ^"
        );
    }
}
