//! Applies a strategic merge patch to a resource as kustomize does. Maps merge by key, lists such
//! as `containers` merge item by item, and `null` or `$patch: delete` removes a value.
//!
//! kustomize walks the whole resource, not only the fields in the patch. As a side effect, any
//! patch removes keys that have no value (`key:`) and duplicate items of merged lists.

use krm_yaml::{Node, Path, Segment, Value};

use super::keyed_items::{self, ItemAction, ItemPair, key_of};
use super::list_keys::ListSchema;
use super::odd_lists::{self, NotMergeable};
use crate::diagnostic::{Diagnostic, Error, Result};
use crate::kustomize::open_api::CustomSchemas;
use crate::kustomize::scalars::{self, Quotes};
use crate::stream::Resource;

const DIRECTIVE: &str = "$patch";

/// The result of a strategic merge.
pub struct Merged {
    /// The patched resource, or `None` if the patch deletes it.
    pub root: Option<Node>,
    /// Warnings about results that match kustomize's but are unlikely to be intended.
    pub warnings: Vec<Diagnostic>,
}

/// Merges `patch` into a copy of `resource`. `quotes` says how kustomize would have quoted the
/// resource's scalars by this point, which affects the type of the values written over them.
pub fn merge(
    resource: &Resource,
    patch: Value<'_>,
    quotes: Quotes,
    schemas: Option<&CustomSchemas>,
) -> Result<Merged> {
    let mut merger = KustomizeMerger {
        resource,
        quotes,
        path: Path::default(),
        warnings: Vec::new(),
    };
    let root = merger.value(
        resource.root(),
        patch,
        ListSchema::of(resource.identity(), schemas),
        MergeParent::Other,
    )?;
    Ok(Merged {
        root,
        warnings: merger.warnings,
    })
}

/// The value of a map's `$patch` key, or an empty string if it has none.
pub fn directive_of(map: Value<'_>) -> &str {
    map.get(DIRECTIVE).raw_text()
}

/// The value of `$patch`, which is `merge` by default.
#[derive(Clone, Copy, PartialEq)]
enum Directive {
    Merge,
    Replace,
    Delete,
}

impl Directive {
    fn of(map: Value<'_>) -> Result<Self> {
        match directive_of(map) {
            "" | "merge" => Ok(Self::Merge),
            "replace" => Ok(Self::Replace),
            "delete" => Ok(Self::Delete),
            other => Err(Error::at(
                map.get(DIRECTIVE),
                format!("`$patch` must be `merge`, `replace` or `delete`, not `{other}`"),
            )),
        }
    }
}

/// Whether a list item has only a `$patch` key, which then applies to the whole list.
fn is_list_directive(item: Value<'_>) -> bool {
    item.get(DIRECTIVE).exists() && item.entries().count() == 1
}

/// The container of the value being merged. It decides whether a list's `$patch` is honoured.
#[derive(Clone, Copy, PartialEq)]
enum MergeParent {
    /// A map that the patch adds, or that replaces the old map.
    NewMap,
    Other,
}

/// Walks a resource and a patch together. Its merge methods return `None` to remove the value.
struct KustomizeMerger<'a> {
    resource: &'a Resource,
    quotes: Quotes,
    /// The path of the value being merged, for messages.
    path: Path,
    warnings: Vec<Diagnostic>,
}

impl KustomizeMerger<'_> {
    /// Merges two values of any type. Either `old` or `patch` may be missing.
    fn value(
        &mut self,
        old: Value<'_>,
        patch: Value<'_>,
        schema: ListSchema<'_>,
        parent: MergeParent,
    ) -> Result<Option<Node>> {
        if patch.exists() && patch.is_unset() {
            return Ok(None);
        }
        if old.is_unset() && !patch.exists() {
            // `null` and `~` are kept. An empty value is removed, unless an earlier JSON patch has
            // made kustomize rewrite it as `null`.
            let is_kept = !old.raw_text().is_empty() || self.quotes == Quotes::WhereNeeded;
            return Ok(is_kept.then(|| old.to_node()));
        }
        let old = if old.is_unset() { Value::MISSING } else { old };
        if old.exists()
            && patch.exists()
            && (old.is_map(), old.is_seq()) != (patch.is_map(), patch.is_seq())
        {
            let message = format!(
                "is {}, but the patch has {} for it",
                old.kind(),
                patch.kind()
            );
            return Err(self
                .resource
                .error(&self.path, message)
                .moved_to(patch.position()));
        }
        let patch_or_old = if patch.exists() { patch } else { old };
        match schema.merge_keys() {
            _ if patch_or_old.is_map() => self.map(old, patch, schema),
            Some(keys) if patch_or_old.is_seq() => self.list(old, patch, &keys, schema, parent),
            _ if patch_or_old.is_seq() || !patch.exists() => Ok(Some(patch_or_old.to_node())),
            _ => Ok(Some(scalars::written_over(old, patch, self.quotes))),
        }
    }

    /// Merges the values at one key or index below the current path.
    fn child(
        &mut self,
        segment: Segment,
        old: Value<'_>,
        patch: Value<'_>,
        schema: ListSchema<'_>,
        parent: MergeParent,
    ) -> Result<Option<Node>> {
        self.path.push(segment);
        let merged = self.value(old, patch, schema, parent)?;
        self.path.pop();
        Ok(merged)
    }

    fn map(
        &mut self,
        old: Value<'_>,
        patch: Value<'_>,
        schema: ListSchema<'_>,
    ) -> Result<Option<Node>> {
        let old = match Directive::of(patch)? {
            Directive::Delete => return Ok(None),
            Directive::Replace => Value::MISSING,
            Directive::Merge => old,
        };
        let (base, parent) = if old.exists() {
            (old, MergeParent::Other)
        } else {
            (patch, MergeParent::NewMap)
        };
        let mut merged = base.to_node();
        let only_in_patch = patch.entries().filter(|(key, _)| !old.get(key).exists());
        for (key, present) in old.entries().chain(only_in_patch) {
            let (old_child, patch_child) = (old.get(key), patch.get(key));
            if !patch_child.exists() && old_child.text().is_some() {
                continue;
            }
            let child = if key == DIRECTIVE && patch_child.exists() {
                None
            } else {
                self.child(
                    key.to_owned().into(),
                    old_child,
                    patch_child,
                    schema.field(key),
                    parent,
                )?
            };
            let is_in_base = old_child.exists() || !old.exists();
            // Unchanged children are not inserted again, so they keep their comments and layout.
            match child {
                Some(child) if is_in_base && child.value().is(present) => {}
                Some(child) => merged.insert(key, child),
                None if is_in_base => _ = merged.remove_key(key),
                None => {}
            }
        }
        Ok(Some(merged))
    }

    /// Merges a list that has merge `keys`, item by item.
    fn list(
        &mut self,
        old: Value<'_>,
        patch: Value<'_>,
        keys: &[&str],
        schema: ListSchema<'_>,
        parent: MergeParent,
    ) -> Result<Option<Node>> {
        let mut patch_items: Vec<_> = patch.items().collect();
        let mut old_items: Vec<_> = old.items().collect();
        let mut is_new = !old.exists();
        // kustomize honours a list's `$patch` only if there is an old list to apply it to. It
        // merges a newly added map into itself, so inside such a map there always is one. It looks
        // no further than the first item with a `$patch`.
        if let Some(at) = patch_items
            .iter()
            .position(|item| item.get(DIRECTIVE).exists())
            .filter(|&at| is_list_directive(patch_items[at]))
            .filter(|_| old.exists() || parent == MergeParent::NewMap)
        {
            match Directive::of(patch_items.remove(at))? {
                Directive::Delete => return Ok(None),
                Directive::Replace => {
                    old_items.clear();
                    is_new = true;
                }
                Directive::Merge => {}
            }
        }
        let items = if let Some((odd_item, why)) = odd_item(&old_items, &patch_items, keys) {
            let old_items = (!is_new).then_some(&old_items[..]);
            let merge_item = |old: Value<'_>, patch: Value<'_>| {
                self.value(old, patch, schema, MergeParent::Other)
            };
            let items = odd_lists::merge(old_items, &patch_items, keys, merge_item)?;
            let items = items.map_err(|NotMergeable| {
                let message = "kustomize cannot merge this list, as its items differ in type; use \
                    a JSON patch";
                self.resource
                    .error(&self.path, message)
                    .moved_to(odd_item.position())
            })?;
            if old.items().count() + patch_items.len() > 1 {
                self.warn(odd_item, &why);
            }
            items
        } else {
            let pairs = if is_new {
                keyed_items::of_new_list(&patch_items, keys)
            } else {
                keyed_items::pairs(&old_items, &patch_items, keys)
            };
            let mut items = Vec::new();
            for pair in pairs {
                items.extend(self.item(&pair, items.len(), schema)?);
            }
            items
        };
        let base = if old.exists() { old } else { patch };
        if base.items().count() == items.len()
            && base.items().zip(&items).all(|(a, b)| a.is(b.value()))
        {
            return Ok(Some(base.to_node()));
        }
        Ok(Some(Node::seq(items).in_place_of(base)))
    }

    /// Merges one pair of list items. `index` is the item's position in the result.
    fn item(
        &mut self,
        pair: &ItemPair<'_>,
        index: usize,
        schema: ListSchema<'_>,
    ) -> Result<Option<Node>> {
        let &ItemPair { old, patch, action } = pair;
        let is_kept = match (action, Directive::of(patch)?) {
            (ItemAction::Keep, _) | (ItemAction::MergeIgnoringDelete, Directive::Delete) => true,
            (_, Directive::Delete) => return Ok(None),
            (ItemAction::DeleteOnly, _) => true,
            // `$patch: replace` has no effect on an existing item: kustomize restores the old one.
            (_, Directive::Replace) => old.exists(),
            (_, Directive::Merge) => old.exists() && !old.is_map(),
        };
        if is_kept {
            if patch.is_map() {
                self.warn(patch, "kustomize ignores this patch item and leaves the old item as it is; use a JSON patch");
            }
            return Ok(Some(old.to_node()));
        }
        self.child(index.into(), old, patch, schema, MergeParent::Other)
    }

    fn warn(&mut self, at: Value<'_>, message: &str) {
        self.warnings
            .push(self.resource.warning(&self.path, message).at(at.position()));
    }
}

/// The first item that keeps a list from being merged in the usual way, with a warning about it.
fn odd_item<'a>(
    old: &[Value<'a>],
    patch: &[Value<'a>],
    keys: &[&str],
) -> Option<(Value<'a>, String)> {
    let mut all = old.iter().chain(patch).copied();
    if let Some(item) = all.find(|&item| key_of(item, keys.first()).is_empty()) {
        let key = keys.first().copied().unwrap_or("value");
        let why = format!(
            "this item has no `{key}`, so kustomize may drop or repeat others; give it one"
        );
        return Some((item, why));
    }
    let why = "this port is there both with and without a protocol, so kustomize may drop or \
        repeat it; use a JSON patch";
    keyed_items::ambiguous_directive(old, patch, keys).map(|item| (item, why.to_owned()))
}
