//! Recognises kustomization files, and the names that kustomize generates.
//!
//! This is for code that meets them outside a kustomize build. For example, `diff` pairs two
//! generated ConfigMaps whose names differ only in the hash suffix.

use krm_yaml::Value;

use super::identity::Identity;

/// Whether a document is a kustomization or a Component. kustomize does not require a `kind`, so a
/// document without one is recognised by the usual keys.
pub fn looks_like_one(root: Value<'_>) -> bool {
    match root.get("kind").as_str() {
        Some(kind) => matches!(kind, "Kustomization" | "Component"),
        None => ["resources", "bases", "patches", "transformers"]
            .iter()
            .any(|key| root.get(key).is_seq()),
    }
}

/// A resource's name without the content hash that kustomize's generators append: `web` for the
/// ConfigMap `web-7g2c6t9hbf`.
pub fn stable_name(identity: &Identity) -> &str {
    const HASH_LENGTH: usize = 10;
    const HASH_DIGITS: &str = "2456789bcdfghkmt";
    let name = identity.name_or_generate_name();
    let is_hash = |text: &str| {
        text.len() == HASH_LENGTH && text.chars().all(|digit| HASH_DIGITS.contains(digit))
    };
    let may_be_generated = identity.is("ConfigMap", "") || identity.is_secret();
    match name.rsplit_once('-') {
        Some((stem, hash)) if may_be_generated && is_hash(hash) => stem,
        _ => name,
    }
}
