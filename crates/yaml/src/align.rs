//! Matches the items of an old list with the items of its new version.
//!
//! From `[a, b]` to `[x, a, b]`, comparing by index would find that every item changed. Pairing the
//! items first shows that only `x` was added. `Node::set` uses the pairs to keep each item's
//! comments and formatting.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;
use std::sync::Arc;

use super::tree::NodeId;
use super::value::Value;

/// Identifies one parsed node among the nodes of all documents.
#[derive(PartialEq, Eq, Hash)]
struct OriginKey {
    tree_address: usize,
    id: NodeId,
}

fn origin_key(value: Value<'_>) -> Option<OriginKey> {
    let origin = value.origin()?;
    Some(OriginKey {
        tree_address: Arc::as_ptr(origin.tree).addr(),
        id: origin.id,
    })
}

/// Whether both values are the same parsed node, or were made by editing or replacing it.
pub fn is_edit_of(new: Value<'_>, old: Value<'_>) -> bool {
    origin_key(old).is_some() && origin_key(old) == origin_key(new)
}

/// An item of the new list, with the old item that it is paired with.
pub struct AlignedItem<'a> {
    /// [`Value::MISSING`] if the item was added.
    pub old: Value<'a>,
    pub old_index: Option<usize>,
    pub new: Value<'a>,
}

/// A one-to-one pairing of old and new list items. Start with [`Alignment::exact`], and then pair
/// the remaining items by looser rules.
pub struct Alignment<'a> {
    old_items: Vec<Value<'a>>,
    new_items: Vec<Value<'a>>,
    /// For each new item, the index of the old item that it is paired with.
    old_indexes: Vec<Option<usize>>,
    /// For each old item, whether a new item is paired with it.
    is_paired: Vec<bool>,
}

impl<'a> Alignment<'a> {
    /// Pairs the items that come from the same parsed node, and then the items that are equal.
    pub fn exact(old: Value<'a>, new: Value<'a>) -> Self {
        let old_items: Vec<_> = old.items().collect();
        let new_items: Vec<_> = new.items().collect();
        let mut alignment = Self {
            old_indexes: vec![None; new_items.len()],
            is_paired: vec![false; old_items.len()],
            old_items,
            new_items,
        };
        alignment.pair_by(origin_key);
        alignment.pair_by(Some);
        alignment
    }

    /// Pairs the remaining items by their `name` field, and then by position.
    pub fn guess_the_rest(&mut self) {
        self.pair_by(|item| item.get("name").text());
        self.pair_neighbours(|_, _| true);
    }

    /// Pairs the remaining items that follow the same neighbour in both lists, if
    /// `may_pair(old, new)` allows it. From `[a, b, c]` to `[a, x, c]`, `x` is paired with `b`.
    pub fn pair_neighbours(&mut self, may_pair: impl Fn(Value<'a>, Value<'a>) -> bool) {
        let mut next = 0;
        for (old_index, &new) in self.old_indexes.iter_mut().zip(&self.new_items) {
            if old_index.is_none()
                && self.is_paired.get(next) == Some(&false)
                && may_pair(self.old_items[next], new)
            {
                *old_index = Some(next);
                self.is_paired[next] = true;
            }
            if let Some(index) = *old_index {
                next = index + 1;
            }
        }
    }

    pub fn new_items(&self) -> impl Iterator<Item = AlignedItem<'a>> {
        self.new_items
            .iter()
            .zip(&self.old_indexes)
            .map(|(&new, old_index)| AlignedItem {
                old: old_index.map_or(Value::MISSING, |index| self.old_items[index]),
                old_index: *old_index,
                new,
            })
    }

    /// Whether the paired items are in the same order in both lists.
    pub fn keeps_order(&self) -> bool {
        self.old_indexes.iter().flatten().is_sorted()
    }

    /// The old items that have no counterpart in the new list, with their indexes.
    pub fn unpaired_old_items(&self) -> impl Iterator<Item = (usize, Value<'a>)> {
        self.old_items
            .iter()
            .copied()
            .enumerate()
            .filter(|&(index, _)| !self.is_paired[index])
    }

    /// Pairs the remaining items that have the same `key`. Items that share a key are paired in
    /// list order, and items whose key is `None` are skipped.
    pub fn pair_by<K: Hash + Eq>(&mut self, key: impl Fn(Value<'a>) -> Option<K>) {
        let mut unpaired: HashMap<K, VecDeque<usize>> = HashMap::new();
        for (index, old) in self.unpaired_old_items() {
            if let Some(key) = key(old) {
                unpaired.entry(key).or_default().push_back(index);
            }
        }
        if unpaired.is_empty() {
            return;
        }
        for (old_index, &new) in self.old_indexes.iter_mut().zip(&self.new_items) {
            if old_index.is_none()
                && let Some(key) = key(new)
                && let Some(index) = unpaired.get_mut(&key).and_then(VecDeque::pop_front)
            {
                *old_index = Some(index);
                self.is_paired[index] = true;
            }
        }
    }
}
