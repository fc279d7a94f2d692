//! Generates the text of JSONPath queries, with keys quoted and escaped where necessary.
//!
//! Hints use this to suggest a path that the user can paste into a config, and `derive` uses it for
//! the paths in the overlay that it generates.

use crate::{Path, Segment, Value};

/// The JSONPath of one field: `$.data['app.conf']`.
pub fn of_field(path: &Path) -> String {
    let mut text = "$".to_owned();
    for segment in path.iter() {
        text += &match segment {
            Segment::Index(index) => format!("[{index}]"),
            Segment::Key(key) if is_word(key) => format!(".{key}"),
            Segment::Key(key) => format!("[{}]", quoted(key)),
        };
    }
    text
}

/// The JSONPath of every field with this key, at any depth: `$..image`.
pub fn of_key_anywhere(key: &str) -> String {
    if is_word(key) {
        format!("$..{key}")
    } else {
        format!("$..[{}]", quoted(key))
    }
}

/// A scalar as a literal for a filter, such as the `'app'` in `[?@.name == 'app']`.
pub fn literal(scalar: Value<'_>) -> String {
    match scalar.as_str() {
        Some(text) => quoted(text),
        None => format!("{scalar:?}"),
    }
}

/// Whether `key` can follow a dot, without brackets and quotes.
fn is_word(key: &str) -> bool {
    let is_letter = |character: char| character.is_ascii_alphabetic() || character == '_';
    key.starts_with(is_letter)
        && key
            .chars()
            .all(|character| is_letter(character) || character.is_ascii_digit())
}

fn quoted(text: &str) -> String {
    let mut quoted = "'".to_owned();
    for character in text.chars() {
        match character {
            '\'' | '\\' => quoted.extend(['\\', character]),
            _ if character.is_control() => quoted += &format!("\\u{:04X}", u32::from(character)),
            _ => quoted.push(character),
        }
    }
    quoted + "'"
}
