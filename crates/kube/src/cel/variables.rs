//! Converts YAML values to CEL values, for variables such as `self` or `params`.
//!
//! For a CRD's rules, the OpenAPI schema guides the conversion, as on the API server. For example,
//! `timeout: 5m` becomes a duration if its schema says `format: duration`.

use krm_yaml::{Number, Value, ValueKind};

use super::field_names;
use super::reads::Reads;
use super::value::{Arena, CelMap, CelValue, UnorderedList};
use crate::crd_schema::{LIST_KEYS, LIST_TYPE};
use crate::{base64, time};

/// How an expression sees a field whose value is null.
#[derive(Clone, Copy, PartialEq)]
pub enum Nulls {
    /// The field does not exist, so `has()` is false. This is how Kubernetes treats it.
    Absent,
    /// The field exists, and equals `null`.
    Present,
}

/// Converts values into an arena.
#[derive(Clone, Copy)]
pub struct Conversion<'a> {
    arena: &'a Arena,
    nulls: Nulls,
}

impl<'a> Conversion<'a> {
    pub fn new(arena: &'a Arena, nulls: Nulls) -> Self {
        Self { arena, nulls }
    }

    /// Converts all of `value`. `schema` says which strings are durations, timestamps or bytes,
    /// which lists are unordered, and which maps are objects with escaped field names.
    pub fn with_schema(self, value: Value<'a>, schema: Value<'_>) -> CelValue<'a> {
        self.convert(value, schema, Reads::WHOLE)
    }

    /// Converts only the parts of `value` that one expression `reads`.
    pub(super) fn part(self, value: Value<'a>, reads: &Reads<'a>) -> CelValue<'a> {
        self.convert(value, Value::MISSING, reads)
    }

    fn convert(self, value: Value<'a>, schema: Value<'_>, reads: &Reads<'a>) -> CelValue<'a> {
        match value.kind() {
            ValueKind::Map => self.map(value, schema, reads),
            ValueKind::Seq => self.list(value, schema, reads),
            ValueKind::String => self
                .formatted_string(value.raw_text(), schema.get("format").raw_text())
                .unwrap_or(CelValue::Str(value.raw_text())),
            ValueKind::Bool => CelValue::Bool(value.as_bool() == Some(true)),
            _ => value.as_number().map_or(CelValue::Null, |number| {
                number_to_cel(number, schema.get("type").raw_text())
            }),
        }
    }

    fn list(self, value: Value<'a>, schema: Value<'_>, reads: &Reads<'a>) -> CelValue<'a> {
        let item_schema = schema.get("items");
        let items: Vec<_> = value
            .items()
            .map(|item| self.convert(item, item_schema, reads.of_items()))
            .collect();
        let items = self.arena.alloc_slice_copy(&items);
        if !matches!(schema.get(LIST_TYPE).raw_text(), "set" | "map") {
            return CelValue::List(items);
        }
        let keys = schema.get(LIST_KEYS).items();
        let keys: Vec<_> = keys.map(|key| self.escaped(key.raw_text())).collect();
        let keys = self.arena.alloc_slice_copy(&keys);
        CelValue::Unordered(self.arena.alloc(UnorderedList { items, keys }))
    }

    fn escaped(self, property: &str) -> &'a str {
        self.arena.alloc_str(&field_names::escaped(property))
    }

    fn map(self, value: Value<'a>, schema: Value<'_>, reads: &Reads<'a>) -> CelValue<'a> {
        let mut entries = Vec::new();
        let (properties, value_schema) =
            (schema.get("properties"), schema.get("additionalProperties"));
        // A null field is dropped from an object, but kept in a map (`additionalProperties`).
        let keeps_nulls = self.nulls == Nulls::Present || value_schema.is_map();
        let mut add = |key: &'a str, child: Value<'a>, reads: &Reads<'a>| {
            if !child.exists() || (child.is_unset() && !keeps_nulls) {
                return;
            }
            let property = properties.get(key);
            let name = if property.exists() && key.contains(['_', '.', '-', '/']) {
                self.escaped(key)
            } else {
                key
            };
            let schema = if property.exists() {
                property
            } else {
                value_schema
            };
            entries.push((CelValue::Str(name), self.convert(child, schema, reads)));
        };
        if let Some(fields) = reads.of_fields() {
            for (key, reads) in fields {
                add(key, value.get(key), reads);
            }
        } else {
            for (key, child) in value.entries() {
                add(key, child, Reads::WHOLE);
            }
        }
        CelValue::Map(CelMap::new(self.arena, entries))
    }

    /// Converts a string whose OpenAPI `format` gives it another CEL type. Returns `None` for any
    /// other format, or if the string is not valid in its format.
    fn formatted_string(self, text: &str, format: &str) -> Option<CelValue<'a>> {
        Some(match format {
            "duration" => CelValue::Duration(time::open_api_duration(text)?),
            "date-time" => CelValue::Timestamp(time::timestamp(text)?),
            "date" => CelValue::Timestamp(time::date(text)?),
            "byte" => CelValue::Bytes(self.arena.alloc_slice_copy(&base64::server_bytes(text)?)),
            _ => return None,
        })
    }
}

/// CEL keeps integers and doubles apart. The schema's `type` decides which one a number is, or
/// without a type, how the number is written.
fn number_to_cel(number: Number, declared_type: &str) -> CelValue<'static> {
    let is_integer = match declared_type {
        "number" => false,
        "integer" => true,
        _ => matches!(number, Number::Int(_)),
    };
    match number.as_i64() {
        Some(integer) if is_integer => CelValue::Int(integer),
        _ => CelValue::Double(number.as_f64()),
    }
}
