//! Escapes control characters before text from the input is printed.
//!
//! A resource name or value could otherwise move the terminal's cursor, or use a line break to
//! forge a line of our output. A line break is printed as `\n`, and the escape character as
//! `\u{1b}`.

/// True for control characters other than tab, and for Unicode's line separators and bidirectional
/// overrides.
fn is_unsafe(character: char) -> bool {
    let breaks_or_reorders_lines =
        matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    (character.is_control() && character != '\t') || breaks_or_reorders_lines
}

/// Returns `text` as one line, with unsafe characters escaped. Escaping twice is the same as once.
pub fn escape(text: &str) -> String {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return text.to_owned();
    }
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unsafe(character) {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}
