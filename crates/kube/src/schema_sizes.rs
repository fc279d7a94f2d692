//! Computes the worst-case size of a value from its CRD schema, as the API server does.
//!
//! The API server rejects a CRD whose CEL rules could be too expensive, and these sizes feed our
//! copy of that cost estimate. A value without `maxItems`, `maxProperties` or `maxLength` is
//! assumed to be as large as fits in a request.

use krm_yaml::Value;

use super::crd_schema::{INT_OR_STRING, is_on};

/// The size of the largest request that the API server accepts.
pub const MAX_REQUEST_BYTES: u64 = 3 << 20;

/// The room left in a request inside one pair of quotes or brackets.
const MAX_CONTENT_BYTES: u64 = MAX_REQUEST_BYTES - 2;

fn limit(schema: Value<'_>, keyword: &str) -> Option<u64> {
    let limit = schema.get(keyword).as_number()?.as_i64()?;
    Some(limit.try_into().unwrap_or(0))
}

/// The declared limit on the items of a list or the entries of a map.
pub fn declared_max_children(schema: Value<'_>) -> Option<u64> {
    match schema.get("type").raw_text() {
        "array" => limit(schema, "maxItems"),
        _ => limit(schema, "maxProperties"),
    }
}

/// The maximum number of bytes in a string, items in a list, or entries in a map. Zero for other
/// types.
pub fn max_size(schema: Value<'_>) -> u64 {
    /// The JSON overhead of a map entry: a key in quotes, a colon and a comma.
    const ENTRY_BYTES: u64 = 6;
    let values = schema.get("additionalProperties");
    match schema.get("type").raw_text() {
        "string" => max_string_bytes(schema),
        _ if is_on(schema, INT_OR_STRING) => max_string_bytes(schema),
        "array" => declared_max_children(schema)
            .unwrap_or_else(|| MAX_CONTENT_BYTES / (min_json_bytes(schema.get("items")) + 1)),
        "object" if values.is_map() => declared_max_children(schema)
            .unwrap_or_else(|| MAX_CONTENT_BYTES / (min_json_bytes(values) + ENTRY_BYTES)),
        _ => 0,
    }
}

fn max_string_bytes(schema: Value<'_>) -> u64 {
    const BYTES_PER_CHARACTER: u64 = 4;
    let choices = schema.get("enum").items();
    let longest_choice = choices.map(|choice| choice.raw_text().len() as u64).max();
    match (schema.get("format").raw_text(), limit(schema, "maxLength")) {
        ("duration" | "date-time", _) => 32,
        ("date", _) => 12,
        ("byte", Some(length)) => length,
        (_, Some(length)) => length.saturating_mul(BYTES_PER_CHARACTER),
        (_, None) => longest_choice.unwrap_or(MAX_CONTENT_BYTES),
    }
}

/// How many values of this schema fit in a request.
pub fn max_occurrences(schema: Value<'_>) -> u64 {
    MAX_REQUEST_BYTES / (min_json_bytes(schema) + 1)
}

/// The length of the shortest JSON value of this schema. An object must hold its required
/// properties, except for those that have a default.
fn min_json_bytes(schema: Value<'_>) -> u64 {
    /// The quotes around a name, a colon and a comma.
    const PROPERTY_BYTES: u64 = 4;
    match (
        schema.get("type").raw_text(),
        schema.get("format").raw_text(),
    ) {
        _ if is_on(schema, INT_OR_STRING) => 1,
        ("integer" | "number", _) => 1,
        ("boolean", _) => 4,
        ("string", "duration") => 3,
        ("string", "date") => 12,
        ("string", "date-time") => 21,
        ("object", _) => {
            let mut required: Vec<_> = schema
                .get("required")
                .items()
                .map(Value::raw_text)
                .collect();
            required.sort_unstable();
            required.dedup();
            let mut bytes = 2;
            for name in required {
                let property = schema.get("properties").get(name);
                if property.get("default").is_unset() {
                    bytes += name.len() as u64 + PROPERTY_BYTES + min_json_bytes(property);
                }
            }
            bytes
        }
        _ => 2,
    }
}
