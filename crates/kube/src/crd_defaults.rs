//! Fills a custom resource with the `default` values of its CRD's schema, as the API server does
//! before it validates the resource or applies policies to it.

use krm_yaml::{Growth, Node, Value};

use crate::crd_schema::{child_schema, is_on};

/// A copy of `value` without disallowed nulls and with the schema's defaults. Defaults nested in
/// defaults can multiply, so this fails if they add too much; the error names the limit.
pub fn with_crd_defaults(value: Value<'_>, schema: Value<'_>) -> Result<Node, String> {
    DefaultFiller::default().fill(value, schema)
}

/// Fills in defaults, and counts how much they have added.
#[derive(Default)]
struct DefaultFiller {
    growth: Growth,
}

impl DefaultFiller {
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

    /// The value with defaults filled in below it. A missing value, or a null that the schema does
    /// not allow, is replaced by the schema's `default`, or by `None` if there is none.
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
