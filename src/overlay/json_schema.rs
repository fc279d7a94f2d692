//! The JSON Schema of overlays and plans, made from the config types.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};

use super::registry::{Registry, USE};
use super::spec::{FLAT_OPTION_KEYS, OverlaySpec, UseModule};
use crate::config::{API_VERSION, Timeout};

/// `PlanSpec` is the type of a plan's `spec`.
pub fn json_schema<PlanSpec: JsonSchema>(registry: &Registry) -> String {
    let mut generator = SchemaSettings::draft2020_12().into_generator();
    let specs = [
        ("Overlay", generator.subschema_for::<OverlaySpec>()),
        ("Plan", generator.subschema_for::<PlanSpec>()),
    ];
    let spec_by_kind = specs.map(|(kind, spec)| {
        json!({
            "if": {"properties": {"kind": {"const": kind}}},
            "then": {"properties": {"spec": spec}},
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
        "$defs": definitions(registry, generator),
    });
    format!("{schema:#}\n")
}

fn definitions(registry: &Registry, mut generator: SchemaGenerator) -> Map<String, Value> {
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

    if let (Some(body), Some(step)) = (definitions.get("Validate"), definitions.get("Step")) {
        let mut validator = body.clone();
        for key in FLAT_OPTION_KEYS {
            validator["properties"][key] = step["properties"][key].clone();
        }
        definitions.insert("Validator".to_owned(), validator);
    }

    let mut of_add =
        json!({"type": "object", "properties": sources, "additionalProperties": false});
    let mut of_plan = of_add.clone();
    of_add["oneOf"] = one_of(source_keys());
    of_add["properties"]["replace"] =
        described("boolean", "Replace the resource of the same kind and name.");
    of_add["properties"]["merge"] = described(
        "boolean",
        "Join the keys to the ConfigMap or Secret of the same name.",
    );
    of_plan["oneOf"] = one_of(source_keys().chain(["artifact"]));
    of_plan["properties"]["artifact"] = described("string", "The resources of another artifact.");
    definitions.insert("AddSource".to_owned(), of_add);
    definitions.insert("PlanSource".to_owned(), of_plan);

    for definition in definitions.values_mut() {
        loosen(definition);
    }
    let mut parameter = described("string", "A parameter: ${{ params.NAME }}.");
    parameter["pattern"] = r"\$\{\{.*\}\}".into();
    definitions.insert("Parameter".to_owned(), parameter);
    definitions
}

/// The keys that name a source, and those that may stand beside one.
fn source_properties(registry: &Registry, generator: &mut SchemaGenerator) -> Map<String, Value> {
    let mut properties = Map::new();
    for source in &registry.sources {
        properties.insert(source.key.to_owned(), (source.schema)(generator).into());
    }
    properties.insert(
        "timeout".to_owned(),
        generator.subschema_for::<Timeout>().into(),
    );
    let about_with = "More parameters for `templates`. With a list, they are read once for each.";
    properties.insert(
        "with".to_owned(),
        described(["object", "array"], about_with),
    );
    properties
}

fn described(types: impl Into<Value>, description: &str) -> Value {
    json!({"type": types.into(), "description": description})
}

fn one_of<'a>(keys: impl Iterator<Item = &'a str>) -> Value {
    keys.map(|key| json!({"required": [key]})).collect()
}

/// Allows what the config reader allows: a parameter for any value, any scalar for a string, and
/// null for an empty map or list.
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
