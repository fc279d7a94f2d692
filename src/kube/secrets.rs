//! Which parts of a Secret are secret.

use super::object::Object;
use super::{annotations, base64};
use crate::yaml::{Segment, Value};

/// Whether a field of a Secret says nothing of its content.
pub fn is_public(field: &[Segment]) -> bool {
    match field {
        [first, second, ..] if first.key() == Some("metadata") => {
            matches!(second.key(), Some("name" | "namespace" | "labels"))
        }
        [only] => matches!(
            only.key(),
            Some("type" | "immutable" | "kind" | "apiVersion")
        ),
        _ => false,
    }
}

/// Whether the map is a Secret, and this key of it holds the content.
pub fn is_content(map: Value<'_>, key: &str) -> bool {
    matches!(key, "data" | "stringData") && map.get("kind").as_str() == Some("Secret")
}

/// Whether a field is the content of a Secret inside another resource, as among a template's
/// `objects`.
pub fn is_nested_content(root: Value<'_>, field: &[Segment]) -> bool {
    field.iter().enumerate().any(|(depth, segment)| {
        segment
            .key()
            .is_some_and(|key| is_content(root.at(&field[..depth]), key))
    })
}

/// The keys of a Secret's content.
pub fn keys(secret: Object<'_>) -> impl Iterator<Item = &str> {
    secret
        .root
        .get("data")
        .entries()
        .chain(secret.root.get("stringData").entries())
        .map(|(key, _)| key)
}

/// A Secret's content: plain, in base64, and as it was typed.
pub fn values(secret: Object<'_>) -> Vec<String> {
    let mut values = Vec::new();
    secret.root.get("data").walk_scalars(|_, value| {
        values.extend(base64::decode(value.raw_text()));
        values.extend(spellings(value));
    });
    secret.root.get("stringData").walk_scalars(|_, value| {
        values.push(base64::encode(value.raw_text()));
        values.extend(spellings(value));
    });
    // kubectl keeps a copy of the whole Secret, with values that may since have changed.
    values.extend(spellings(
        annotations::of(secret.root).get(annotations::LAST_APPLIED),
    ));
    values
}

/// A scalar's text, and its lines in the file if they are folded or escaped there.
fn spellings(scalar: Value<'_>) -> Vec<String> {
    let Some(text) = scalar.text() else {
        return Vec::new();
    };
    let written = scalar.written_text().unwrap_or_default();
    let content = match written.split_once('\n') {
        Some((_header, lines)) if written.starts_with(['|', '>']) => lines,
        _ => written.trim_matches(['"', '\'']),
    };
    if content == text {
        vec![text.to_owned()]
    } else {
        vec![text.to_owned(), content.to_owned()]
    }
}
