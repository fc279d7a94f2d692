//! Decides whether renaming or moving a Bitnami SealedSecret would stop it from decrypting.
//!
//! A SealedSecret is encrypted for one name and one namespace. The annotation
//! `sealedsecrets.bitnami.com/namespace-wide` frees the name, and `cluster-wide` frees both. The
//! `namespace` and `rename` steps check this before they change either.

use krm_yaml::Path;

use super::annotations;
use super::object::Object;

fn has_scope(object: Object<'_>, scope: &str) -> bool {
    annotations::of(object.root)
        .get(&format!("sealedsecrets.bitnami.com/{scope}"))
        .text()
        == Some("true")
}

/// Whether this is a SealedSecret that only decrypts in its original namespace.
pub fn is_sealed_for_namespace(object: Object<'_>) -> bool {
    object.identity.is("SealedSecret", "bitnami.com") && !has_scope(object, "cluster-wide")
}

/// Whether this is a SealedSecret that only decrypts under its original name.
pub fn is_sealed_for_name(object: Object<'_>) -> bool {
    is_sealed_for_namespace(object) && !has_scope(object, "namespace-wide")
}

/// The field that a user lists under a step's `ignore` to move or rename a SealedSecret anyway.
pub fn encrypted_field() -> Path {
    Path::of(&["spec", "encryptedData"])
}

/// The message for a SealedSecret whose `field`, either "name" or "namespace", changes.
pub fn advice(field: &str) -> String {
    format!(
        "it was sealed for its old {field} and will not decrypt; seal it again for the new one, \
        leave it out with `except`, or list $.spec.encryptedData under `ignore`"
    )
}

/// The namespace for which a SealedSecret was sealed: its own, or else that of its template.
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
