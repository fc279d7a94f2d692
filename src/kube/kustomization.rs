//! Telling a kustomization from other documents, to advise someone who gave one by mistake.

use crate::yaml::Value;

/// kustomize needs no `kind` in its file, so the usual keys count too.
pub fn looks_like_one(root: Value<'_>) -> bool {
    match root.get("kind").as_str() {
        Some(kind) => matches!(kind, "Kustomization" | "Component"),
        None => ["resources", "bases", "patches", "transformers"]
            .iter()
            .any(|key| root.get(key).is_seq()),
    }
}
