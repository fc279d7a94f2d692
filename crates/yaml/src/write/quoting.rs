//! Decides whether a new string needs quotes, and escapes it if so.
//!
//! The output may be read by any YAML 1.1 or 1.2 parser, so a string is left unquoted only if all
//! of them read it as the same string. `nginx:1` and `500m` need no quotes; `on`, `1.10`, `12:30`
//! and `2001-01-01` do.

use std::fmt::Write;

use crate::scalar::{Scalar, resolve, starts_like_number};

/// Where a scalar is written. Inside `{ }` or `[ ]` (flow), commas and brackets need quotes too.
#[derive(Clone, Copy, PartialEq)]
pub enum ScalarContext {
    Block,
    Flow,
}

/// Whether `text` is a number out of range, a date or a base-60 number. Kubernetes reads these as
/// strings, but some other parsers do not.
fn is_non_string_to_other_parsers(text: &str) -> bool {
    let unsigned = text.trim_start_matches(['+', '-']);
    let is_float =
        has_only_digits_and(unsigned, b"._eE+-") && text.replace('_', "").parse::<f64>().is_ok();
    is_float || is_date(text) || has_radix_prefix(unsigned) || has_digit_groups(unsigned)
}

/// Matches a date such as `2001-01-01`, with or without a time.
fn is_date(text: &str) -> bool {
    let date = text.split(['T', 't', ' ']).next().unwrap_or(text);
    date.find('-') == Some(4) && date.matches('-').count() == 2 && has_only_digits_and(date, b"-")
}

/// Matches a hexadecimal, octal or binary number of any length, such as `0xFFFFFFFFFFFFFFFFFF`.
fn has_radix_prefix(unsigned: &str) -> bool {
    let digits = ["0x", "0o", "0b"]
        .iter()
        .find_map(|prefix| unsigned.strip_prefix(prefix));
    digits.is_some_and(|digits| has_only_digits_and(digits, b"abcdefABCDEF_"))
}

/// Matches digits separated by `:` or `_`, such as `12:30` or `1_000.5`.
fn has_digit_groups(unsigned: &str) -> bool {
    unsigned.contains([':', '_'])
        && has_only_digits_and(unsigned, b":_.")
        && unsigned.matches('.').count() < 2
}

fn has_only_digits_and(text: &str, others: &[u8]) -> bool {
    text.bytes()
        .all(|byte| byte.is_ascii_digit() || others.contains(&byte))
}

/// Whether a character can be written without an escape. U+0085, U+2028 and U+2029 cannot, because
/// YAML 1.1 parsers treat them as line breaks.
pub fn is_printable(character: char) -> bool {
    !character.is_control()
        && !matches!(
            character,
            '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        )
}

/// Whether `text` can be written as a `|` or `>` scalar, which has no escapes.
pub fn fits_block_scalar(text: &str) -> bool {
    text.chars()
        .all(|character| matches!(character, '\n' | '\t') || is_printable(character))
}

/// Whether `text` can be written without quotes and still be read as the same string.
pub fn can_be_plain(text: &str, context: ScalarContext) -> bool {
    if is_like_a_name(text) {
        return matches!(resolve(text), Scalar::String(_));
    }
    let has_safe_start = match text.as_bytes() {
        [] | [b'-'] | [b'-', b' ', ..] => false,
        [first, ..] => !b"?:,[]{}#&*!|>'\"%@` ".contains(first),
    };
    has_safe_start
        && !text.ends_with([' ', ':'])
        && !matches!(text, "<<" | "=")
        && !text.starts_with("---")
        && !text.starts_with("...")
        && !text.starts_with('\u{a0}')
        && !text
            .as_bytes()
            .array_windows()
            .any(|pair| matches!(pair, b": " | b" #"))
        && !(context == ScalarContext::Flow && has_flow_indicator(text))
        && text.chars().all(is_printable)
        && matches!(resolve(text), Scalar::String(_))
        && !(starts_like_number(text) && is_non_string_to_other_parsers(text))
}

/// Whether `text` looks like a name or an image, as most new strings do. It then has no character
/// that needs quotes, and is not a number.
fn is_like_a_name(text: &str) -> bool {
    let is_in_name =
        |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'/' | b':' | b'_');
    text.starts_with(|first: char| first.is_ascii_alphabetic())
        && !text.ends_with(':')
        && text.bytes().all(is_in_name)
}

fn has_flow_indicator(text: &str) -> bool {
    text.contains([',', '[', ']', '{', '}', '?']) || text.ends_with(" -")
}

/// Writes a string in double quotes, with only the escapes that JSON shares with YAML.
pub fn double_quote(text: &str, out: &mut String) {
    out.push('"');
    for character in text.chars() {
        match character {
            '"' => out.push_str("\\\""),
            '\\' => out.push_str("\\\\"),
            '\n' => out.push_str("\\n"),
            '\t' => out.push_str("\\t"),
            '\r' => out.push_str("\\r"),
            _ if is_printable(character) => out.push(character),
            _ => {
                let _ = write!(out, "\\u{:04x}", u32::from(character));
            }
        }
    }
    out.push('"');
}
