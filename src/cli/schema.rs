//! The JSON Schema of overlays and plans, made from the config types.

use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use crate::config::{API_VERSION, Timeout};
use crate::overlay::{Overlay, Registry};
use crate::plan::Plan;

pub fn text(registry: &Registry) -> String {
    let mut generator = SchemaSettings::draft2020_12().into_generator();
    let specs = [("Overlay", generator.subschema_for::<Overlay>()), ("Plan", generator.subschema_for::<Plan>())];
    let steps = registry.step_schemas(&mut generator);
    let mut sources: Map<_, _> =
        registry.sources.iter().map(|entry| (entry.key.to_owned(), (entry.schema)(&mut generator).into())).collect();
    sources.insert("timeout".into(), generator.subschema_for::<Timeout>().into());
    sources.insert("with".into(), json!({"type": ["object", "array"], "description": "More parameters for `templates`. With a list, they are read once for each."}));

    let one_of_keys = |keys: Vec<&str>| keys.into_iter().map(|key| json!({"required": [key]})).collect::<Value>();
    let source = |extra_key: &str, extra: Value, is_a_source: bool| {
        let keys = registry.sources.iter().map(|entry| entry.key).chain(is_a_source.then_some(extra_key)).collect();
        let properties: Map<_, _> = sources.clone().into_iter().chain([(extra_key.to_owned(), extra)]).collect();
        json!({"type": "object", "properties": properties, "additionalProperties": false, "oneOf": one_of_keys(keys)})
    };
    let mut definitions = Value::Object(generator.take_definitions(true));
    definitions["AddSource"] = source(
        "replace",
        json!({"type": "boolean", "description": "Replace the resource of the same kind and name."}),
        false,
    );
    definitions["PlanSource"] =
        source("artifact", json!({"type": "string", "description": "The resources of another artifact."}), true);
    definitions["Step"]["additionalProperties"] = false.into();
    definitions["Step"]["oneOf"] = one_of_keys(steps.iter().map(|step| step.0).collect());
    steps.into_iter().for_each(|(key, schema)| definitions["Step"]["properties"][key] = schema.into());
    definitions.as_object_mut().into_iter().flat_map(Map::values_mut).for_each(loosen);
    definitions["Parameter"] =
        json!({"type": "string", "pattern": r"\$\{\{.*\}\}", "description": "A parameter: ${{ params.NAME }}."});

    let by_kind = specs.map(
        |(kind, spec)| json!({"if": {"properties": {"kind": {"const": kind}}}, "then": {"properties": {"spec": spec}}}),
    );
    let schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "krm-overlay",
        "type": "object",
        "required": ["apiVersion", "kind", "spec"],
        "additionalProperties": false,
        "properties": {"apiVersion": {"const": API_VERSION}, "kind": {"enum": ["Overlay", "Plan"]}, "metadata": {"type": "object"}, "spec": {"type": "object"}},
        "allOf": by_kind,
        "$defs": definitions,
    });
    format!("{schema:#}\n")
}

/// Allows what the config reader allows: a parameter for any value, any scalar for a string, and null for an empty map or list.
fn loosen(schema: &mut Value) {
    let Some(schema) = schema.as_object_mut() else { return };
    if let Some(types) = schema.get_mut("type") {
        let mut names: Vec<Value> = types.as_array().cloned().unwrap_or_else(|| vec![types.clone()]);
        let has = |names: &[Value], name: &str| names.contains(&name.into());
        let more: &[&str] = if has(&names, "string") {
            &["number", "boolean"]
        } else if has(&names, "object") || has(&names, "array") {
            &["null"]
        } else {
            &[]
        };
        let missing: Vec<Value> = more.iter().filter(|name| !has(&names, name)).map(|&name| name.into()).collect();
        names.extend(missing);
        *types = names.into();
    }
    for (keyword, inner) in schema {
        match (keyword.as_str(), inner) {
            ("properties", Value::Object(properties)) => properties.values_mut().for_each(or_parameter),
            ("items" | "additionalProperties", inner @ Value::Object(_)) => or_parameter(inner),
            ("anyOf", Value::Array(choices)) => choices.iter_mut().for_each(loosen),
            _ => {}
        }
    }
}

fn or_parameter(schema: &mut Value) {
    loosen(schema);
    let description = schema.as_object_mut().and_then(|schema| schema.remove("description"));
    *schema = json!({"anyOf": [schema.take(), {"$ref": "#/$defs/Parameter"}]});
    description.into_iter().for_each(|description| schema["description"] = description);
}
