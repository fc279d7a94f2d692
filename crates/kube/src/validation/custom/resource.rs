//! Judging a custom resource by its CRD, in the server's order: defaults, schema, rules.

use krm_yaml::Value;

use super::cel_rules::CelRules;
use super::defaults;
use super::open_api::{Level, OpenApi};
use crate::cel::Budget;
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
    let mut resource = match defaults::filled_in(root.value, schema) {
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
