//! Masks the values of Secrets in the text of a file or of a string. Every line stays a line, so
//! that a diff of the real texts can be printed with the lines of the masked ones.

use std::ops::Range;

use krm_kube::names;
use krm_kube::secrets::{self, EmbeddedText, SecretPlace, SecretScope};
use krm_yaml::{Document, SourceText, Value};
use similar::{ChangeTag, DiffableStr};

use super::lines::line_diff;
use crate::diagnostic::{MASK, ValueMask};

/// The ranges of a text that must not be shown. They may overlap.
type Hidden = Vec<Range<usize>>;

/// A file's text without its Secrets' values, and without the copies that `mask` finds elsewhere.
pub fn of_file(text: &str, mask: &ValueMask) -> String {
    // The parser counts offsets from after the byte order mark.
    let (mark, text) = text.split_at(text.len() - text.trim_start_matches('\u{feff}').len());
    let mut hidden = Hidden::new();
    match krm_yaml::parse(&SourceText::new("", text.to_owned())) {
        Ok(documents) => {
            for document in &documents {
                hide_secrets(
                    document,
                    SecretScope::of_document(document.root()),
                    &mut hidden,
                );
                hide_copies(document, mask, &mut hidden);
            }
        }
        Err(_) if may_hold_secret(text) => hidden.push(0..text.len()),
        Err(_) => hidden = mask.find(text),
    }
    [mark, &with_mask(text, hidden)].concat()
}

/// The text of a string without the values of the Secrets in it. None if no part can be shown.
pub fn of_string(embedded: &EmbeddedText<'_>) -> Option<String> {
    let documents = embedded.documents.as_ref()?;
    let text = &documents.first()?.source.text;
    if embedded.string.raw_text() != text {
        return None;
    }
    let mut hidden = Hidden::new();
    for document in documents {
        hide_secrets(document, embedded.holder(document), &mut hidden);
    }
    Some(with_mask(text, hidden))
}

/// Two different values look the same behind the mask. This marks the lines of `masked_new` whose
/// real text has changed, so that a comparison of the masked texts still finds them.
pub fn marking_changes(old: &str, new: &str, masked_new: &str) -> String {
    let mut lines = masked_new.tokenize_lines().into_iter();
    let mut marked = String::new();
    for change in line_diff(old, new).iter_all_changes() {
        match change.tag() {
            ChangeTag::Delete => {}
            ChangeTag::Equal => marked.extend(lines.next()),
            ChangeTag::Insert => {
                marked.extend(lines.next().map(|line| line.replace(MASK, "(masked, new)")));
            }
        }
    }
    marked
}

fn hide_secrets(document: &Document, holder: SecretScope<'_>, hidden: &mut Hidden) {
    let text = &document.source.text;
    // A repeated key hides one of its values from the search for Secrets.
    let is_repeated = |key: &krm_yaml::AmbiguousKey| key.is_repeated;
    if may_hold_secret(document.text()) && document.ambiguous_keys().iter().any(is_repeated) {
        return hidden.push(document.range());
    }
    for place in holder.places() {
        match place {
            SecretPlace::Secret(secret) => hide_secret(secret, text, hidden),
            SecretPlace::String(embedded) => hide_in_string(&embedded, text, hidden),
        }
    }
    for literal in secrets::generator_literals(document.root()) {
        hide_literal(literal, text, hidden);
    }
}

fn may_hold_secret(text: &str) -> bool {
    secrets::looks_like_secret_manifest(text) || secrets::looks_like_secret_generator(text)
}

/// Hides the value of a generator's `KEY=VALUE`. The key stays, unless it is in quotes or a block.
fn hide_literal(literal: Value<'_>, text: &str, hidden: &mut Hidden) {
    let Some(range) = content_range(literal, text) else {
        return;
    };
    let shown = match text[range.clone()].split_once('=') {
        Some((key, value)) if names::is_data_key(key) && !matches!(value, "" | "=") => {
            key.len() + 1
        }
        _ => 0,
    };
    hidden.push(range.start + shown..range.end);
}

/// Hides the secret fields, and also the comments, which often spell out a value that is in base64.
fn hide_secret(secret: Value<'_>, text: &str, hidden: &mut Hidden) {
    secret.walk_scalars(|trail, scalar| {
        if !scalar.is_unset() && !secrets::is_public(&trail.path()) {
            hidden.extend(content_range(scalar, text));
        }
    });
    let Some(whole) = secret.written_range() else {
        return;
    };
    let whole = whole.start..end_of_comments(text, whole.end);
    let mut tokens = Vec::new();
    secret.walk(|_, value| {
        tokens.extend(value.pairs().filter_map(|(key, _)| key.written_range()));
        if !value.is_collection() {
            tokens.extend(value.written_range().map(|range| {
                // The header of a block, such as `|-`, may have a comment after it.
                let content = content_range(value, text).filter(|_| is_block(value));
                content.unwrap_or(range)
            }));
        }
        true
    });
    for gap in gaps(whole, tokens) {
        let mut start = gap.start;
        for line in text[gap].split_inclusive(['\n', '\r']) {
            hidden.extend(line.find('#').map(|at| start + at + 1..start + line.len()));
            start += line.len();
        }
    }
}

/// The end of the comments and blank lines that follow an offset.
fn end_of_comments(text: &str, offset: usize) -> usize {
    let is_comment = |line: &&str| line.trim().is_empty() || line.trim_start().starts_with('#');
    if !text[offset..].trim_start().starts_with('#') {
        return offset;
    }
    let comments = text[offset..].split_inclusive('\n').take_while(is_comment);
    offset + comments.map(str::len).sum::<usize>()
}

/// In a `|` block only the secret parts of the lines are hidden, and in any other string all.
fn hide_in_string(embedded: &EmbeddedText<'_>, text: &str, hidden: &mut Hidden) {
    let Some(content) = content_range(embedded.string, text) else {
        return;
    };
    let is_literal = embedded
        .string
        .written_text()
        .is_some_and(|written| written.starts_with('|'));
    let Some(masked) = of_string(embedded).filter(|_| is_literal) else {
        return hidden.push(content);
    };
    let mut lines = embedded.text.lines().zip(masked.lines());
    let mut start = content.start;
    for written in text[content].split_inclusive('\n') {
        let end = start + written.trim_end_matches(['\r', '\n']).len();
        match lines.next() {
            Some((real, masked)) if real == masked => {}
            Some((real, masked)) if text[start..end].ends_with(real) => {
                let public = real.floor_char_boundary(masked.find(MASK).unwrap_or(0));
                hidden.push(end - real.len() + public..end);
            }
            _ => hidden.push(start..end),
        }
        start += written.len();
    }
}

/// Hides values of Secrets that stand in other fields or in comments. Keys are not searched: a
/// Secret may hold a kubeconfig, with lines such as `apiVersion: v1` that every manifest has.
fn hide_copies(document: &Document, mask: &ValueMask, hidden: &mut Hidden) {
    let text = &document.source.text;
    let mut keys = Vec::new();
    document.root().walk(|_, value| {
        for (key, _) in value.pairs() {
            keys.extend(key.written_range());
            if mask.key(key.raw_text()) == MASK {
                hidden.extend(key.written_range());
            }
        }
        // Escapes and folded lines can disguise a copy in the text of a string.
        let real = value.raw_text();
        if let Some(written) = value.written_text()
            && !written.starts_with('|')
            && !written.contains(real)
            && !mask.find(real).is_empty()
        {
            hidden.extend(value.written_range());
        }
        true
    });
    for gap in gaps(document.range(), keys) {
        let found = mask.find(&text[gap.clone()]).into_iter();
        hidden.extend(found.map(|range| gap.start + range.start..gap.start + range.end));
    }
}

fn is_block(scalar: Value<'_>) -> bool {
    let written = scalar.written_text();
    written.is_some_and(|written| written.starts_with(['|', '>']))
}

/// The text of a scalar, without the header line if it is a block.
fn content_range(scalar: Value<'_>, text: &str) -> Option<Range<usize>> {
    let range = scalar.written_range()?;
    match text[range.clone()].find('\n') {
        Some(end_of_header) if is_block(scalar) => Some(range.start + end_of_header + 1..range.end),
        _ => Some(range),
    }
}

/// The parts of `whole` that none of the `tokens` covers.
fn gaps(whole: Range<usize>, mut tokens: Vec<Range<usize>>) -> Vec<Range<usize>> {
    tokens.retain(|token| whole.start <= token.start && token.end <= whole.end);
    tokens.sort_by_key(|token| token.start);
    tokens.push(whole.end..whole.end);
    let mut gaps = Vec::new();
    let mut done = whole.start;
    for token in tokens {
        if token.start > done {
            gaps.push(done..token.start);
        }
        done = done.max(token.end);
    }
    gaps
}

/// Puts one mask on each line of each hidden range. Indentation and line breaks stay.
fn with_mask(text: &str, hidden: Hidden) -> String {
    let mut masked = String::with_capacity(text.len());
    let mut done = 0;
    let mut shown_parts = gaps(0..text.len(), hidden);
    shown_parts.push(text.len()..text.len());
    for shown in shown_parts {
        for line in text[done..shown.start].split_inclusive(['\n', '\r']) {
            let content = line.trim_ascii();
            if content.is_empty() {
                masked += line;
            } else {
                masked += &line.replacen(content, MASK, 1);
            }
        }
        done = shown.end;
        masked += &text[shown];
    }
    masked
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostic::Sink;

    fn masked(text: &str) -> String {
        let sink = Sink::default();
        sink.hide(|known| known.add_value("hunter2\napiVersion: v1"));
        of_file(text, &sink.value_mask())
    }

    #[test]
    fn values_and_comments_of_a_secret_are_masked_line_for_line() {
        assert_eq!(
            masked(
                "# head\r\nkind: Secret\r\ndata:\r\n  a: Yg== # b\r\n  c: | # d\r\n    e\r\n    f\r\n  # g: h\r\n"
            ),
            "# head\r\nkind: Secret\r\ndata:\r\n  a: (masked) # (masked)\r\n  c: | # (masked)\r\n    \
            (masked)\r\n    (masked)\r\n  # (masked)\r\n"
        );
    }

    #[test]
    fn an_alias_in_a_secret_masks_its_anchor() {
        assert_eq!(
            masked("pin: &pin 12\nseed: {kind: Secret, stringData: {pin: *pin}}\n"),
            "pin: &pin (masked)\nseed: {kind: Secret, stringData: {pin: *pin}}\n"
        );
    }

    #[test]
    fn a_block_keeps_the_public_lines_of_the_manifest_in_it() {
        assert_eq!(
            masked("seed: |\n  kind: Secret\n  stringData:\n    pin: 12\nsize: 12\n"),
            "seed: |\n  kind: Secret\n  stringData:\n    pin: (masked)\nsize: 12\n"
        );
    }

    #[test]
    fn a_copy_is_masked_also_behind_an_escape() {
        assert_eq!(
            masked("apiVersion: v1\na: db://hunter2@db\nb: \"hunt\\x65r2\"\n"),
            "apiVersion: v1\na: db://(masked)@db\nb: (masked)\n"
        );
    }

    #[test]
    fn a_secret_that_cannot_be_read_for_certain_is_masked_whole() {
        for text in [
            "kind: Secret\ndata:\n  a: [pin\n",
            "secretGenerator:\n- literals: [a=pin\n",
            "kind: Secret\ndata:\n  a: pin\ndata: {}\n",
        ] {
            assert!(!masked(text).contains("pin"), "{text}");
        }
    }
}
