//! Strategic merge patch. The items of a list keep their order, and new ones go last.

use std::collections::HashSet;

use krm_kube::schema::{MergeKey, MergeStrategy, Schema};
use krm_yaml::{Node, Value};

use super::directives::{
    DELETE_FROM, Mode, PatchDirective, RETAIN_KEYS, SET_ORDER, chosen_key, is_deletion,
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
    /// The `$patch: delete` items that have found an item to delete.
    pub used_deletions: Vec<Node>,
}

impl StrategicMerger {
    pub fn new(mode: Mode) -> Self {
        Self {
            mode,
            used_deletions: Vec::new(),
        }
    }

    /// The merged value; none if the patch removes it.
    pub fn merge(
        &mut self,
        old: Value<'_>,
        patch: Value<'_>,
        schema: Schema<'_>,
    ) -> MergeResult<Option<Node>> {
        let are_alike = (old.is_map() && patch.is_map()) || (old.is_seq() && patch.is_seq());
        if self.mode == Mode::FillIn && !are_alike && (!old.is_unset() || patch.is_unset()) {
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
        let (passed_over, displaced) = match self.mode {
            Mode::Overwrite => (Vec::new(), displaced_keys(old, patch, schema)),
            Mode::FillIn => (choices::contradicting(patch, old, schema), Vec::new()),
        };
        let mut map = if old.is_map() {
            old.to_node()
        } else {
            Node::empty_map()
        };
        for (key, value) in patch
            .entries()
            .filter(|(key, _)| !is_directive(key) && !passed_over.contains(key))
        {
            let old_value = old.get(key);
            if key == "name" && is_wildcard(value) && old_value.exists() && schema.is_container() {
                continue;
            }
            let Some(new) = self
                .merge(old_value, value, schema.field(key))
                .map_err(|error| error.below(key))?
            else {
                map.remove_key(key);
                continue;
            };
            // A patch that only removes things from what is not there adds no `{}`.
            let is_empty_shell =
                old_value.is_unset() && value.has_children() && !new.value().has_children();
            if !is_empty_shell {
                map.insert(key, new);
            }
        }
        for key in displaced {
            map.remove_key(key);
        }
        apply_list_directives(&mut map, old, patch, schema);
        Ok(map)
    }

    fn merge_lists(
        &mut self,
        old: Value<'_>,
        patch: Value<'_>,
        schema: Schema<'_>,
    ) -> MergeResult<Node> {
        let action = patch.items().find_map(PatchDirective::for_list);
        let mut wanted: Vec<_> = patch
            .items()
            .filter(|item| PatchDirective::for_list(*item).is_none())
            .collect();
        let strategy = if let Some(name) = chosen_key(patch) {
            wanted.remove(0);
            MergeStrategy::ByKeys(vec![MergeKey {
                name,
                default: Value::MISSING,
            }])
        } else if action == Some(PatchDirective::Replace) {
            MergeStrategy::Replace
        } else {
            schema.merge_strategy()
        };
        let items = match strategy {
            MergeStrategy::ByKeys(keys) => {
                self.merge_by_keys(old, &wanted, &keys, schema.item())?
            }
            MergeStrategy::Set => union(old, &self.new_items(&wanted, schema.item())?),
            MergeStrategy::Replace if action == Some(PatchDirective::Append) => {
                lists::appended(old, &self.new_items(&wanted, schema.item())?)
            }
            MergeStrategy::Replace if self.mode == Mode::FillIn && old.is_seq() => {
                return Ok(old.to_node());
            }
            MergeStrategy::Replace => {
                return Ok(Node::seq(self.new_items(&wanted, schema.item())?));
            }
        };
        Ok(Node::seq(items).in_place_of(old))
    }

    /// The items of a list without keys, with their directives taken out.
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

    /// New items are made first, and a named item wins over `"*"`, so that a second run finds
    /// nothing to do.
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
        // None for an item that has been deleted.
        let mut items: Vec<Option<Node>> = old.items().map(|item| Some(item.to_node())).collect();
        let mut item_patches = Vec::new();
        for (&wanted, mut indexes) in named.iter().zip(matching::matches(old, &named, keys)?) {
            if is_deletion(wanted) {
                for index in indexes {
                    items[index] = None;
                    self.used_deletions.push(wanted.to_node());
                }
                continue;
            }
            if indexes.is_empty() {
                if !wildcards.is_empty() {
                    indexes.push(items.len());
                }
                items.push(self.merge(Value::MISSING, wanted, schema)?);
            }
            item_patches.extend(indexes.into_iter().map(|index| ItemPatch {
                index,
                patch: wanted.to_node(),
            }));
        }

        let mut for_all = Vec::new();
        for wildcard in wildcards {
            let mut patch = wildcard.to_node();
            patch.remove(&key_path(wildcard, keys[0].name));
            for_all.extend((0..items.len()).map(|index| ItemPatch {
                index,
                patch: patch.clone(),
            }));
        }
        let in_order = match self.mode {
            Mode::Overwrite => [for_all, item_patches],
            Mode::FillIn => [item_patches, for_all],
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

fn union(old: Value<'_>, new: &[Node]) -> Vec<Node> {
    let mut present: HashSet<_> = old.items().collect();
    let added = new
        .iter()
        .map(Node::value)
        .filter(|item| present.insert(*item));
    old.items().chain(added).map(Value::to_node).collect()
}

/// The keys that go although the patch does not name them: those that `$retainKeys` leaves out, or
/// those that the patch's choices rule out.
fn displaced_keys<'a>(old: Value<'a>, patch: Value<'_>, schema: Schema<'_>) -> Vec<&'a str> {
    let retained = patch.get(RETAIN_KEYS);
    if !retained.exists() {
        return choices::ruled_out(old, patch, schema);
    }
    let old_keys = old.entries().map(|(key, _)| key);
    old_keys
        .filter(|key| !retained.items().any(|kept| kept.raw_text() == *key))
        .collect()
}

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
