//! Validates a custom resource against its CRD, in the same order as the API server:
//!
//! 1. Drop the nulls that the schema does not allow, and fill in the `default` values.
//! 2. Check the result against the OpenAPI schema (`open_api.rs`).
//! 3. Evaluate the CEL rules in `x-kubernetes-validations` (`cel_rules.rs`).

use krm_yaml::Value;

use super::cel_rules::CelRuleCache;
use super::open_api::{ExtraFields, OpenApiChecker};
use crate::cel::Budget;
use crate::crd_defaults::with_crd_defaults;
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
    let mut resource = match with_crd_defaults(root.value, schema) {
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
