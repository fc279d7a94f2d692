//! A SealedSecret is encrypted for its name and namespace, unless its scope says otherwise.

use krm_yaml::Path;

use super::annotations;
use super::object::Object;

fn has_scope(object: Object<'_>, scope: &str) -> bool {
    annotations::of(object.root)
        .get(&format!("sealedsecrets.bitnami.com/{scope}"))
        .text()
        == Some("true")
}

pub fn is_sealed_for_namespace(object: Object<'_>) -> bool {
    object.identity.is("SealedSecret", "bitnami.com") && !has_scope(object, "cluster-wide")
}

pub fn is_sealed_for_name(object: Object<'_>) -> bool {
    is_sealed_for_namespace(object) && !has_scope(object, "namespace-wide")
}

/// The field that `ignore` must name for a step to move or rename a SealedSecret all the same.
pub fn encrypted_field() -> Path {
    Path::of(&["spec", "encryptedData"])
}

/// What to say when the `name` or `namespace` that it was sealed for changes.
pub fn advice(field: &str) -> String {
    format!(
        "it was sealed for its old {field} and will not decrypt; seal it again for the new one, \
        leave it out with `except`, or list $.spec.encryptedData under `ignore`"
    )
}

/// The namespace that it was sealed for, if it shows one.
pub fn sealed_namespace(object: Object<'_>) -> Option<&str> {
    let template = object.root.get("spec").get("template").get("metadata");
    let namespaces = [
        object.identity.namespace(),
        template.get("namespace").raw_text(),
    ];
    namespaces
        .into_iter()
        .find(|namespace| !namespace.is_empty())
}
