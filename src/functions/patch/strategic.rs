//! Strategic merge patch, for the `patch` step's `merge`, `defaults` and `file`.
//!
//! Maps merge key by key, and a null removes a key. The schema says how a list merges: by a merge
//! key (containers by `name`), as a set (`finalizers`), or by being replaced. Directives such as
//! `$patch: delete` override this. Unlike in kubectl, list items keep their order and new ones go
//! last, since init containers and `$(VAR)` references depend on the order.
//! `functions/patch/README.md` lists the other differences.

use std::collections::HashSet;

use krm_kube::schema::{MergeKey, MergeStrategy, Schema};
use krm_yaml::{Node, Value};

use super::directives::{
    DELETE_FROM, Mode, PatchDirective, RETAIN_KEYS, SET_ORDER, explicit_merge_key, is_deletion,
    is_directive, is_wildcard,
};
use super::error::PatchError;
use super::lists::{self, key_path, key_value};
use super::{choices, matching};
use crate::functions::shared::typing::MapForList;

type MergeResult<T> = std::result::Result<T, PatchError>;

/// Applies one patch to any number of values.
pub struct StrategicMerger {
    mode: Mode,
    /// The patch's `$patch: delete` list items that have matched so far. The step warns about the
    /// others.
    pub used_deletions: Vec<Node>,
}

impl StrategicMerger {
    pub fn new(mode: Mode) -> Self {
        Self {
            mode,
            used_deletions: Vec::new(),
        }
    }

    /// Returns `old` merged with `patch`, or `None` if the result is no value at all, as when the
    /// patch removes it. `old` may be missing, and `schema` describes it.
    pub fn merge(
        &mut self,
        old: Value<'_>,
        patch: Value<'_>,
        schema: Schema<'_>,
    ) -> MergeResult<Option<Node>> {
        let are_same_collection_type =
            (old.is_map() && patch.is_map()) || (old.is_seq() && patch.is_seq());
        // `defaults` descends into maps and lists, but never replaces or removes a value.
        if self.mode == Mode::FillIn
            && !are_same_collection_type
            && (!old.is_unset() || patch.is_unset())
        {
            return Ok(old.exists().then(|| old.to_node()));
        }
        if patch.is_unset() {
            return Ok(None);
        }
        if patch.is_seq() {
            return self.merge_lists(old, patch, schema).map(Some);
        }
        if !patch.is_map() {
            return Ok(Some(patch.to_node()));
        }
        match PatchDirective::of(patch) {
            None if old.is_seq() && patch.has_children() => {
                Err(PatchError::in_patch(patch, MapForList::MESSAGE))
            }
            Some(PatchDirective::Delete) => Ok(None),
            Some(PatchDirective::Replace) => {
                self.merge_maps(Value::MISSING, patch, schema).map(Some)
            }
            _ => self.merge_maps(old, patch, schema).map(Some),
        }
    }

    fn merge_maps(
        &mut self,
        old: Value<'_>,
        patch: Value<'_>,
        schema: Schema<'_>,
    ) -> MergeResult<Node> {
        let schema = schema.refined(old, patch);
        // Where fields exclude each other, `merge` drops the old one and `defaults` the new one.
        let (skipped_keys, removed_keys) = match self.mode {
            Mode::Overwrite => (Vec::new(), implicitly_removed_keys(old, patch, schema)),
            Mode::FillIn => (
                choices::conflicting_defaults(patch, old, schema),
                Vec::new(),
            ),
        };
        let mut map = if old.is_map() {
            old.to_node()
        } else {
            Node::empty_map()
        };
        for (key, value) in patch
            .entries()
            .filter(|(key, _)| !is_directive(key) && !skipped_keys.contains(key))
        {
            let old_value = old.get(key);
            // In a container, `name: "*"` means any container. It is not a new name.
            if key == "name" && is_wildcard(value) && old_value.exists() && schema.is_container() {
                continue;
            }
            let Some(new) = self
                .merge(old_value, value, schema.field(key))
                .map_err(|error| error.under_key(key))?
            else {
                map.remove_key(key);
                continue;
            };
            // Removing keys from a map that does not exist must not create an empty map.
            let only_removes =
                old_value.is_unset() && value.has_children() && !new.value().has_children();
            if !only_removes {
                map.insert(key, new);
            }
        }
        for key in removed_keys {
            map.remove_key(key);
        }
        apply_list_directives(&mut map, old, patch, schema);
        Ok(map)
    }

    /// Merges a list in the way that the patch's directives say, or else the schema.
    fn merge_lists(
        &mut self,
        old: Value<'_>,
        patch: Value<'_>,
        schema: Schema<'_>,
    ) -> MergeResult<Node> {
        let directive = patch.items().find_map(PatchDirective::for_list);
        let mut patch_items: Vec<_> = patch
            .items()
            .filter(|item| PatchDirective::for_list(*item).is_none())
            .collect();
        let strategy = if let Some(name) = explicit_merge_key(patch) {
            patch_items.remove(0);
            MergeStrategy::ByKeys(vec![MergeKey {
                name,
                default: Value::MISSING,
            }])
        } else if directive == Some(PatchDirective::Replace) {
            MergeStrategy::Replace
        } else {
            schema.merge_strategy()
        };
        let items = match strategy {
            MergeStrategy::ByKeys(keys) => {
                self.merge_by_keys(old, &patch_items, &keys, schema.item())?
            }
            MergeStrategy::Set => union(old, &self.new_items(&patch_items, schema.item())?),
            MergeStrategy::Replace if directive == Some(PatchDirective::Append) => {
                lists::appended(old, &self.new_items(&patch_items, schema.item())?)
            }
            MergeStrategy::Replace if self.mode == Mode::FillIn && old.is_seq() => {
                return Ok(old.to_node());
            }
            MergeStrategy::Replace => {
                return Ok(Node::seq(self.new_items(&patch_items, schema.item())?));
            }
        };
        Ok(Node::seq(items).in_place_of(old))
    }

    /// Converts patch items to the items to add to a list that has no merge key, by removing the
    /// directives inside them. Fails on `$patch: delete`, which needs a key to match by.
    fn new_items(&mut self, patch: &[Value<'_>], schema: Schema<'_>) -> MergeResult<Vec<Node>> {
        let mut items = Vec::new();
        for &item in patch {
            if is_deletion(item) {
                return Err(PatchError::in_patch(
                    item,
                    "the items of this list have no key to delete them by; start the list with \
                    `{$patch: merge, key: KEY}`, use the `delete` step, \
                    or name the CRD under `spec.schemas`",
                ));
            }
            items.push(
                self.merge(Value::MISSING, item, schema)?
                    .unwrap_or_else(|| item.to_node()),
            );
        }
        Ok(items)
    }

    /// Merges a list whose items are identified by `keys`.
    ///
    /// New items are added before a wildcard (`name: "*"`) is applied, and a named patch item wins
    /// over the wildcard. That way, applying the patch a second time changes nothing.
    fn merge_by_keys<'a>(
        &mut self,
        old: Value<'a>,
        patch: &[Value<'a>],
        keys: &[MergeKey<'a>],
        schema: Schema<'_>,
    ) -> MergeResult<Vec<Node>> {
        let (wildcards, named): (Vec<Value<'a>>, Vec<Value<'a>>) = patch
            .iter()
            .partition(|item| is_wildcard(key_value(**item, &keys[0])));
        // A deleted item becomes `None`, so that the indexes of the others stay valid.
        let mut items: Vec<Option<Node>> = old.items().map(|item| Some(item.to_node())).collect();
        let mut item_patches = Vec::new();
        for (&patch_item, mut indexes) in named.iter().zip(matching::matches(old, &named, keys)?) {
            if is_deletion(patch_item) {
                for index in indexes {
                    items[index] = None;
                    self.used_deletions.push(patch_item.to_node());
                }
                continue;
            }
            if indexes.is_empty() {
                // Patch the new item again below, so that it wins over the wildcards.
                if !wildcards.is_empty() {
                    indexes.push(items.len());
                }
                items.push(self.merge(Value::MISSING, patch_item, schema)?);
            }
            item_patches.extend(indexes.into_iter().map(|index| ItemPatch {
                index,
                patch: patch_item.to_node(),
            }));
        }

        let mut wildcard_patches = Vec::new();
        for wildcard in wildcards {
            let mut patch = wildcard.to_node();
            patch.remove(&key_path(wildcard, keys[0].name));
            wildcard_patches.extend((0..items.len()).map(|index| ItemPatch {
                index,
                patch: patch.clone(),
            }));
        }
        // Named items must win: with `merge` the last patch wins, with `defaults` the first.
        let in_order = match self.mode {
            Mode::Overwrite => [wildcard_patches, item_patches],
            Mode::FillIn => [item_patches, wildcard_patches],
        };
        for ItemPatch { index, patch } in in_order.into_iter().flatten() {
            if let Some(old) = items[index].take() {
                let merged = self.merge(old.value(), patch.value(), schema)?;
                items[index] = merged.map(|new| new.in_place_of(old.value()));
            }
        }
        Ok(items.into_iter().flatten().collect())
    }
}

/// A patch for one item of a list.
struct ItemPatch {
    index: usize,
    patch: Node,
}

/// Merges two lists as sets: the old items, followed by each new item that is not yet present.
fn union(old: Value<'_>, new: &[Node]) -> Vec<Node> {
    let mut present: HashSet<_> = old.items().collect();
    let added = new
        .iter()
        .map(Node::value)
        .filter(|item| present.insert(*item));
    old.items().chain(added).map(Value::to_node).collect()
}

/// Returns the keys of `old` to remove although the patch does not name them: those that
/// `$retainKeys` omits or, without that directive, those that conflict with a field that the patch
/// sets (see `choices.rs`).
fn implicitly_removed_keys<'a>(
    old: Value<'a>,
    patch: Value<'_>,
    schema: Schema<'_>,
) -> Vec<&'a str> {
    let retained = patch.get(RETAIN_KEYS);
    if !retained.exists() {
        return choices::excluded_keys(old, patch, schema);
    }
    let old_keys = old.entries().map(|(key, _)| key);
    old_keys
        .filter(|key| !retained.items().any(|kept| kept.raw_text() == *key))
        .collect()
}

/// Applies the `$deleteFromPrimitiveList/FIELD` and `$setElementOrder/FIELD` keys of `patch` to the
/// lists in `map`, which is the result of merging `old` with `patch`.
fn apply_list_directives(map: &mut Node, old: Value<'_>, patch: Value<'_>, schema: Schema<'_>) {
    for (directive, values) in patch.entries() {
        let Some(key) = directive
            .strip_prefix(DELETE_FROM)
            .or(directive.strip_prefix(SET_ORDER))
        else {
            continue;
        };
        let list = map.value().get(key);
        if !list.is_seq() {
            continue;
        }
        let edited = if directive.starts_with(DELETE_FROM) {
            lists::without(list, values)
        } else {
            lists::reordered(list, old.get(key), values, schema.field(key))
        };
        map.insert(key, edited);
    }
}
