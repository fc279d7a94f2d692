//! Recognises common mistakes in input files, and explains them better than a parser can.
//!
//! Examples are an unrendered Helm template, a merge-conflict marker, tab indentation and a `//`
//! comment in JSON. [`explain`] improves the error after parsing has failed. [`json_comment`] and
//! [`mistake_in_valid_yaml`] catch mistakes that parse, but not as the author meant.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::Arc;

use crate::scalar::is_json_literal;
use crate::source::{SourceText, SyntaxError};
use crate::text::line_start;
use crate::tree::{NodeStyle, Span};

const TEMPLATE: &str = "this looks like an unrendered `{{ }}` template; \
    render it first, as with `helm template`";
const HELM_OUTPUT: &str = "this looks like Helm's messages, not a manifest; \
    use `helm template`, or `helm get manifest`";
const CONFLICT: &str = "this is a merge-conflict marker; resolve the conflict first";
const NO_BREAK_INDENT: &str =
    "this line is indented with no-break spaces, as copied text can be; use plain spaces";
const NO_BREAK_COLON: &str =
    "this key's colon is followed by a no-break space, as in copied text; use a plain space";
const JSON_COMMENT: &str = "JSON has no `//` or `/* */` comments; remove this one";
const NUL_BYTE: &str = "this line holds a NUL byte, \
    as UTF-32 and UTF-16 without a byte order mark do; save the file as UTF-8";
const CODE_FENCE: &str = "this is a Markdown code fence; remove the line";
const TAB_INDENT: &str = "this line is indented with a tab; YAML allows only spaces";
const UNQUOTED_EXPRESSION: &str = "inside `{ }` or `[ ]`, a value with `${{ }}` needs quotes";

/// What to do about the parser's most common errors, by a part of its message.
const ADVICE_BY_PARSER_MESSAGE: [(&str, &str); 5] = [
    (
        "unknown anchor",
        "define it with `&` earlier in this document, or quote a value that starts with `*`",
    ),
    (
        "mapping values are not allowed",
        "check this line's indentation, and quote a value that contains `: `",
    ),
    (
        "did not find expected key",
        "check that this line is indented like the other keys of its map",
    ),
    (
        "simple key expected",
        "add the `:` after this key, or indent the line if it continues a value",
    ),
    ("unexpected character", "quote a value that starts with it"),
];

/// The beginnings of the status lines that Helm prints along with manifests.
const HELM_LINES: [&str; 6] = [
    "NOTES:",
    "LAST DEPLOYED:",
    "Pulled: ",
    "WARNING: ",
    "Saving ",
    "Hang tight ",
];

fn starts_javascript_comment(text: &str) -> bool {
    text.starts_with("//") || text.starts_with("/*")
}

/// Whether a text starts as JSON does, with any JavaScript comments before it.
fn looks_like_json(text: &str) -> bool {
    let text = text.trim_start();
    let after_brackets = text.trim_start_matches(['[', '{', ' ', '\t', '\r', '\n']);
    let has_brackets = after_brackets.len() < text.len();
    (has_brackets && after_brackets.starts_with('"')) || starts_javascript_comment(after_brackets)
}

/// The offset of the first JavaScript comment in a text that is otherwise JSON.
fn comment_in_json(text: &str) -> Option<usize> {
    if !looks_like_json(text) {
        return None;
    }
    let mut is_in_string = false;
    let mut bytes = text.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\\' if is_in_string => {
                bytes.next();
            }
            b'"' => is_in_string = !is_in_string,
            // A `#` comment or a single quote means that this is YAML, where slashes are text.
            b'#' | b'\'' if !is_in_string => return None,
            b'/' if !is_in_string => {
                let is_comment =
                    starts_javascript_comment(&text[at..]) && !ends_in_plain_scalar(&text[..at]);
                return is_comment.then_some(at);
            }
            _ => {}
        }
    }
    None
}

/// Whether `text` ends in an unquoted word that is not valid JSON. A slash after it is then part of
/// a YAML string, as in `[pods/*]` or `[http://host]`.
fn ends_in_plain_scalar(text: &str) -> bool {
    let word = text
        .rsplit([' ', '\t', '\r', '\n', '[', ']', '{', '}', ',', '"'])
        .next();
    let word = word.unwrap_or_default().trim_start_matches(':');
    !word.is_empty() && !is_json_literal(word)
}

/// Whether `line` starts with a key whose colon is followed by a no-break space (U+00A0).
fn has_no_break_colon(line: &str) -> bool {
    let key = line.trim_start_matches("- ");
    let rest = key.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "-_./".contains(c));
    rest.len() < key.len() && rest.starts_with(":\u{a0}")
}

/// Replaces a parser's error with its likely cause, if a line of the document shows a known
/// mistake.
pub fn explain(error: SyntaxError, document: Range<usize>) -> SyntaxError {
    let source = &error.position.source;
    let text = &source.text[..document.end];
    if let Some(mistake) = json_comment(source, document.clone()) {
        return mistake;
    }
    let failed_line = line_start(text, error.position.offset.min(text.len())).max(document.start);
    let mut at = document.start;
    for line in text[document.start..].split_inclusive('\n') {
        if let Some(cause) = cause_in_line(line, at.cmp(&failed_line)) {
            return SyntaxError::new(source, at, format!("invalid YAML: {cause}"));
        }
        at += line.len();
    }
    let mut known = ADVICE_BY_PARSER_MESSAGE.iter();
    match known.find(|(fragment, _)| error.message.contains(fragment)) {
        Some((_, advice)) => SyntaxError {
            message: format!("{}; {advice}", error.message),
            ..error
        },
        None => error,
    }
}

/// The hint for a known mistake in `line`. `order` says whether the line is before, at or after the
/// one where the parser failed.
fn cause_in_line(line: &str, order: Ordering) -> Option<&'static str> {
    let content = line.trim_start();
    let indentation = &line[..line.len() - content.len()];
    let is_failed_line = order.is_eq();
    let was_read = order.is_le();
    if line.contains('\0') {
        Some(NUL_BYTE)
    } else if line.starts_with("<<<<<<< ") || line.starts_with(">>>>>>> ") {
        Some(CONFLICT)
    } else if HELM_LINES.iter().any(|start| line.starts_with(start)) {
        Some(HELM_OUTPUT)
    } else if line.starts_with("```") {
        Some(CODE_FENCE)
    } else if is_failed_line && indentation.contains('\t') {
        Some(TAB_INDENT)
    } else if was_read && indentation.contains('\u{a0}') {
        Some(NO_BREAK_INDENT)
    } else if was_read && has_no_break_colon(content) {
        Some(NO_BREAK_COLON)
    } else if is_failed_line && line.contains("${{") {
        Some(UNQUOTED_EXPRESSION)
    } else if line.starts_with("{{") || (is_failed_line && line.contains("{{")) {
        Some(TEMPLATE)
    } else {
        None
    }
}

/// An error for a `//` or `/* */` comment in a JSON document. YAML would silently read the comment
/// as part of the key or value next to it.
pub fn json_comment(source: &Arc<SourceText>, document: Range<usize>) -> Option<SyntaxError> {
    let at = comment_in_json(&source.text[document.clone()])?;
    Some(SyntaxError::new(source, document.start + at, JSON_COMMENT))
}

/// An error for a mistake that is valid YAML and would be silently misread: a conflict marker, a
/// `{{ }}` template, or a no-break space used as white space.
pub fn mistake_in_valid_yaml(source: &Arc<SourceText>, spans: &[Span]) -> Option<SyntaxError> {
    let text = &source.text;
    let root = &spans[0];
    match root.style {
        NodeStyle::Plain if text[root.range()].starts_with("<<<<<<< ") => {
            Some(SyntaxError::new(source, root.start as usize, CONFLICT))
        }
        NodeStyle::BlockMap => spans.iter().find_map(|span| {
            let message = mistake_in_node(text, span)?;
            Some(SyntaxError::new(source, span.start as usize, message))
        }),
        _ => None,
    }
}

fn mistake_in_node(text: &str, span: &Span) -> Option<&'static str> {
    let start = span.start as usize;
    let starts_line = || {
        text[line_start(text, start)..start]
            .trim_start_matches([' ', '-'])
            .is_empty()
    };
    match span.style {
        // `name: {{ .Values.name }}` reads as a map whose key is a map.
        NodeStyle::FlowMap if text[start..].starts_with("{{") => Some(TEMPLATE),
        NodeStyle::Plain if text[span.range()].starts_with('\u{a0}') && starts_line() => {
            Some(NO_BREAK_INDENT)
        }
        NodeStyle::Plain if has_no_break_colon(&text[span.range()]) && starts_line() => {
            Some(NO_BREAK_COLON)
        }
        _ => None,
    }
}
