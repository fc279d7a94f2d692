//! Helpers for reading a CRD's `openAPIV3Schema`, and the names of the `x-kubernetes-*` keywords
//! that Kubernetes adds to OpenAPI.
//!
//! They are shared by [`crate::schema`], which guides edits, and by the validation of custom
//! resources.

use krm_yaml::Value;

pub const EMBEDDED_RESOURCE: &str = "x-kubernetes-embedded-resource";
pub const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
pub const LIST_KEYS: &str = "x-kubernetes-list-map-keys";
pub const LIST_TYPE: &str = "x-kubernetes-list-type";
pub const PRESERVE_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";
pub const VALIDATIONS: &str = "x-kubernetes-validations";

/// The fields that every resource has, whether or not its schema lists them.
pub const RESOURCE_FIELDS: [&str; 3] = ["apiVersion", "kind", "metadata"];

/// Whether the schema sets a boolean keyword to `true`.
pub fn is_on(schema: Value<'_>, keyword: &str) -> bool {
    schema.get(keyword).as_bool() == Some(true)
}

/// Given an object's schema, returns the schema of the value under `key`: its entry in
/// `properties`, or else `additionalProperties`.
pub fn child_schema<'a>(schema: Value<'a>, key: &str) -> Value<'a> {
    let property = schema.get("properties").get(key);
    if property.exists() {
        property
    } else {
        schema.get("additionalProperties")
    }
}
