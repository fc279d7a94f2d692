//! Plans how to rewrite a collection: which old entries are kept, and where new ones go.
//!
//! The plan is the list of entries to write, which `block.rs` or `flow.rs` then turns into text.
//! List items are matched by the parsed node that they came from, and map entries by key. A `<<`
//! merge key is kept if it still yields the right map; otherwise it is dropped, and the inherited
//! entries are written explicitly.

use std::collections::HashMap;
use std::sync::Arc;

use super::rewriter::Rewriter;
use crate::tree::{NodeId, NodeStyle, flag};
use crate::value::Value;

/// An entry of the parsed collection. `key` is `None` for a list item.
#[derive(Clone, Copy)]
pub struct OldEntry {
    pub key: Option<NodeId>,
    pub value: NodeId,
}

/// An entry to write.
#[derive(Clone, Copy)]
pub enum PlannedEntry<'a> {
    /// The old entry at `index`, with the value that it should have in the output.
    Kept { index: usize, value: Value<'a> },
    /// An entry that has no old text. `key` is `None` for a list item.
    New {
        key: Option<&'a str>,
        value: Value<'a>,
    },
}

impl PlannedEntry<'_> {
    pub fn old_index(&self) -> Option<usize> {
        match self {
            Self::Kept { index, .. } => Some(*index),
            Self::New { .. } => None,
        }
    }
}

/// The indexes, in ascending order, of the old entries that `plan` does not keep.
pub fn dropped_indexes(plan: &[PlannedEntry<'_>], old_count: usize) -> Vec<usize> {
    let kept = plan.iter().filter_map(PlannedEntry::old_index);
    if kept.clone().count() == old_count {
        return Vec::new();
    }
    let mut is_kept = vec![false; old_count];
    for index in kept {
        is_kept[index] = true;
    }
    (0..old_count).filter(|&index| !is_kept[index]).collect()
}

/// The values that a map inherits through its `<<`, by key.
type Inherited<'a> = HashMap<&'a str, Value<'a>>;

/// An entry to add to a map, and its position.
struct Addition<'a> {
    /// The index of the old entry that it follows, or [`AT_END`].
    after: usize,
    entry: PlannedEntry<'a>,
}

const AT_END: usize = usize::MAX;

impl<'a> Rewriter<'a, '_> {
    pub fn old_entries(&self, id: NodeId) -> Vec<OldEntry> {
        let children = self.tree.children(id);
        if self.tree.span(id).style.is_map() {
            children
                .pairs()
                .map(|pair| OldEntry {
                    key: Some(pair.key),
                    value: pair.value,
                })
                .collect()
        } else {
            children
                .map(|value| OldEntry { key: None, value })
                .collect()
        }
    }

    /// Whether the entry's key is the merge key `<<`.
    pub fn is_merge(&self, entry: OldEntry) -> bool {
        entry
            .key
            .is_some_and(|key| self.tree.span(key).is_merge_key())
    }

    /// The entries to write, in order, so that collection `id` parses as `new`.
    pub fn plan(
        &self,
        id: NodeId,
        old_entries: &[OldEntry],
        new: Value<'a>,
    ) -> Vec<PlannedEntry<'a>> {
        if !new.is_map() {
            return self.plan_seq(old_entries, new);
        }
        self.plan_map_in_order(old_entries, new)
            .unwrap_or_else(|| self.plan_map(id, old_entries, new))
    }

    /// Keeps an old item if a new item is that parsed node or an edit of it. All other items are
    /// new.
    fn plan_seq(&self, old_entries: &[OldEntry], new: Value<'a>) -> Vec<PlannedEntry<'a>> {
        let mut plan = Vec::with_capacity(old_entries.len() + 1);
        let mut is_taken = vec![false; old_entries.len()];
        for value in new.items() {
            if let Some(origin) = value.origin()
                && Arc::ptr_eq(origin.tree, self.tree)
                && let Ok(index) = old_entries.binary_search_by_key(&origin.id, |old| old.value)
                && !is_taken[index]
            {
                is_taken[index] = true;
                plan.push(PlannedEntry::Kept { index, value });
            } else {
                plan.push(PlannedEntry::New { key: None, value });
            }
        }
        plan
    }

    /// The fast path for a map, which needs no lookups. Returns `None` unless every old key is
    /// still present and in order, and no new key comes first.
    fn plan_map_in_order(
        &self,
        old_entries: &[OldEntry],
        new: Value<'a>,
    ) -> Option<Vec<PlannedEntry<'a>>> {
        let mut plan = Vec::with_capacity(old_entries.len() + 1);
        let mut index = 0;
        for (key, value) in new.pairs() {
            let old_key = old_entries.get(index).and_then(|old| old.key);
            if old_key.is_some_and(|old_key| key.is(self.old(old_key))) {
                plan.push(PlannedEntry::Kept { index, value });
                index += 1;
            } else if index > 0 {
                plan.push(PlannedEntry::New {
                    key: Some(key.key_text()),
                    value,
                });
            } else {
                return None;
            }
        }
        (index == old_entries.len()).then_some(plan)
    }

    /// Keeps the old keys in their old order, and puts the new ones among them.
    fn plan_map(
        &self,
        map: NodeId,
        old_entries: &[OldEntry],
        new: Value<'a>,
    ) -> Vec<PlannedEntry<'a>> {
        let inherited = self.inherited(map, old_entries, new);
        let mut additions = self
            .additions(map, old_entries, new, inherited.as_ref())
            .into_iter()
            .peekable();
        let mut plan = Vec::with_capacity(old_entries.len() + additions.len());
        for (index, &old) in old_entries.iter().enumerate() {
            let Some(key) = old.key else { continue };
            let mut value = new.get(self.tree.text(key));
            if self.is_merge(old) {
                value = if inherited.is_some() {
                    self.merge_value(map, old.value)
                } else {
                    Value::MISSING
                };
            } else if self.tree.span(key).has(flag::SHADOWED) && value.exists() {
                value = self.old(old.value);
            }
            if value.exists() {
                plan.push(PlannedEntry::Kept { index, value });
            }
            while let Some(addition) = additions.next_if(|addition| addition.after == index) {
                plan.push(addition.entry);
            }
        }
        plan.extend(additions.map(|addition| addition.entry));
        plan
    }

    /// The entries of `new` that the old map neither has nor inherits, in the order to write them.
    /// Each goes after the old key that precedes it in `new`. In a map with a `<<`, they all go
    /// last.
    fn additions(
        &self,
        map: NodeId,
        old_entries: &[OldEntry],
        new: Value<'a>,
        inherited: Option<&Inherited<'a>>,
    ) -> Vec<Addition<'a>> {
        let mut own_keys = Vec::with_capacity(old_entries.len());
        for (index, old) in old_entries.iter().enumerate() {
            if let Some(key) = old.key
                && !self.tree.span(key).is_merge_key()
                && !self.tree.span(key).has(flag::SHADOWED)
            {
                own_keys.push((self.tree.text(key), index));
            }
        }
        own_keys.sort_unstable();

        let has_merge = self.tree.span(map).has(flag::MERGE);
        let mut additions = Vec::new();
        let mut after = AT_END;
        for (key, value) in new.entries() {
            if let Ok(found) = own_keys.binary_search_by_key(&key, |&(key, _)| key) {
                let (_, index) = own_keys[found];
                after = if has_merge { AT_END } else { index };
            } else if inherited.and_then(|inherited| inherited.get(key)) != Some(&value) {
                additions.push(Addition {
                    after,
                    entry: PlannedEntry::New {
                        key: Some(key),
                        value,
                    },
                });
            }
        }
        additions.sort_by_key(|addition| addition.after);
        additions
    }

    /// What node `id`, the value of a `<<` in `map`, will parse as in the output. If it is an
    /// alias, the anchored value may have been edited.
    fn merge_value(&self, map: NodeId, id: NodeId) -> Value<'a> {
        let span = self.tree.span(id);
        let is_alias_to_outside = span.style == NodeStyle::Alias && span.link <= map;
        if is_alias_to_outside && let Some(value) = self.alias_value(id) {
            value
        } else {
            self.old(id)
        }
    }

    /// The values that a map would inherit if its `<<` were kept.
    ///
    /// Returns `None` if there is no `<<`, or if it must be dropped. That is so if it would add a
    /// key that `new` lacks, or if it comes after an edited key that it also supplies, because
    /// kubectl lets a later `<<` override that key.
    fn inherited(
        &self,
        map: NodeId,
        old_entries: &[OldEntry],
        new: Value<'a>,
    ) -> Option<Inherited<'a>> {
        if !self.tree.span(map).has(flag::MERGE) {
            return None;
        }
        let mut inherited = HashMap::new();
        let mut edited_keys = Vec::new();
        for old in old_entries {
            if !self.is_merge(*old) {
                let key = self.tree.text(old.key?);
                if new.get(key) != self.old(old.value) {
                    edited_keys.push(key);
                }
                continue;
            }
            let value = self.merge_value(map, old.value);
            let is_list = self.tree.span(old.value).style.is_seq();
            let sources: Vec<_> = if is_list {
                value.items().collect()
            } else {
                vec![value]
            };
            for source in sources.into_iter().rev() {
                let undoes_edit =
                    |key: &&str| source.get(key).exists() && source.get(key) != new.get(key);
                if !source.is_map() || edited_keys.iter().any(undoes_edit) {
                    return None;
                }
                inherited.extend(source.entries());
            }
        }
        let can_stay = inherited.keys().all(|key| new.get(key).exists());
        can_stay.then_some(inherited)
    }
}
