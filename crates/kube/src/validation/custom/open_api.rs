//! Checking a value against the OpenAPI schema of a CRD.

use krm_yaml::Value;
use krm_yaml::wording::{counted, suggestion};

use super::cel_rules::CelRules;
use super::formats;
use crate::crd_schema::{
    EMBEDDED_RESOURCE, LIST_KEYS, LIST_TYPE, PRESERVE_UNKNOWN, RESOURCE_FIELDS, child_schema, is_on,
};
use crate::regex::GoRegex;
use crate::schema::{Expected, Schema};
use crate::validation::cursor::{Cursor, repeats};
use crate::validation::error::Cause;
use crate::validation::value_types::check_type;
use crate::validation::{built_in, unknown_fields};

/// Which fields a map may have besides those of its schema.
#[derive(Clone, Copy, PartialEq)]
pub enum Level {
    /// None.
    Closed,
    /// `apiVersion`, `kind` and `metadata`.
    Resource,
    /// Any, as it is an item of a list that keeps unknown fields.
    Open,
    /// Any, here and below: a schema under `anyOf` or its like only adds limits.
    Alternative,
}

pub struct OpenApi<'a> {
    /// Of the whole resource, to say where a misplaced field belongs.
    pub for_hints: Schema<'a>,
    pub cel_rules: &'a CelRules,
}

impl OpenApi<'_> {
    pub fn check<'a>(&self, cursor: Cursor<'a>, schema: Value<'a>, level: Level) {
        if !schema.is_map() || (cursor.is_unset() && is_on(schema, "nullable")) {
            return;
        }
        if cursor.is_seq()
            && schema.get("type").text() == Some("string")
            && schema.get("format").exists()
        {
            return cursor.report(
                Cause::Doubtful,
                "this is a list, which the server lets pass, but the field takes a string",
            );
        }
        if !check_type(cursor, Expected::of_open_api(schema)) {
            return;
        }
        if cursor.is_map() {
            self.check_map(cursor, schema, level);
        } else if cursor.is_seq() {
            self.check_list(cursor, schema, level);
        } else if let Some(text) = cursor.as_str() {
            self.check_string(cursor, text, schema);
        } else if let Some(number) = cursor.as_number() {
            check_number(cursor, number.as_f64(), schema);
        }
        check_enum(cursor, schema.get("enum"));
        self.check_alternatives(cursor, schema);
    }

    fn check_map<'a>(&self, map: Cursor<'a>, schema: Value<'a>, level: Level) {
        let is_embedded = is_on(schema, EMBEDDED_RESOURCE);
        let is_resource = level == Level::Resource || is_embedded;
        let is_open =
            matches!(level, Level::Open | Level::Alternative) || is_on(schema, PRESERVE_UNKNOWN);
        for (key, child) in map.entries() {
            let of_child = child_schema(schema, key);
            if level == Level::Alternative || (is_resource && RESOURCE_FIELDS.contains(&key)) {
                self.check(child, of_child, Level::Alternative);
            } else if of_child.exists() {
                self.check(child, of_child, Level::Closed);
            } else if !is_open {
                unknown_fields::report(child, self.for_hints);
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

    fn check_list<'a>(&self, list: Cursor<'a>, schema: Value<'a>, level: Level) {
        let item_level = match level {
            Level::Alternative | Level::Open => level,
            _ if is_on(schema, PRESERVE_UNKNOWN) => Level::Open,
            _ => Level::Closed,
        };
        let item_schema = schema.get("items");
        for item in list.items() {
            self.check(item, item_schema, item_level);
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
                None => self.cel_rules.pass_over(pattern),
            }
        }
        let format = schema.get("format").raw_text();
        if !formats::fits(text, format, cursor.version()) {
            let complaint = format!("does not have the format `{format}`");
            if formats::fits(text, format, formats::LAST_VERSION_WITHOUT_NAME_FORMATS) {
                let doubt =
                    format!("{complaint}, which a server may enforce from Kubernetes 1.35 on");
                cursor.report(Cause::Doubtful, cursor.subject().words(&doubt));
            } else {
                cursor.invalid(&complaint);
            }
        }
    }

    fn check_alternatives<'a>(&self, cursor: Cursor<'a>, schema: Value<'a>) {
        let fits = |alternative: &Value<'a>| {
            cursor.passes(|cursor| self.check(cursor, *alternative, Level::Alternative))
        };
        for part in schema.get("allOf").items() {
            self.check(cursor, part, Level::Alternative);
        }
        let (any_of, one_of, not) = (schema.get("anyOf"), schema.get("oneOf"), schema.get("not"));
        let complaint =
            if any_of.has_children() && !any_of.items().any(|alternative| fits(&alternative)) {
                format!(
                    "fits none of the forms that the CRD allows{}",
                    telling_fields(any_of)
                )
            } else if one_of.has_children() && one_of.items().filter(fits).count() != 1 {
                format!(
                    "must fit exactly one of the forms that the CRD allows{}",
                    telling_fields(one_of)
                )
            } else if not.is_map() && fits(&not) {
                "has a form that the CRD forbids".to_owned()
            } else {
                return;
            };
        cursor.report(Cause::Subtree, cursor.subject().words(&complaint));
    }
}

fn check_embedded(resource: Cursor<'_>) {
    for field in [resource.get("apiVersion"), resource.get("kind")] {
        if field.as_str().is_none_or(str::is_empty) {
            field.refuse("this field is required");
        }
    }
    built_in::check_metadata_types(resource);
}

/// Most alternatives differ in the fields that they require.
fn telling_fields(alternatives: Value<'_>) -> String {
    let required = alternatives
        .items()
        .flat_map(|schema| schema.get("required").items());
    let names: Vec<_> = required.map(Value::raw_text).collect();
    if names.is_empty() {
        String::new()
    } else {
        format!("; they ask for: {}", names.join(", "))
    }
}

fn limit(schema: Value<'_>, keyword: &str) -> Option<f64> {
    let limit = schema.get(keyword).as_number()?.as_f64();
    Some(if schema.get("type").text() == Some("integer") {
        limit.trunc()
    } else {
        limit
    })
}

fn check_size(
    cursor: Cursor<'_>,
    size: usize,
    schema: Value<'_>,
    [least, most]: [&str; 2],
    noun: &str,
) {
    if let Some(least) = limit(schema, least).filter(|least| (size as f64) < *least) {
        cursor.invalid(&format!("needs at least {}", counted(least as usize, noun)));
    }
    if let Some(most) = limit(schema, most).filter(|most| (size as f64) > *most) {
        cursor.invalid(&format!(
            "may have at most {}",
            counted(most as usize, noun)
        ));
    }
}

fn check_number(cursor: Cursor<'_>, number: f64, schema: Value<'_>) {
    match limit(schema, "minimum") {
        Some(least) if number < least => cursor.invalid(&format!("is less than {least}")),
        Some(least) if number == least && is_on(schema, "exclusiveMinimum") => {
            cursor.invalid(&format!("must be more than {least}"));
        }
        _ => {}
    }
    match limit(schema, "maximum") {
        Some(most) if number > most => cursor.invalid(&format!("is more than {most}")),
        Some(most) if number == most && is_on(schema, "exclusiveMaximum") => {
            cursor.invalid(&format!("must be less than {most}"));
        }
        _ => {}
    }
    if let Some(factor) = limit(schema, "multipleOf") {
        let times = number / factor;
        // 0.3 is three times 0.1, but not in binary.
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
