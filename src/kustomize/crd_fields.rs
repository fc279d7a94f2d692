//! Implements a kustomization's `crds`, which teaches transformers about the fields of custom kinds.
//!
//! Despite its name, the key takes no CustomResourceDefinitions. It takes maps from Go type names to
//! OpenAPI schemas, in which extensions such as `x-kubernetes-object-ref-kind` mark fields. This
//! module turns such a file into the `configurations` file that means the same.

use krm_yaml::{Node, Value};

use crate::diagnostic::{Error, Result};

/// Each extension that marks a field, with the section of `configurations` that gets the field.
const SECTIONS: [(&str, &str); 3] = [
    ("x-kubernetes-annotation", "commonAnnotations"),
    ("x-kubernetes-label-selector", "commonLabels"),
    ("x-kubernetes-identity", "namePrefix"),
];

/// Types that each use the next twice would otherwise take exponential time.
const MAX_FIELDS: usize = 1_000_000;

pub fn as_configuration(types: Value<'_>) -> Result<Node> {
    if !types.is_map()
        || types
            .entries()
            .any(|(_, definition)| definition.text().is_some())
    {
        return Err(Error::at(
            types,
            "`crds` takes a map from type names to OpenAPI definitions; \
            list a CustomResourceDefinition under `resources`",
        ));
    }
    let mut search = MarkedFieldSearch {
        types,
        configuration: Node::empty_map(),
        enclosing_types: Vec::new(),
        fields_seen: 0,
    };
    for (name, definition) in types.entries() {
        let has = |key| properties(definition).get(key).exists();
        if has("apiVersion") && has("kind") && has("metadata") {
            search.visit(name.rsplit('.').next().unwrap_or(name), name, "")?;
        }
    }
    Ok(search.configuration)
}

fn properties(definition: Value<'_>) -> Value<'_> {
    let schema = definition
        .entries()
        .find(|(key, _)| key.eq_ignore_ascii_case("schema"));
    schema.map_or(Value::MISSING, |(_, schema)| schema.get("properties"))
}

struct MarkedFieldSearch<'a> {
    types: Value<'a>,
    configuration: Node,
    /// The types on the way to the current field. A type that holds itself is not entered again.
    enclosing_types: Vec<&'a str>,
    fields_seen: usize,
}

impl<'a> MarkedFieldSearch<'a> {
    /// Visits the fields of the type `name`, which is at `prefix` in resources of `kind`.
    fn visit(&mut self, kind: &str, name: &'a str, prefix: &str) -> Result<()> {
        if self.enclosing_types.contains(&name) || self.enclosing_types.len() > krm_yaml::MAX_DEPTH
        {
            return Ok(());
        }
        self.enclosing_types.push(name);
        for (key, field) in properties(self.types.get(name)).entries() {
            self.fields_seen += 1;
            if self.fields_seen > MAX_FIELDS {
                return Err(Error::at(
                    field,
                    "these types have over a million fields; list only \
                    the types that you need under `crds`",
                ));
            }
            let path = format!("{prefix}{key}");
            for (extension, section) in SECTIONS {
                if field.get(extension).as_str().is_some() {
                    self.add(section, field_spec(kind, &path));
                }
            }
            let target = |part: &str| {
                field
                    .get(&format!("x-kubernetes-object-ref-{part}"))
                    .as_str()
            };
            if let (Some(version), Some(target_kind)) = (target("api-version"), target("kind")) {
                let path = format!("{path}/{}", target("name-key").unwrap_or("name"));
                self.add(
                    "nameReference",
                    Node::map([
                        ("version", Node::string(version)),
                        ("kind", Node::string(target_kind)),
                        ("fieldSpecs", Node::seq([field_spec(kind, &path)])),
                    ]),
                );
            }
            if let Some(inner) = field.get("$ref").as_str() {
                self.visit(kind, inner, &format!("{path}/"))?;
            }
        }
        self.enclosing_types.pop();
        Ok(())
    }

    fn add(&mut self, section: &str, entry: Node) {
        let mut list = self
            .configuration
            .remove_key(section)
            .unwrap_or_else(|| Node::seq([]));
        if let Some(items) = list.items_mut() {
            items.push(entry);
        }
        self.configuration.insert(section, list);
    }
}

fn field_spec(kind: &str, path: &str) -> Node {
    Node::map([("kind", Node::string(kind)), ("path", Node::string(path))])
}
