//! Describes the steps and their keys for `kubectl overlay explain`. The text comes from the JSON
//! Schema, and so from the doc comments of the config types.

use schemars::JsonSchema;
use serde_json::{Map, Value, json};

use super::json_schema::definitions;
use super::registry::Registry;
use crate::diagnostic::{Error, Result, suggestion};

/// What there is to say about a step or a key.
pub struct KeyDescription {
    pub name: String,
    /// Such as `string`, `map or list` or `install | name`.
    pub value_type: String,
    pub is_required: bool,
    /// The first paragraph is a summary. An example may follow, in a Markdown code block.
    pub text: String,
}

pub struct Reference {
    definitions: Map<String, Value>,
    /// A schema whose properties are the topics: the keys of a step, `overlay` and `plan`.
    top: Value,
}

impl Reference {
    pub fn new<PlanSpec: JsonSchema>(registry: &Registry) -> Self {
        let definitions = definitions::<PlanSpec>(registry);
        let step = definitions.get("Step").unwrap_or(&Value::Null);
        let mut top = json!({"properties": step["properties"]});
        top["properties"]["overlay"] = json!({"$ref": "#/$defs/Overlay"});
        top["properties"]["plan"] = json!({"$ref": "#/$defs/Plan"});
        Self { definitions, top }
    }

    /// The keys that a path such as `add.helm.chart` can start with.
    pub fn topics(&self) -> Vec<KeyDescription> {
        self.keys_of(&self.top)
    }

    /// The key at a dotted path, and the keys directly below it.
    pub fn look_up(&self, path: &str) -> Result<(KeyDescription, Vec<KeyDescription>)> {
        let (mut parent, mut schema, mut reached) = (&self.top, &self.top, Vec::new());
        for name in path.split('.') {
            let owner = self.map_in(schema).ok_or_else(|| {
                let reached = reached.join(".");
                Error::new(format!(
                    "`{reached}` has no keys to explain; ask for `{reached}` itself"
                ))
            })?;
            parent = owner;
            schema = owner["properties"].get(name).ok_or_else(|| {
                let known = self.keys_of(owner).into_iter().map(|key| key.name);
                let advice = suggestion(name, known);
                Error::new(match reached.join(".").as_str() {
                    "" => format!("there is no step `{name}`; {advice}"),
                    reached => format!("`{reached}` has no key `{name}`; {advice}"),
                })
            })?;
            reached.push(name);
        }
        let name = reached.last().copied().unwrap_or_default();
        let keys = self.map_in(schema).map(|map| self.keys_of(map));
        Ok((self.describe(parent, name), keys.unwrap_or_default()))
    }

    fn keys_of(&self, map: &Value) -> Vec<KeyDescription> {
        let names = map["properties"]
            .as_object()
            .into_iter()
            .flat_map(Map::keys);
        names.map(|name| self.describe(map, name)).collect()
    }

    fn describe(&self, map: &Value, name: &str) -> KeyDescription {
        let schema = &map["properties"][name];
        let mut required = map["required"].as_array().into_iter().flatten();
        let own_text = schema["description"].as_str();
        let text = own_text.or_else(|| self.target_of(schema)?["description"].as_str());
        KeyDescription {
            name: name.to_owned(),
            value_type: self.type_of(schema),
            is_required: required.any(|key| key == name),
            text: text.unwrap_or_default().to_owned(),
        }
    }

    /// The definition that a `$ref` names.
    fn target_of(&self, schema: &Value) -> Option<&Value> {
        let name = schema["$ref"].as_str()?.strip_prefix("#/$defs/")?;
        self.definitions.get(name)
    }

    /// The forms that a value may take, each without `$ref`, `anyOf` and `oneOf`.
    fn forms<'a>(&'a self, schema: &'a Value) -> Vec<&'a Value> {
        if let Some(target) = self.target_of(schema) {
            return self.forms(target);
        }
        match schema.get("anyOf").or(schema.get("oneOf")) {
            // Beside `properties`, a `oneOf` only says which keys exclude each other.
            Some(Value::Array(choices)) if schema.get("properties").is_none() => choices
                .iter()
                .flat_map(|choice| self.forms(choice))
                .collect(),
            _ => vec![schema],
        }
    }

    /// The map with known keys that a value is, or that its items are.
    fn map_in<'a>(&'a self, schema: &'a Value) -> Option<&'a Value> {
        self.forms(schema).into_iter().find_map(|form| {
            if form.get("properties").is_some() {
                return Some(form);
            }
            self.map_in(form.get("items").or(form.get("additionalProperties"))?)
        })
    }

    fn type_of(&self, schema: &Value) -> String {
        let mut choices = Vec::new();
        let mut types = Vec::new();
        for form in self.forms(schema) {
            let listed = form["enum"].as_array().into_iter().flatten();
            let values = Vec::from_iter(listed.chain(form.get("const")).filter_map(Value::as_str));
            let names = match &form["type"] {
                _ if !values.is_empty() => Vec::new(),
                Value::Array(names) => names.iter().filter_map(Value::as_str).collect(),
                name => vec![name.as_str().unwrap_or("any")],
            };
            choices.extend(values);
            types.extend(names.into_iter().filter_map(|name| match name {
                "null" => None,
                "object" => Some("map"),
                "array" => Some("list"),
                other => Some(other),
            }));
        }
        types.dedup();
        match &choices[..] {
            [] if types.contains(&"any") => "any".to_owned(),
            [] => types.join(" or "),
            choices => choices.join(" | "),
        }
    }
}
