//! Converts YAML values to CEL values, and binds them to variables such as `self` or `params`.
//!
//! For a CRD's rules, the OpenAPI schema guides the conversion, as on the API server. For example,
//! `timeout: 5m` becomes a duration if its schema says `format: duration`.

use std::collections::HashMap;

use cel::Context;
use cel::common::types::{
    CelBool, CelBytes, CelDouble, CelInt, CelList, CelMap, CelMapKey, CelNull, CelOptional,
    CelString,
};
use cel::common::value::Val;
use krm_yaml::{Number, Value, ValueKind};

use super::reads::Reads;
use super::time::{Duration, Timestamp};
use super::unordered_lists::UnorderedList;
use super::{environment, field_names};
use crate::crd_schema::{LIST_KEYS, LIST_TYPE};
use crate::{base64, time};

/// The variables that an expression is evaluated with.
pub struct Variables<'a> {
    pub(super) context: Context<'a, 'a>,
}

impl<'a> Variables<'a> {
    /// Converts all of `value`, so that any number of a CRD's rules can share the result. `schema`
    /// says which strings are durations, timestamps or bytes, which lists are unordered, and which
    /// maps are objects with escaped field names.
    pub fn with_schema(name: &str, value: Value<'a>, schema: Value<'_>) -> Self {
        Self::of(name, to_cel(value, schema, Nulls::Absent, Reads::WHOLE))
    }

    pub(super) fn none() -> Self {
        Self {
            context: environment::context(),
        }
    }

    /// Adds a variable with only the parts of `value` that one expression `reads`.
    pub(super) fn add_part(
        &mut self,
        name: &str,
        value: Value<'a>,
        nulls: Nulls,
        reads: &Reads<'a>,
    ) {
        self.context
            .add_variable_as_val(name, to_cel(value, Value::MISSING, nulls, reads));
    }

    fn of(name: &str, value: Box<dyn Val + 'a>) -> Self {
        let mut context = environment::context();
        context.add_variable_as_val(name, value);
        Self { context }
    }

    /// Adds a variable that is an empty optional, as `oldSelf` is for a new resource.
    pub fn with_none(mut self, name: &str) -> Self {
        self.context
            .add_variable_as_val(name, Box::new(CelOptional::none()));
        self
    }
}

/// How an expression sees a field whose value is null.
#[derive(Clone, Copy, PartialEq)]
pub enum Nulls {
    /// The field does not exist, so `has()` is false. This is how Kubernetes treats it.
    Absent,
    /// The field exists, and equals `null`.
    Present,
}

/// Converts the parts of `value` that `reads` lists. `schema` may be missing.
fn to_cel<'a>(
    value: Value<'a>,
    schema: Value<'_>,
    nulls: Nulls,
    reads: &Reads<'a>,
) -> Box<dyn Val + 'a> {
    match (value.kind(), value.as_number()) {
        (ValueKind::Map, _) => map_to_cel(value, schema, nulls, reads),
        (ValueKind::Seq, _) => {
            let item_schema = schema.get("items");
            let items: Vec<_> = value
                .items()
                .map(|item| to_cel(item, item_schema, nulls, reads.of_items()))
                .collect();
            if !matches!(schema.get(LIST_TYPE).raw_text(), "set" | "map") {
                return Box::new(CelList::from(items));
            }
            let keys = schema.get(LIST_KEYS).items();
            let keys = keys.map(|key| field_names::escaped(key.raw_text()));
            Box::new(UnorderedList::new(items.into(), keys.collect()))
        }
        (ValueKind::String, _) => {
            let text = value.raw_text();
            formatted_string_to_cel(text, schema.get("format").raw_text())
                .unwrap_or_else(|| Box::new(CelString::from(text)))
        }
        (ValueKind::Bool, _) => Box::new(CelBool::from(value.as_bool() == Some(true))),
        (_, Some(number)) => number_to_cel(number, schema.get("type").raw_text()),
        (_, None) => Box::new(CelNull),
    }
}

fn map_to_cel<'a>(
    value: Value<'a>,
    schema: Value<'_>,
    nulls: Nulls,
    reads: &Reads<'a>,
) -> Box<dyn Val + 'a> {
    let mut map = HashMap::new();
    let (properties, value_schema) = (schema.get("properties"), schema.get("additionalProperties"));
    // A null field is dropped from an object, but kept in a map (`additionalProperties`).
    let keeps_nulls = nulls == Nulls::Present || value_schema.is_map();
    let mut add = |key: &'a str, child: Value<'a>, reads: &Reads<'a>| {
        if !child.exists() || (child.is_unset() && !keeps_nulls) {
            return;
        }
        let property = properties.get(key);
        let name = if property.exists() && key.contains(['_', '.', '-', '/']) {
            CelMapKey::from(field_names::escaped(key))
        } else {
            CelMapKey::from(key)
        };
        let schema = if property.exists() {
            property
        } else {
            value_schema
        };
        map.insert(name, to_cel(child, schema, nulls, reads));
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
    Box::new(CelMap::from(map))
}

/// CEL keeps integers and doubles apart. The schema's `type` decides which one a number is, or
/// without a type, how the number is written.
fn number_to_cel(number: Number, declared_type: &str) -> Box<dyn Val> {
    let is_integer = match declared_type {
        "number" => false,
        "integer" => true,
        _ => matches!(number, Number::Int(_)),
    };
    match number.as_i64() {
        Some(integer) if is_integer => Box::new(CelInt::from(integer)),
        _ => Box::new(CelDouble::from(number.as_f64())),
    }
}

/// Converts a string whose OpenAPI `format` gives it another CEL type. Returns `None` for any other
/// format, or if the string is not valid in its format.
fn formatted_string_to_cel<'a>(text: &str, format: &str) -> Option<Box<dyn Val + 'a>> {
    Some(match format {
        "duration" => Box::new(Duration(time::open_api_duration(text)?)),
        "date-time" => Box::new(Timestamp(time::timestamp(text)?)),
        "date" => Box::new(Timestamp(time::date(text)?)),
        "byte" => Box::new(CelBytes::from(base64::server_bytes(text)?)),
        _ => return None,
    })
}
