//! Masks the values of Secrets in YAML source text: a whole file for `--diff`, or a manifest
//! embedded in a string. For example, `password: aHVudGVyMg==` becomes `password: (masked)`.
//!
//! Masking never adds or removes a line. A diff can therefore be computed from the unmasked texts,
//! and printed with the same lines of the masked ones.

use std::ops::Range;

use krm_kube::names;
use krm_kube::secrets::{self, EmbeddedText, SecretPlace, SecretScope};
use krm_yaml::{Document, SourceText, Value};
use similar::{ChangeTag, DiffableStr};

use super::lines::line_diff;
use crate::diagnostic::{MASK, ValueMask};

/// The byte ranges of a text that must not be shown. They may overlap.
type HiddenRanges = Vec<Range<usize>>;

/// Masks the Secrets in a file's text, and any copies of secret values that `mask` finds elsewhere
/// in it. A file that does not parse but may hold a Secret is masked whole.
pub fn of_file(text: &str, mask: &ValueMask) -> String {
    // The parser counts offsets from after the byte order mark.
    let (bom, text) = text.split_at(text.len() - text.trim_start_matches('\u{feff}').len());
    let mut hidden = HiddenRanges::new();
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
    [bom, &with_mask(text, hidden)].concat()
}

/// Masks the Secrets in a string that holds manifests. `None` if the string must be masked whole,
/// because it does not parse or is encoded.
pub fn of_string(embedded: &EmbeddedText<'_>) -> Option<String> {
    let documents = embedded.documents.as_ref()?;
    let text = &documents.first()?.source.text;
    if embedded.string.raw_text() != text {
        return None;
    }
    let mut hidden = HiddenRanges::new();
    for document in documents {
        hide_secrets(document, embedded.holder(document), &mut hidden);
    }
    Some(with_mask(text, hidden))
}

/// Two different values look the same once masked. This writes `(masked, new)` on the lines of
/// `masked_new` that differ between `old` and `new`, so that a diff of the masked texts shows them.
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

/// Hides the Secrets in a document, including nested and embedded ones and the `literals` of secret
/// generators.
fn hide_secrets(document: &Document, scope: SecretScope<'_>, hidden: &mut HiddenRanges) {
    let text = &document.source.text;
    // The search for Secrets sees only one value of a repeated key, so hide the whole document.
    let is_repeated = |key: &krm_yaml::AmbiguousKey| key.is_repeated;
    if may_hold_secret(document.text()) && document.ambiguous_keys().iter().any(is_repeated) {
        return hidden.push(document.range());
    }
    for place in scope.places() {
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

/// Hides the value of a generator's `KEY=VALUE`. The key stays visible, unless the literal is
/// quoted or a block scalar.
fn hide_literal(literal: Value<'_>, text: &str, hidden: &mut HiddenRanges) {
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

/// Hides a Secret's non-public fields, and also its comments, which often give the plain text of a
/// base64 value.
fn hide_secret(secret: Value<'_>, text: &str, hidden: &mut HiddenRanges) {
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

/// The offset after any comments, and blank lines among them, that directly follow `offset`.
fn end_of_comments(text: &str, offset: usize) -> usize {
    let is_comment = |line: &&str| line.trim().is_empty() || line.trim_start().starts_with('#');
    if !text[offset..].trim_start().starts_with('#') {
        return offset;
    }
    let comments = text[offset..].split_inclusive('\n').take_while(is_comment);
    offset + comments.map(str::len).sum::<usize>()
}

/// Hides the Secrets embedded in a string. The lines of a `|` block match those of its value, so
/// only their secret parts are hidden. A string in any other style is hidden whole.
fn hide_in_string(embedded: &EmbeddedText<'_>, text: &str, hidden: &mut HiddenRanges) {
    let Some(content) = content_range(embedded.string, text) else {
        return;
    };
    let is_literal = embedded
        .string
        .written_text()
        .is_some_and(|source| source.starts_with('|'));
    let Some(masked) = of_string(embedded).filter(|_| is_literal) else {
        return hidden.push(content);
    };
    let mut lines = embedded.text.lines().zip(masked.lines());
    let mut start = content.start;
    for source in text[content].split_inclusive('\n') {
        let end = start + source.trim_end_matches(['\r', '\n']).len();
        match lines.next() {
            Some((unmasked, masked)) if unmasked == masked => {}
            Some((unmasked, masked)) if text[start..end].ends_with(unmasked) => {
                let public = unmasked.floor_char_boundary(masked.find(MASK).unwrap_or(0));
                hidden.push(end - unmasked.len() + public..end);
            }
            _ => hidden.push(start..end),
        }
        start += source.len();
    }
}

/// Hides secret values that appear in other fields or in comments. Keys are not searched: a Secret
/// may hold a kubeconfig, with lines such as `apiVersion: v1` that every manifest has.
fn hide_copies(document: &Document, mask: &ValueMask, hidden: &mut HiddenRanges) {
    let text = &document.source.text;
    let mut keys = Vec::new();
    document.root().walk(|_, value| {
        for (key, _) in value.pairs() {
            keys.extend(key.written_range());
            if mask.key(key.raw_text()) == MASK {
                hidden.extend(key.written_range());
            }
        }
        // Escapes and folded lines can disguise a copy in the source text, so check the parsed
        // value too.
        let unmasked = value.raw_text();
        if let Some(source) = value.written_text()
            && !source.starts_with('|')
            && !source.contains(unmasked)
            && !mask.find(unmasked).is_empty()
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
    let source = scalar.written_text();
    source.is_some_and(|source| source.starts_with(['|', '>']))
}

/// The range of a scalar's source text, without the header line if it is a block scalar.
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
    let mut copied_up_to = whole.start;
    for token in tokens {
        if token.start > copied_up_to {
            gaps.push(copied_up_to..token.start);
        }
        copied_up_to = copied_up_to.max(token.end);
    }
    gaps
}

/// Replaces each line of each hidden range with one mask. Indentation and line breaks stay.
fn with_mask(text: &str, hidden: HiddenRanges) -> String {
    let mut masked = String::with_capacity(text.len());
    let mut copied_up_to = 0;
    let mut shown_parts = gaps(0..text.len(), hidden);
    shown_parts.push(text.len()..text.len());
    for shown in shown_parts {
        for line in text[copied_up_to..shown.start].split_inclusive(['\n', '\r']) {
            let content = line.trim_ascii();
            if content.is_empty() {
                masked += line;
            } else {
                masked += &line.replacen(content, MASK, 1);
            }
        }
        copied_up_to = shown.end;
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
