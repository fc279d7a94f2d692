//! kustomize's strategic merge.
//!
//! It goes through the whole resource, not only where the patch leads. So any patch drops the keys
//! that have no value, and the repeated items of merged lists.

use krm_yaml::{Node, Path, Segment, Value};

use super::keyed_items::{self, ItemPair, Treatment, key_of};
use super::list_keys::ListSchema;
use crate::diagnostic::{Diagnostic, Error, Result};
use crate::kustomize::fallback;
use crate::kustomize::scalars::{self, Quotes};
use crate::stream::Resource;

const DIRECTIVE: &str = "$patch";

pub struct Merged {
    /// None if the patch deletes the resource.
    pub root: Option<Node>,
    /// Where kustomize does what nobody can have meant.
    pub warnings: Vec<Diagnostic>,
}

pub fn merge(resource: &Resource, patch: Value<'_>, quotes: Quotes) -> Result<Merged> {
    let mut merger = KustomizeMerger {
        resource,
        quotes,
        path: Path::default(),
        warnings: Vec::new(),
    };
    let root = merger.value(
        resource.root(),
        patch,
        ListSchema::of(resource.identity()),
        MergeParent::Other,
    )?;
    Ok(Merged {
        root,
        warnings: merger.warnings,
    })
}

/// The `$patch` of a map; empty if it has none.
pub fn directive_of(map: Value<'_>) -> &str {
    map.get(DIRECTIVE).raw_text()
}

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
                format!("`$patch` is `merge`, `replace` or `delete`, not `{other}`"),
            )),
        }
    }
}

/// An item that has nothing but `$patch` speaks for its whole list.
fn is_list_directive(item: Value<'_>) -> bool {
    item.get(DIRECTIVE).exists() && item.entries().count() == 1
}

/// What holds the value that is being merged.
#[derive(Clone, Copy, PartialEq)]
enum MergeParent {
    /// A map that comes from the patch alone.
    NewMap,
    Other,
}

struct KustomizeMerger<'a> {
    resource: &'a Resource,
    quotes: Quotes,
    /// For messages.
    path: Path,
    warnings: Vec<Diagnostic>,
}

impl KustomizeMerger<'_> {
    /// Either side may be missing. None means that the value goes.
    fn value(
        &mut self,
        old: Value<'_>,
        patch: Value<'_>,
        schema: ListSchema,
        parent: MergeParent,
    ) -> Result<Option<Node>> {
        if patch.exists() && patch.is_unset() {
            return Ok(None);
        }
        if old.is_unset() && !patch.exists() {
            // `null` and `~` stay, but not an empty value, unless a JSON patch has spelt it out.
            let stays = !old.raw_text().is_empty() || self.quotes == Quotes::WhereNeeded;
            return Ok(stays.then(|| old.to_node()));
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
        let either = if patch.exists() { patch } else { old };
        match schema.merge_keys() {
            _ if either.is_map() => self.map(old, patch, schema),
            Some(keys) if either.is_seq() => self.list(old, patch, keys, schema, parent),
            _ if either.is_seq() || !patch.exists() => Ok(Some(either.to_node())),
            _ => Ok(Some(scalars::written_over(old, patch, self.quotes))),
        }
    }

    fn child(
        &mut self,
        segment: Segment,
        old: Value<'_>,
        patch: Value<'_>,
        schema: ListSchema,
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
        schema: ListSchema,
    ) -> Result<Option<Node>> {
        let old = match Directive::of(patch)? {
            Directive::Delete => return Ok(None),
            Directive::Replace => Value::MISSING,
            Directive::Merge => old,
        };
        let (start, parent) = if old.exists() {
            (old, MergeParent::Other)
        } else {
            (patch, MergeParent::NewMap)
        };
        let mut merged = start.to_node();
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
            let is_in_start = old_child.exists() || !old.exists();
            match child {
                Some(child) if is_in_start && child.value().is(present) => {}
                Some(child) => merged.insert(key, child),
                None if is_in_start => _ = merged.remove_key(key),
                None => {}
            }
        }
        Ok(Some(merged))
    }

    fn list(
        &mut self,
        old: Value<'_>,
        patch: Value<'_>,
        keys: &[&str],
        schema: ListSchema,
        parent: MergeParent,
    ) -> Result<Option<Node>> {
        let mut patch_items: Vec<_> = patch.items().collect();
        let mut old_items: Vec<_> = old.items().collect();
        let mut is_new = !old.exists();
        // kustomize reads a list's directive only if there is a list to apply it to. It merges a new
        // map into itself, so there it always has one.
        if let Some(at) = patch_items
            .iter()
            .position(|&item| is_list_directive(item))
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
        let mut all = old_items.iter().chain(&patch_items).copied();
        if let Some(keyless) = all.find(|&item| key_of(item, keys.first()).is_empty()) {
            return self.list_with_keyless_item(keyless, [&old_items, &patch_items], keys);
        }

        if let Some(item) = keyed_items::ambiguous_directive(&old_items, &patch_items, keys) {
            let what = "`$patch` on a port that is there both with and without a protocol";
            return Err(fallback::needed_for(item, what));
        }

        let pairs = if is_new {
            keyed_items::of_new_list(&patch_items, keys)
        } else {
            keyed_items::pairs(&old_items, &patch_items, keys)
        };
        let mut items = Vec::new();
        for pair in pairs {
            items.extend(self.item(&pair, items.len(), schema)?);
        }
        let start = if old.exists() { old } else { patch };
        if start.items().count() == items.len()
            && start.items().zip(&items).all(|(a, b)| a.is(b.value()))
        {
            return Ok(Some(start.to_node()));
        }
        Ok(Some(Node::seq(items).in_place_of(start)))
    }

    fn item(
        &mut self,
        pair: &ItemPair<'_>,
        index: usize,
        schema: ListSchema,
    ) -> Result<Option<Node>> {
        let &ItemPair {
            old,
            patch,
            treatment,
        } = pair;
        let is_kept = match (treatment, Directive::of(patch)?) {
            (Treatment::Keep, _) | (Treatment::MergeButKeep, Directive::Delete) => true,
            (_, Directive::Delete) => return Ok(None),
            (Treatment::DeleteOnly, _) => true,
            // kustomize puts the old item back over the new one.
            (_, Directive::Replace) => old.exists(),
            (_, Directive::Merge) => old.exists() && !old.is_map(),
        };
        if is_kept {
            if patch.is_map() {
                self.warn(patch, "kustomize leaves the old item as it is, in spite of this one; use a JSON patch");
            }
            return Ok(Some(old.to_node()));
        }
        self.child(index.into(), old, patch, schema, MergeParent::Other)
    }

    fn warn(&mut self, at: Value<'_>, message: &str) {
        self.warnings
            .push(self.resource.warning(&self.path, message).at(at.position()));
    }

    /// The last item without the key is all that is left of an old or a new list.
    fn list_with_keyless_item(
        &mut self,
        item: Value<'_>,
        lists: [&[Value<'_>]; 2],
        keys: &[&str],
    ) -> Result<Option<Node>> {
        let key = keys.first().copied().unwrap_or("value");
        let [old, patch] = lists;
        let lacks_key =
            |item: &&Value<'_>| item.is_map() && item.has_children() && !item.get(key).exists();
        let is_keyed = |item: &Value<'_>| !key_of(*item, keys.first()).is_empty();
        let is_plain = keys.len() == 1
            && old
                .iter()
                .chain(patch)
                .all(|item| lacks_key(&item) || is_keyed(item));
        let last_keyless = if old.is_empty() { patch } else { old }
            .iter()
            .rfind(lacks_key);
        let is_alone = old.len() + patch.len() == 1;
        match last_keyless {
            None if is_alone && (item.is_unset() || (item.is_map() && !item.has_children())) => {
                Ok(Some(Node::seq([])))
            }
            None if is_alone && item.get(key).as_str() == Some("") => {
                Ok(Some(Node::seq([item.to_node()])))
            }
            Some(last) if is_plain || is_alone => {
                if !is_alone {
                    self.warn(
                        *last,
                        &format!(
                            "this item has no `{key}`, so kustomize drops all others; give it one"
                        ),
                    );
                }
                Ok(Some(Node::seq([last.to_node()])))
            }
            _ => Err(fallback::needed_for(
                item,
                &format!("patching a list in which an item has no `{key}`"),
            )),
        }
    }
}
