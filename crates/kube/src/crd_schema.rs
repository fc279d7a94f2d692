//! Reading the OpenAPI schema of a CRD, with the keywords that Kubernetes adds.

use krm_yaml::Value;

pub const EMBEDDED_RESOURCE: &str = "x-kubernetes-embedded-resource";
pub const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
pub const LIST_KEYS: &str = "x-kubernetes-list-map-keys";
pub const LIST_TYPE: &str = "x-kubernetes-list-type";
pub const PRESERVE_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";
pub const VALIDATIONS: &str = "x-kubernetes-validations";

/// A resource has these fields, whether or not its schema lists them.
pub const RESOURCE_FIELDS: [&str; 3] = ["apiVersion", "kind", "metadata"];

pub fn is_on(schema: Value<'_>, keyword: &str) -> bool {
    schema.get(keyword).as_bool() == Some(true)
}

/// The schema of a key's value, in an object that a CRD describes.
pub fn child_schema<'a>(schema: Value<'a>, key: &str) -> Value<'a> {
    let property = schema.get("properties").get(key);
    if property.exists() {
        property
    } else {
        schema.get("additionalProperties")
    }
}
