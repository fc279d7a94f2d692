//! Validates the `openAPIV3Schema` of each version of a CRD, as the API server does when the CRD is
//! created.
//!
//! A schema must be structural: for example, each property needs a `type`. Its patterns and CEL
//! rules must compile, and its defaults must be valid. The CRD's other fields are checked in
//! `rules/`, like those of any built-in kind.

use krm_yaml::Value;
use krm_yaml::wording::suggestion;

use super::cel_rules::{CelRuleCache, OLD_SELF, SELF};
use super::open_api::{ExtraFields, OpenApiChecker};
use super::rule_costs::check_rule_costs;
use crate::cel::{CelParseError, Expression, property_name};
use crate::crd_schema::{
    EMBEDDED_RESOURCE, INT_OR_STRING, LIST_KEYS, LIST_TYPE, PRESERVE_UNKNOWN, RESOURCE_FIELDS,
    VALIDATIONS, child_schema, is_on,
};
use crate::message::Message;
use crate::regex::GoRegex;
use crate::schema::{Expected, Schema};
use crate::validation::cursor::{Cursor, ErrorCollector, Sensitivity};
use crate::validation::error::Cause;
use crate::validation::value_types::check_type;

const TYPES: [&str; 6] = ["object", "array", "string", "integer", "number", "boolean"];
/// The JSON Schema keywords that a CRD may not use.
const UNSUPPORTED: [&str; 6] = [
    "$ref",
    "id",
    "definitions",
    "dependencies",
    "patternProperties",
    "additionalItems",
];

/// Checks the schemas of all versions. `crd` is the root of the CustomResourceDefinition.
pub fn check_definition(crd: Cursor<'_>, cel_rules: &CelRuleCache) {
    for version in crd.get("spec").get("versions").items() {
        let schema = version.get("schema").get("openAPIV3Schema");
        if !schema.is_map() {
            continue;
        }
        if schema.get("type").is_given() && schema.get("type").string() != "object" {
            schema
                .get("type")
                .invalid("is not allowed at the root of the schema; use `object`");
        }
        check_schema(schema, cel_rules);
        check_rule_costs(schema, cel_rules);
    }
}

/// Checks one schema, and then those of its `properties`, `items` and `additionalProperties`.
fn check_schema(schema: Cursor<'_>, cel_rules: &CelRuleCache) {
    if schema.is_unchanged() || !(schema.is_unset() || check_type(schema, Expected::Map)) {
        return;
    }
    check_structure(schema);
    check_list_type(schema);
    check_keywords(schema);
    for rule in schema.get(VALIDATIONS).items() {
        check_rule(rule, schema.value, cel_rules);
    }
    check_default(schema, cel_rules);

    for (_, property) in schema.get("properties").entries() {
        check_schema(property, cel_rules);
    }
    let (items, values) = (schema.get("items"), schema.get("additionalProperties"));
    if !items.is_unset() {
        check_schema(items, cel_rules);
    }
    if values.is_map() {
        check_schema(values, cel_rules);
    }
}

/// Refuses a missing or unknown `type`, an array without `items`, and keywords that contradict each
/// other.
fn check_structure(schema: Cursor<'_>) {
    let declared = schema.get("type");
    if !declared.is_given() {
        if !is_on(schema.value, INT_OR_STRING) && !is_on(schema.value, PRESERVE_UNKNOWN) {
            declared.refuse(format!("give a `type`, or `{PRESERVE_UNKNOWN}: true`"));
        }
    } else if !TYPES.contains(&declared.string()) {
        declared.invalid(&format!(
            "is not a type; {}",
            suggestion(declared.string(), TYPES)
        ));
    } else if declared.string() == "array" && schema.get("items").is_unset() {
        schema
            .get("items")
            .refuse("an array needs a schema for its items");
    } else if declared.string() != "object" && is_on(schema.value, EMBEDDED_RESOURCE) {
        declared.invalid("cannot be an embedded resource; use `object`");
    }
    let values = schema.get("additionalProperties");
    if schema.get("properties").has_children() && !values.is_unset() && !values.is_true() {
        values.refuse("give `properties` or `additionalProperties`, not both");
    }
    if schema.get(PRESERVE_UNKNOWN).as_bool() == Some(false) {
        schema
            .get(PRESERVE_UNKNOWN)
            .refuse("this may not be false; leave it out, or set it to true");
    }
}

/// Checks `x-kubernetes-list-type`, and that each of the `x-kubernetes-list-map-keys` is a property
/// that every item will have.
fn check_list_type(schema: Cursor<'_>) {
    let (list_type, keys) = (schema.get(LIST_TYPE), schema.get(LIST_KEYS));
    if !list_type.is_unset() && !matches!(list_type.string(), "atomic" | "set" | "map") {
        list_type.invalid("is not allowed; use atomic, set or map");
    } else if list_type.is_given() && schema.get("type").string() != "array" {
        list_type.refuse("only an array can have this");
    } else if (list_type.string() == "map") != keys.is_given() {
        keys.refuse(format!(
            "`{LIST_TYPE}: map` and this field must be set together"
        ));
    }
    let item = schema.value.get("items");
    for key in keys.items() {
        let property = item.get("properties").get(key.string());
        let is_required = item.get("required").items().any(|name| name == key.value);
        if !property.exists() {
            key.invalid("is not a property of the items");
        } else if !is_required && property.get("default").is_unset() {
            key.invalid("is a key, so the items must require it, or give it a default");
        }
    }
}

/// Refuses an invalid `pattern`, `uniqueItems: true` and unsupported keywords. Unlike the other
/// checks, this one also applies under `allOf`, `anyOf`, `oneOf` and `not`.
fn check_keywords(schema: Cursor<'_>) {
    for (keyword, value) in schema.entries() {
        match keyword {
            "pattern" => {
                if let Err(reason) = GoRegex::cached(value.string()) {
                    value.invalid(&format!(
                        "is not a valid regular expression in Go's syntax: {reason}"
                    ));
                }
            }
            "uniqueItems" if value.is_true() => {
                value.refuse(format!("use `{LIST_TYPE}: set` instead"));
            }
            "allOf" | "anyOf" | "oneOf" => {
                for alternative in value.items() {
                    check_keywords(alternative);
                }
            }
            "not" => check_keywords(value),
            _ if UNSUPPORTED.contains(&keyword) && value.is_given() => {
                value.refuse("the schema of a CRD cannot use this");
            }
            _ => {}
        }
    }
}

/// Checks that the expressions in one entry of `x-kubernetes-validations` compile.
fn check_rule(rule: Cursor<'_>, schema: Value<'_>, cel_rules: &CelRuleCache) {
    if rule.get("rule").string().trim().is_empty() {
        return rule.get("rule").refuse("this field is required");
    }
    for text in [rule.get("rule"), rule.get("messageExpression")] {
        if !text.is_given() {
            continue;
        }
        let problem = match cel_rules.parse(text.string()).as_ref() {
            Ok(expression) => {
                unknown_name(expression, schema).or_else(|| invalid_regex(expression))
            }
            // The API server allows deeper expressions than we do.
            Err(CelParseError::TooDeep) => None,
            Err(invalid) => Some(invalid.to_string()),
        };
        if let Some(problem) = problem {
            text.report(Cause::Value, problem);
        }
    }
}

/// A message about the first regex literal in the expression that Go would not compile.
fn invalid_regex(expression: &Expression) -> Option<String> {
    let reason = expression.regex_error()?;
    Some(format!(
        "a regular expression in this rule is not valid in Go's syntax: {reason}"
    ))
}

/// A message about the first unknown variable, or field of `self`, that the expression uses.
fn unknown_name(expression: &Expression, schema: Value<'_>) -> Option<String> {
    // An unknown function may be a macro that binds variables, so the names cannot be checked.
    if expression.unknown_function().is_some() {
        return None;
    }
    if let Some(name) = expression.unknown_variable(&[SELF, OLD_SELF]) {
        return Some(format!(
            "`{name}` is unknown in this rule; the value is `{SELF}`"
        ));
    }
    expression
        .uses_of(SELF)
        .find_map(|fields| undeclared_field(fields, schema))
}

/// Follows a chain of fields such as `spec.size` through the schema, and returns a message about
/// the first one that is not declared.
fn undeclared_field(fields: &[String], mut schema: Value<'_>) -> Option<String> {
    for field in fields {
        if schema.get("type").raw_text() != "object" || RESOURCE_FIELDS.contains(&field.as_str()) {
            return None;
        }
        let child = child_schema(schema, &property_name(field));
        if !child.exists() {
            let hint = suggestion(
                field,
                schema.get("properties").entries().map(|(name, _)| name),
            );
            return Some(format!("the schema has no field `{field}`; {hint}"));
        }
        schema = child;
    }
    None
}

/// Refuses a `default` that is not valid under its own schema.
fn check_default(schema: Cursor<'_>, cel_rules: &CelRuleCache) {
    let default = schema.get("default");
    if default.is_unset() {
        return;
    }
    let collector = ErrorCollector::new(schema.version(), Sensitivity::Public);
    let open_api = OpenApiChecker {
        root_schema: Schema::UNKNOWN,
        cel_rules,
    };
    open_api.check(
        collector.cursor(default.value, None),
        schema.value,
        ExtraFields::Closed,
    );
    if let Some(error) = collector.take().pop() {
        let field = if error.field.is_empty() {
            String::new()
        } else {
            format!("{}: ", error.field)
        };
        let message = Message::from(format!("the default does not fit its schema: {field}"));
        default.report(Cause::Value, message.value(error.message.unmasked()));
    }
}
