//! A single patch of the `patch` step: a strategic merge patch, a JSON merge patch or a JSON patch.
//!
//! `config.rs` builds a [`PatchBody`] from the config, and `step.rs` applies it without needing to
//! know its type. JSON merge patch is short enough to be implemented here.

use std::collections::HashSet;

use krm_kube::schema::Schema;
use krm_yaml::{Node, Value};

use super::directives::{Mode, is_deletion, is_wildcard};
use super::error::PatchError;
use super::json_patch::JsonPatch;
use super::strategic::StrategicMerger;
use crate::diagnostic::Diagnostic;
use crate::functions::shared::typing::{self, Retype};

/// The content of a patch, without the resources that it targets.
pub enum PatchBody {
    /// A strategic merge patch, from `merge`, `defaults` or `file`.
    Merge(Node, Mode),
    /// A JSON merge patch (RFC 7386), from `jsonMerge`.
    JsonMerge(Node),
    /// A JSON patch (RFC 6902), from `json` or `file`.
    Json(JsonPatch),
}

impl PatchBody {
    /// Returns a patched copy of `old`, or `None` if the patch deletes it. `schema` describes
    /// `old`, and `merger` comes from [`Self::new_merger`].
    pub fn apply(
        &self,
        old: Value<'_>,
        schema: Schema<'_>,
        merger: &mut StrategicMerger,
    ) -> Result<Option<Node>, PatchError> {
        // A value that comes from a parameter takes the type of the field that it is written to.
        let fitted = |patch: &Node| typing::fitted(patch.value(), old, schema, Retype::Parameters);
        match self {
            Self::Merge(patch, _) => merger.merge(old, fitted(patch)?.value(), schema),
            Self::JsonMerge(patch) => Ok(Some(json_merge(old, fitted(patch)?.value()))),
            Self::Json(patch) => patch.apply(old, schema).map(Some),
        }
    }

    /// Creates the state to share between all applications of this patch. Only a strategic merge
    /// patch uses it.
    pub fn new_merger(&self) -> StrategicMerger {
        StrategicMerger::new(if let Self::Merge(_, mode) = self {
            *mode
        } else {
            Mode::Overwrite
        })
    }

    /// Whether the patch has `$patch: delete` at its top, and so deletes its whole target.
    pub fn is_deletion(&self) -> bool {
        matches!(self, Self::Merge(patch, _) if is_deletion(patch.value()))
    }

    /// Whether the patch can copy or move an existing value into another field.
    pub fn can_copy(&self) -> bool {
        matches!(self, Self::Json(patch) if patch.has_copy_or_move())
    }

    /// Returns a warning for each `$patch: delete` list item that matched nothing in any of the
    /// values that `merger` was used on. Wildcard items (`name: "*"`) need not match.
    pub fn unused_deletions(&self, merger: &StrategicMerger) -> Vec<Diagnostic> {
        let Self::Merge(patch, _) = self else {
            return Vec::new();
        };
        let used: HashSet<_> = merger.used_deletions.iter().map(Node::value).collect();
        let mut warnings = Vec::new();
        patch.value().walk(|trail, item| {
            let deletes_named_item = trail.parent(0).is_seq()
                && is_deletion(item)
                && !item.entries().any(|(_, value)| is_wildcard(value));
            if deletes_named_item && !used.contains(&item) {
                let message = format!("`$patch: delete` at {} matches no item", trail.path());
                warnings.push(Diagnostic::warning(message).at(item.position()));
            }
            true
        });
        warnings
    }
}

/// Applies a JSON merge patch (RFC 7386): maps are merged key by key, a null removes its key, and
/// any other value, even a list, replaces the old one.
fn json_merge(old: Value<'_>, patch: Value<'_>) -> Node {
    if !patch.is_map() {
        return patch.to_node();
    }
    let mut map = if old.is_map() {
        old.to_node()
    } else {
        Node::empty_map()
    };
    for (key, value) in patch.entries() {
        if value.is_unset() {
            map.remove_key(key);
        } else {
            map.insert(key, json_merge(old.get(key), value));
        }
    }
    map
}
