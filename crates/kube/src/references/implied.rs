//! What a controller makes from a resource, under that resource's name.

use crate::object::Object;

/// The kind of it, which is in the core group.
pub fn implied_kind(object: Object<'_>) -> Option<&'static str> {
    let identity = object.identity;
    let has_target_name = || {
        let target = object.root.get("spec").get("target");
        !target.get("name").raw_text().is_empty()
    };
    match (identity.kind(), identity.group()) {
        ("Service", "") => Some("Endpoints"),
        ("SealedSecret", _) => Some("Secret"),
        ("ExternalSecret", _) if !has_target_name() => Some("Secret"),
        _ => None,
    }
}
