//! Judging a custom resource by its CRD, in the server's order: defaults, schema, rules.

use krm_yaml::{Growth, Node, Value};

use super::cel_rules::CelRules;
use super::open_api::{Level, OpenApi};
use crate::cel::Budget;
use crate::crd_schema::{child_schema, is_on};
use crate::schema::Schema;
use crate::validation::cursor::{Cursor, Findings, Sensitivity};
use crate::validation::error::{Cause, ValidationError};

/// `version` is the resource's entry in the CRD's `versions`.
pub fn errors(
    root: Cursor<'_>,
    version: Value<'_>,
    for_hints: Schema<'_>,
    cel_rules: &CelRules,
) -> Vec<ValidationError> {
    // Of the metadata, a CRD can judge only the name.
    let mut is_affected = root.is_new();
    root.for_each_change(|key, field| {
        is_affected |= key != "metadata" || !field.get("name").is_unchanged();
    });
    if !is_affected {
        return Vec::new();
    }

    let schema = version.get("schema").get("openAPIV3Schema");
    let mut resource = match with_defaults(root.value, schema) {
        Ok(resource) => resource,
        Err(limit) => {
            root.refuse(format!("the defaults of its CRD grow it past {limit}"));
            return Vec::new();
        }
    };
    if version.get("subresources").get("status").is_map() {
        // Only its controller can write it then.
        resource.remove_key("status");
    }

    let findings = Findings::new(root.version(), Sensitivity::Public);
    let root = findings.cursor(resource.value(), None);
    OpenApi {
        for_hints,
        cel_rules,
    }
    .check(root, schema, Level::Resource);
    let mut faults = findings.take();
    // A rule could not be evaluated, or would only say the same again.
    if !faults
        .iter()
        .any(|fault| matches!(fault.cause, Cause::WrongType | Cause::Presence))
    {
        cel_rules.check(root, schema, &mut Budget::for_resource());
        faults.append(&mut findings.take());
    }
    faults
}

/// Fails with the limit that the defaults pass, as those inside defaults can multiply.
fn with_defaults(value: Value<'_>, schema: Value<'_>) -> Result<Node, String> {
    Filler::default().fill(value, schema)
}

#[derive(Default)]
struct Filler {
    growth: Growth,
}

impl Filler {
    fn fill(&mut self, value: Value<'_>, schema: Value<'_>) -> Result<Node, String> {
        if value.is_map() && schema.is_map() {
            return self.fill_map(value, schema);
        }
        let item_schema = schema.get("items");
        if !value.is_seq() || !item_schema.is_map() {
            return Ok(value.to_node());
        }
        let mut items = Vec::new();
        for item in value.items() {
            items.push(
                self.value_or_default(item, item_schema)?
                    .unwrap_or_else(Node::null),
            );
        }
        Ok(Node::seq(items))
    }

    fn fill_map(&mut self, map: Value<'_>, schema: Value<'_>) -> Result<Node, String> {
        let mut filled = Node::empty_map();
        for (key, value) in map.entries() {
            if let Some(value) = self.value_or_default(value, child_schema(schema, key))? {
                filled.insert(key, value);
            }
        }
        for (key, property) in schema.get("properties").entries() {
            if !filled.value().get(key).exists()
                && let Some(default) = self.value_or_default(Value::MISSING, property)?
            {
                filled.insert(key, default);
            }
        }
        Ok(filled)
    }

    fn value_or_default(
        &mut self,
        value: Value<'_>,
        schema: Value<'_>,
    ) -> Result<Option<Node>, String> {
        let allows_null = !schema.is_map() || is_on(schema, "nullable");
        if !value.is_unset() || (value.exists() && allows_null) {
            return self.fill(value, schema).map(Some);
        }
        let default = schema.get("default");
        if default.is_unset() {
            return Ok(None);
        }
        self.growth
            .add(default.size())
            .map_err(|limit| limit.to_string())?;
        self.fill(default, schema).map(Some)
    }
}
