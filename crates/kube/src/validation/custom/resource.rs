//! Validates a custom resource against its CRD, in the same order as the API server:
//!
//! 1. Drop the nulls that the schema does not allow, and fill in the `default` values.
//! 2. Check the result against the OpenAPI schema (`open_api.rs`).
//! 3. Evaluate the CEL rules in `x-kubernetes-validations` (`cel_rules.rs`).

use krm_yaml::{Growth, Node, Value};

use super::cel_rules::CelRuleCache;
use super::open_api::{ExtraFields, OpenApiChecker};
use crate::cel::Budget;
use crate::crd_schema::{child_schema, is_on};
use crate::schema::Schema;
use crate::validation::cursor::{Cursor, ErrorCollector, Sensitivity};
use crate::validation::error::{Cause, ValidationError};

/// The errors that the CRD finds in the resource at `root`. `version` is the entry of the CRD's
/// `spec.versions` that the resource uses. `root_schema` is used only to suggest where a misplaced
/// field belongs.
pub fn errors(
    root: Cursor<'_>,
    version: Value<'_>,
    root_schema: Schema<'_>,
    cel_rules: &CelRuleCache,
) -> Vec<ValidationError> {
    // A CRD can constrain nothing in `metadata` but the name, so other edits there need no check.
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
        // With a `status` subresource, only the controller can write `status`.
        resource.remove_key("status");
    }

    let collector = ErrorCollector::new(root.version(), Sensitivity::Public);
    let root = collector.cursor(resource.value(), None);
    OpenApiChecker {
        root_schema,
        cel_rules,
    }
    .check(root, schema, ExtraFields::Resource);
    let mut errors = collector.take();
    // Skip the rules if a field is missing or has the wrong type. They would fail to evaluate, or
    // only repeat that error.
    if !errors
        .iter()
        .any(|error| matches!(error.cause, Cause::WrongType | Cause::Presence))
    {
        cel_rules.check(root, schema, &mut Budget::for_resource());
        errors.append(&mut collector.take());
    }
    errors
}

/// A copy of `value` without disallowed nulls and with the schema's defaults. Defaults nested in
/// defaults can multiply, so this fails if they add too much; the error names the limit.
fn with_defaults(value: Value<'_>, schema: Value<'_>) -> Result<Node, String> {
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
