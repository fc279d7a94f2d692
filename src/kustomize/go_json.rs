//! Writes JSON as Go does: with sorted keys, and with the characters of HTML escaped. kustomize
//! hashes such text for a generator's suffix, and writes it for a replacement inside a JSON string.

use krm_yaml::{Value, ValueKind};
use serde_json::Value as Json;

pub fn compact(value: Value<'_>) -> String {
    escaped(&sorted(value).to_string())
}

/// With an indent of two spaces.
pub fn indented(value: Value<'_>) -> String {
    escaped(&format!("{:#}", sorted(value)))
}

fn sorted(value: Value<'_>) -> Json {
    match (value.kind(), value.as_number()) {
        (ValueKind::Map, _) => {
            let mut entries: Vec<_> = value.entries().collect();
            entries.sort_by_key(|&(key, _)| key);
            entries
                .into_iter()
                .map(|(key, child)| (key, sorted(child)))
                .collect()
        }
        (ValueKind::Seq, _) => value.items().map(sorted).collect(),
        (ValueKind::String, _) => value.raw_text().into(),
        (ValueKind::Bool, _) => (value.as_bool() == Some(true)).into(),
        (_, Some(_))
            if let Ok(whole) = value.raw_text().parse::<u64>()
                && whole > i64::MAX.unsigned_abs() =>
        {
            whole.into()
        }
        (_, Some(number)) => number
            .as_i64()
            .map_or_else(|| number.as_f64().into(), Json::from),
        _ => Json::Null,
    }
}

/// These characters can only be inside strings, so the whole text can be searched.
fn escaped(json: &str) -> String {
    let mut text = String::with_capacity(json.len());
    for character in json.chars() {
        match character {
            '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => {
                text += &format!("\\u{:04x}", u32::from(character));
            }
            _ => text.push(character),
        }
    }
    text
}
