//! One patch, of any of the three types.

use std::collections::HashSet;

use krm_kube::schema::Schema;
use krm_yaml::{Node, Value};

use super::directives::{Mode, is_deletion, is_wildcard};
use super::error::PatchError;
use super::json_patch::JsonPatch;
use super::strategic::StrategicMerger;
use crate::diagnostic::Diagnostic;
use crate::functions::shared::typing::{self, Retype};

pub enum PatchBody {
    Merge(Node, Mode),
    JsonMerge(Node),
    Json(JsonPatch),
}

impl PatchBody {
    /// The patched value; none if the patch deletes it.
    pub fn apply(
        &self,
        old: Value<'_>,
        schema: Schema<'_>,
        merger: &mut StrategicMerger,
    ) -> Result<Option<Node>, PatchError> {
        let fitted = |patch: &Node| typing::fitted(patch.value(), old, schema, Retype::Parameters);
        match self {
            Self::Merge(patch, _) => merger.merge(old, fitted(patch)?.value(), schema),
            Self::JsonMerge(patch) => Ok(Some(json_merge(old, fitted(patch)?.value()))),
            Self::Json(patch) => patch.apply(old, schema).map(Some),
        }
    }

    pub fn merger(&self) -> StrategicMerger {
        StrategicMerger::new(if let Self::Merge(_, mode) = self {
            *mode
        } else {
            Mode::Overwrite
        })
    }

    /// Whether it deletes the whole value that it is applied to.
    pub fn is_deletion(&self) -> bool {
        matches!(self, Self::Merge(patch, _) if is_deletion(patch.value()))
    }

    /// Whether it can put a value into another field.
    pub fn can_copy(&self) -> bool {
        matches!(self, Self::Json(patch) if patch.has_copy_or_move())
    }

    /// A warning for each list item that the patch deletes, but that `merger` has found nowhere.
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
