//! Generates the JSON Schema of overlays and plans, which `kubectl overlay schema` prints for
//! editors.
//!
//! `schemars` derives most of it from the config types, whose doc comments become the descriptions.
//! This module adds what the types cannot express: the steps and sources in the registry, and that
//! any value may be a parameter such as `${{ params.replicas }}`.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};

use super::registry::{Registry, USE};
use super::spec::{FLAT_OPTION_KEYS, OverlaySpec, UseModule};
use crate::config::{API_VERSION, Timeout};

/// The schema, as JSON text. `PlanSpec` is the type of a plan's `spec`. It is a type parameter
/// because the `plan` module depends on this one.
pub fn json_schema<PlanSpec: JsonSchema>(registry: &Registry) -> String {
    let mut definitions = definitions::<PlanSpec>(registry);
    definitions.values_mut().for_each(loosen);
    let mut parameter = described(
        "string",
        "A CEL expression over `params`, or in a step also over `object` and `resource`: ${{ params.NAME }}.",
    );
    parameter["pattern"] = r"\$\{\{[\s\S]*\}\}".into();
    definitions.insert("Parameter".to_owned(), parameter);

    let spec_by_kind = ["Overlay", "Plan"].map(|kind| {
        json!({
            "if": {"properties": {"kind": {"const": kind}}},
            "then": {"properties": {"spec": {"$ref": format!("#/$defs/{kind}")}}},
        })
    });
    let schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "krm-overlay",
        "type": "object",
        "required": ["apiVersion", "kind", "spec"],
        "additionalProperties": false,
        "properties": {
            "apiVersion": {"const": API_VERSION},
            "kind": {"enum": ["Overlay", "Plan"]},
            "metadata": {"type": "object"},
            "spec": {"type": "object"},
        },
        "allOf": spec_by_kind,
        "$defs": definitions,
    });
    format!("{schema:#}\n")
}

/// The derived definitions, completed with the registry's steps and sources. `Overlay` and `Plan`
/// describe the `spec` of each.
pub fn definitions<PlanSpec: JsonSchema>(registry: &Registry) -> Map<String, Value> {
    let mut generator = SchemaSettings::draft2020_12().into_generator();
    generator.subschema_for::<OverlaySpec>();
    generator.subschema_for::<PlanSpec>();
    let mut steps = Map::new();
    for step in &registry.steps {
        steps.insert(step.key.to_owned(), (step.schema)(&mut generator).into());
    }
    steps.insert(
        USE.to_owned(),
        generator.subschema_for::<UseModule>().into(),
    );
    let sources = source_properties(registry, &mut generator);
    let source_keys = || registry.sources.iter().map(|source| source.key);

    let mut definitions = generator.take_definitions(true);
    if let Some(step) = definitions.get_mut("Step") {
        step["additionalProperties"] = false.into();
        step["oneOf"] = one_of(registry.step_keys());
        for (key, schema) in steps {
            step["properties"][key] = schema;
        }
    }

    // A plan's validator is the body of a `validate` step with the step's options mixed in.
    if let (Some(body), Some(step)) = (definitions.get("Validate"), definitions.get("Step")) {
        let mut validator = body.clone();
        for key in FLAT_OPTION_KEYS {
            validator["properties"][key] = step["properties"][key].clone();
        }
        definitions.insert("Validator".to_owned(), validator);
    }

    // A source takes different extra keys in an `add` step and in a plan's artifact.
    let mut add_source =
        json!({"type": "object", "properties": sources, "additionalProperties": false});
    let mut plan_source = add_source.clone();
    add_source["oneOf"] = one_of(source_keys());
    add_source["properties"]["replace"] = described(
        "boolean",
        "Whether each new resource replaces the one of the same kind and name.",
    );
    add_source["properties"]["merge"] = described(
        "boolean",
        "Whether the keys of a `configMap` or `secret` are merged into the existing one of that name.",
    );
    plan_source["oneOf"] = one_of(source_keys().chain(["artifact"]));
    plan_source["properties"]["artifact"] = described(
        "string",
        "The name of another artifact, whose resources are taken.",
    );
    definitions.insert("AddSource".to_owned(), add_source);
    definitions.insert("PlanSource".to_owned(), plan_source);
    definitions
}

/// The schema of each key that names a source, and of the options that may be set beside one.
fn source_properties(registry: &Registry, generator: &mut SchemaGenerator) -> Map<String, Value> {
    let mut properties = Map::new();
    for source in &registry.sources {
        properties.insert(source.key.to_owned(), (source.schema)(generator).into());
    }
    // These sources share their config types, which cannot describe each of them.
    for (key, description) in [
        (
            "files",
            "Files or globs with manifests, which are added as they are.",
        ),
        (
            "templates",
            "Files or globs with manifests, in which each `${{ … }}` is filled in.",
        ),
        ("configMap", "A ConfigMap made from files and literals."),
        ("secret", "A Secret made from files and literals."),
        (
            "exec",
            "A program that prints manifests, with its arguments. It needs `--allow-exec`.",
        ),
    ] {
        if let Some(schema) = properties.get_mut(key).and_then(Value::as_object_mut) {
            schema.insert("description".to_owned(), description.into());
        }
    }
    properties.insert(
        "timeout".to_owned(),
        generator.subschema_for::<Timeout>().into(),
    );
    let with_description = "More parameters for `templates`. With a list of maps, the templates are read once for each.";
    properties.insert(
        "with".to_owned(),
        described(["object", "array"], with_description),
    );
    properties
}

fn described(types: impl Into<Value>, description: &str) -> Value {
    json!({"type": types.into(), "description": description})
}

/// The choices of a `oneOf` that requires exactly one of the keys.
fn one_of<'a>(keys: impl Iterator<Item = &'a str>) -> Value {
    keys.map(|key| json!({"required": [key]})).collect()
}

/// Widens a derived schema to accept what the config reader accepts: a parameter for any value, any
/// scalar for a string, and null for an empty map or list.
fn loosen(schema: &mut Value) {
    let Some(schema) = schema.as_object_mut() else {
        return;
    };
    for (keyword, inner) in schema {
        match (keyword.as_str(), inner) {
            ("type", types) => *types = loosened_types(types),
            ("properties", Value::Object(properties)) => {
                for property in properties.values_mut() {
                    allow_parameter(property);
                }
            }
            ("items" | "additionalProperties", inner @ Value::Object(_)) => allow_parameter(inner),
            ("anyOf", Value::Array(choices)) => {
                for choice in choices {
                    loosen(choice);
                }
            }
            _ => {}
        }
    }
}

fn loosened_types(types: &Value) -> Value {
    let mut names: Vec<&str> = match types {
        Value::Array(names) => names.iter().filter_map(Value::as_str).collect(),
        name => name.as_str().into_iter().collect(),
    };
    let more: &[&str] = if names.contains(&"string") {
        &["number", "boolean"]
    } else if names.contains(&"object") || names.contains(&"array") {
        &["null"]
    } else {
        &[]
    };
    for name in more {
        if !names.contains(name) {
            names.push(name);
        }
    }
    names.into()
}

/// Lets a value also be a parameter. The description moves to the outer schema.
fn allow_parameter(schema: &mut Value) {
    loosen(schema);
    let description = schema
        .as_object_mut()
        .and_then(|schema| schema.remove("description"));
    *schema = json!({"anyOf": [schema.take(), {"$ref": "#/$defs/Parameter"}]});
    if let Some(description) = description {
        schema["description"] = description;
    }
}
