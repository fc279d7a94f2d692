//! Checks a value against the OpenAPI schema of a CRD: types, unknown and required fields, sizes,
//! ranges, `pattern`, `format`, `enum`, list keys, and `allOf`, `anyOf`, `oneOf` and `not`.
//!
//! `resource.rs` uses it for custom resources, and `definition.rs` for the `default` values in a
//! CRD. CEL rules are checked separately, in `cel_rules.rs`.

use krm_yaml::Value;
use krm_yaml::wording::{counted, suggestion};

use super::cel_rules::CelRuleCache;
use crate::crd_schema::{
    EMBEDDED_RESOURCE, LIST_KEYS, LIST_TYPE, PRESERVE_UNKNOWN, RESOURCE_FIELDS, child_schema, is_on,
};
use crate::open_api_formats;
use crate::regex::GoRegex;
use crate::schema::{Expected, Schema};
use crate::validation::cursor::{Cursor, repeats};
use crate::validation::error::Cause;
use crate::validation::value_types::check_type;
use crate::validation::{built_in, unknown_fields};

/// Which fields a map may have besides those that its schema declares.
#[derive(Clone, Copy, PartialEq)]
pub enum ExtraFields {
    /// No others.
    Closed,
    /// `apiVersion`, `kind` and `metadata`, as the map is the root of a resource.
    Resource,
    /// Any, as the map is an item of a list with `x-kubernetes-preserve-unknown-fields`.
    Open,
    /// Any, in this map and all below it. This is for a schema that only adds constraints, such as
    /// one under `anyOf` or `allOf`.
    Alternative,
}

pub struct OpenApiChecker<'a> {
    /// The schema of the whole resource, used to suggest where a misplaced field belongs.
    pub root_schema: Schema<'a>,
    /// Used only to count the patterns that we cannot evaluate.
    pub cel_rules: &'a CelRuleCache,
}

impl OpenApiChecker<'_> {
    /// Checks the value at `cursor`, and everything below it, against `schema`.
    pub fn check<'a>(&self, cursor: Cursor<'a>, schema: Value<'a>, extra_fields: ExtraFields) {
        if !schema.is_map() || (cursor.is_unset() && is_on(schema, "nullable")) {
            return;
        }
        if cursor.is_seq()
            && schema.get("type").text() == Some("string")
            && schema.get("format").exists()
        {
            return cursor.report(
                Cause::Uncertain,
                "this is a list, which the API server accepts, but the field takes a string",
            );
        }
        if !check_type(cursor, Expected::of_open_api(schema)) {
            return;
        }
        if cursor.is_map() {
            self.check_map(cursor, schema, extra_fields);
        } else if cursor.is_seq() {
            self.check_list(cursor, schema, extra_fields);
        } else if let Some(text) = cursor.as_str() {
            self.check_string(cursor, text, schema);
        } else if let Some(number) = cursor.as_number() {
            check_number(cursor, number.as_f64(), schema);
        }
        check_enum(cursor, schema.get("enum"));
        self.check_alternatives(cursor, schema);
    }

    fn check_map<'a>(&self, map: Cursor<'a>, schema: Value<'a>, extra_fields: ExtraFields) {
        let is_embedded = is_on(schema, EMBEDDED_RESOURCE);
        let is_resource = extra_fields == ExtraFields::Resource || is_embedded;
        let is_open = matches!(extra_fields, ExtraFields::Open | ExtraFields::Alternative)
            || is_on(schema, PRESERVE_UNKNOWN);
        for (key, child) in map.entries() {
            let property_schema = child_schema(schema, key);
            if extra_fields == ExtraFields::Alternative
                || (is_resource && RESOURCE_FIELDS.contains(&key))
            {
                self.check(child, property_schema, ExtraFields::Alternative);
            } else if property_schema.exists() {
                self.check(child, property_schema, ExtraFields::Closed);
            } else if !is_open {
                unknown_fields::report(child, self.root_schema);
            }
        }
        if is_embedded {
            check_embedded(map);
        }
        for key in schema.get("required").items().map(Value::raw_text) {
            if !map.get(key).exists() {
                map.get(key).refuse("this field is required");
            }
        }
        check_size(
            map,
            map.pairs().count(),
            schema,
            ["minProperties", "maxProperties"],
            "key",
        );
    }

    fn check_list<'a>(&self, list: Cursor<'a>, schema: Value<'a>, extra_fields: ExtraFields) {
        let extra_item_fields = match extra_fields {
            ExtraFields::Alternative | ExtraFields::Open => extra_fields,
            _ if is_on(schema, PRESERVE_UNKNOWN) => ExtraFields::Open,
            _ => ExtraFields::Closed,
        };
        let item_schema = schema.get("items");
        for item in list.items() {
            self.check(item, item_schema, extra_item_fields);
        }
        check_size(
            list,
            list.value.items().count(),
            schema,
            ["minItems", "maxItems"],
            "item",
        );
        check_repeats(list, schema);
    }

    fn check_string(&self, cursor: Cursor<'_>, text: &str, schema: Value<'_>) {
        check_size(
            cursor,
            text.chars().count(),
            schema,
            ["minLength", "maxLength"],
            "character",
        );
        if let Some(pattern) = schema.get("pattern").text() {
            let regex = GoRegex::cached(pattern).ok();
            match regex.and_then(|regex| Some(regex.for_text(text)?.is_match(text))) {
                Some(true) => {}
                Some(false) => {
                    let message = cursor
                        .subject()
                        .words("does not match `")
                        .value(pattern)
                        .words("`");
                    cursor.report(Cause::Value, message);
                }
                None => self.cel_rules.record_skipped(pattern),
            }
        }
        let format = schema.get("format").raw_text();
        if !open_api_formats::has_format(text, format, cursor.version()) {
            let complaint = format!("does not have the format `{format}`");
            // If an older version accepts the text, the format is one of the newer name formats.
            if open_api_formats::has_format(
                text,
                format,
                open_api_formats::LAST_VERSION_WITHOUT_NAME_FORMATS,
            ) {
                let warning =
                    format!("{complaint}, which a server may enforce from Kubernetes 1.35 on");
                cursor.report(Cause::Uncertain, cursor.subject().words(&warning));
            } else {
                cursor.invalid(&complaint);
            }
        }
    }

    /// Checks `allOf`, `anyOf`, `oneOf` and `not`.
    fn check_alternatives<'a>(&self, cursor: Cursor<'a>, schema: Value<'a>) {
        let fits = |alternative: &Value<'a>| {
            cursor.passes(|cursor| self.check(cursor, *alternative, ExtraFields::Alternative))
        };
        for part in schema.get("allOf").items() {
            self.check(cursor, part, ExtraFields::Alternative);
        }
        let (any_of, one_of, not) = (schema.get("anyOf"), schema.get("oneOf"), schema.get("not"));
        let complaint =
            if any_of.has_children() && !any_of.items().any(|alternative| fits(&alternative)) {
                format!(
                    "matches none of the schemas in the CRD's `anyOf`{}",
                    required_fields_hint(any_of)
                )
            } else if one_of.has_children() && one_of.items().filter(fits).count() != 1 {
                format!(
                    "must match exactly one of the schemas in the CRD's `oneOf`{}",
                    required_fields_hint(one_of)
                )
            } else if not.is_map() && fits(&not) {
                "matches the schema that the CRD forbids with `not`".to_owned()
            } else {
                return;
            };
        cursor.report(Cause::Subtree, cursor.subject().words(&complaint));
    }
}

/// Checks an `x-kubernetes-embedded-resource`, which needs an `apiVersion` and a `kind`.
fn check_embedded(resource: Cursor<'_>) {
    for field in [resource.get("apiVersion"), resource.get("kind")] {
        if field.as_str().is_none_or(str::is_empty) {
            field.refuse("this field is required");
        }
    }
    built_in::check_metadata_types(resource);
}

/// A hint that lists the fields that the schemas under `anyOf` or `oneOf` require, as that is how
/// most of them differ. It is empty if they require none.
fn required_fields_hint(alternatives: Value<'_>) -> String {
    let required = alternatives
        .items()
        .flat_map(|schema| schema.get("required").items());
    let names: Vec<_> = required.map(Value::raw_text).collect();
    if names.is_empty() {
        String::new()
    } else {
        format!("; they require: {}", names.join(", "))
    }
}

/// The number under a keyword such as `maximum`. A schema for integers drops its fraction.
fn limit(schema: Value<'_>, keyword: &str) -> Option<f64> {
    let limit = schema.get(keyword).as_number()?.as_f64();
    Some(if schema.get("type").text() == Some("integer") {
        limit.trunc()
    } else {
        limit
    })
}

/// Checks a size against a pair of keywords, such as `minItems` and `maxItems`. `noun` is what the
/// message counts.
fn check_size(
    cursor: Cursor<'_>,
    size: usize,
    schema: Value<'_>,
    [min_keyword, max_keyword]: [&str; 2],
    noun: &str,
) {
    if let Some(min) = limit(schema, min_keyword).filter(|min| (size as f64) < *min) {
        cursor.invalid(&format!("needs at least {}", counted(min as usize, noun)));
    }
    if let Some(max) = limit(schema, max_keyword).filter(|max| (size as f64) > *max) {
        cursor.invalid(&format!("may have at most {}", counted(max as usize, noun)));
    }
}

fn check_number(cursor: Cursor<'_>, number: f64, schema: Value<'_>) {
    match limit(schema, "minimum") {
        Some(min) if number < min => cursor.invalid(&format!("is less than {min}")),
        Some(min) if number == min && is_on(schema, "exclusiveMinimum") => {
            cursor.invalid(&format!("must be more than {min}"));
        }
        _ => {}
    }
    match limit(schema, "maximum") {
        Some(max) if number > max => cursor.invalid(&format!("is more than {max}")),
        Some(max) if number == max && is_on(schema, "exclusiveMaximum") => {
            cursor.invalid(&format!("must be less than {max}"));
        }
        _ => {}
    }
    if let Some(factor) = limit(schema, "multipleOf") {
        let times = number / factor;
        // Allow for rounding: in floating point, 0.3 is not exactly three times 0.1.
        let tolerance = if factor.fract() == 0.0 && number.fract() == 0.0 {
            0.0
        } else {
            1e-9 * times.abs()
        };
        if (times - times.round()).abs() > tolerance {
            cursor.invalid(&format!("is not a multiple of {factor}"));
        }
    }
}

fn check_enum(cursor: Cursor<'_>, allowed: Value<'_>) {
    if allowed.has_children() && !allowed.items().any(|value| value == cursor.value) {
        let hint = suggestion(cursor.string(), allowed.items().map(Value::raw_text));
        cursor.invalid(&format!("is not allowed; {hint}"));
    }
}

/// Refuses duplicates in a list whose `x-kubernetes-list-type` is `set` or `map`.
fn check_repeats(list: Cursor<'_>, schema: Value<'_>) {
    match schema.get(LIST_TYPE).raw_text() {
        "set" => {
            for item in repeats(list.items().map(|item| (item.value, item))) {
                item.invalid("is in the list twice");
            }
        }
        "map" if schema.get(LIST_KEYS).has_children() => {
            let keys: Vec<_> = schema.get(LIST_KEYS).items().map(Value::raw_text).collect();
            let keyed = list.items().map(|item| {
                let values = keys.iter().map(|key| item.value.get(key));
                (values.collect::<Vec<_>>(), item)
            });
            for item in repeats(keyed) {
                item.refuse(format!(
                    "an earlier item has the same `{}`",
                    keys.join("` and `")
                ));
            }
        }
        _ => {}
    }
}
