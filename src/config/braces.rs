//! The syntax of `${{ … }}` in a config's strings: where an expression ends, and how to escape text
//! that only looks like one.

use krm_yaml::{Node, Value};

pub(super) const OPEN: &str = "${{";
pub(super) const CLOSE: &str = "}}";

/// Splits the text after a `${{` into the expression and what follows its `}}`. A `}}` inside a CEL
/// string or map literal does not end the expression.
pub(super) fn split_at_close(text: &str) -> Option<(&str, &str)> {
    let mut depth = 0_usize;
    let mut open_quote = None;
    let mut is_escaped = false;
    for (at, character) in text.char_indices() {
        match (open_quote, character) {
            (Some(quote), _) if character == quote && !is_escaped => open_quote = None,
            (Some(_), _) => {}
            (None, '\'' | '"') => open_quote = Some(character),
            (None, '{') => depth += 1,
            (None, '}') if depth == 0 && text[at..].starts_with(CLOSE) => {
                return Some((&text[..at], &text[at + CLOSE.len()..]));
            }
            (None, '}') => depth = depth.saturating_sub(1),
            (None, _) => {}
        }
        is_escaped = character == '\\' && !is_escaped;
    }
    // With a quote or a brace left open, CEL's parser has the better message.
    text.split_once(CLOSE)
}

/// Splits a template at each `/` that is outside its expressions.
pub(super) fn path_segments(template: &str) -> Vec<&str> {
    let mut segments = Vec::new();
    let mut start = 0;
    let mut end_of_expression = 0;
    for (at, character) in template.char_indices() {
        if at < end_of_expression {
            continue;
        }
        if character == '/' {
            segments.push(&template[start..at]);
            start = at + 1;
        } else if let Some((_, after)) = template[at..].strip_prefix(OPEN).and_then(split_at_close)
        {
            end_of_expression = template.len() - after.len();
        }
    }
    segments.push(&template[start..]);
    segments
}

/// The expression inside `text`, if `text` is one `${{ … }}` and nothing else.
pub(super) fn whole_expression(text: &str) -> Option<&str> {
    let (expression, after) = split_at_close(text.strip_prefix(OPEN)?)?;
    after.is_empty().then_some(expression)
}

/// Whether this value is the result of a string that was one whole `${{ … }}`.
pub fn is_parameter(value: Value<'_>) -> bool {
    value.replaced_text().and_then(whole_expression).is_some()
}

fn is_number_or_boolean(text: &str) -> bool {
    text.parse::<f64>().is_ok_and(f64::is_finite) || text.parse::<bool>().is_ok()
}

/// Escapes each `${{`, so that substitution gives the original text back.
pub fn escape_text(text: &str) -> String {
    text.replace(OPEN, "$${{")
}

/// Applies [`escape_text`] to every string and key of a value.
pub fn escape_parameters(value: Value<'_>) -> Node {
    match value.as_str() {
        Some(text) if text.contains(OPEN) => Node::respelled(value, escape_text(text)),
        // A parameter takes the type of its field, and a string in a config does not.
        Some(text) if is_parameter(value) && is_number_or_boolean(text) => {
            Node::string(format!("{OPEN} '{text}' {CLOSE}"))
        }
        _ if value.is_seq() => Node::seq(value.items().map(escape_parameters)),
        _ if value.is_map() => Node::map(
            value
                .entries()
                .map(|(key, child)| (escape_text(key), escape_parameters(child))),
        ),
        _ => value.to_node(),
    }
}
