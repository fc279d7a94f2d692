//! Deciding which item of an old list each item of a new list continues.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;
use std::sync::Arc;

use super::tree::NodeId;
use super::value::Value;

/// Tells one parsed node from every other.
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

/// Whether both stand for the same parsed node.
pub fn is_edit_of(new: Value<'_>, old: Value<'_>) -> bool {
    origin_key(old).is_some() && origin_key(old) == origin_key(new)
}

/// An item of the new list, and the old item that it continues, which may be missing.
pub struct AlignedItem<'a> {
    pub old: Value<'a>,
    pub old_index: Option<usize>,
    pub new: Value<'a>,
}

pub struct Alignment<'a> {
    old_items: Vec<Value<'a>>,
    new_items: Vec<Value<'a>>,
    /// For each new item, the index of the old item that it continues.
    partners: Vec<Option<usize>>,
    /// For each old item, whether a new one continues it.
    is_taken: Vec<bool>,
}

impl<'a> Alignment<'a> {
    /// Pairs the items that have one origin, and then those that are equal.
    pub fn exact(old: Value<'a>, new: Value<'a>) -> Self {
        let old_items: Vec<_> = old.items().collect();
        let new_items: Vec<_> = new.items().collect();
        let mut alignment = Self {
            partners: vec![None; new_items.len()],
            is_taken: vec![false; old_items.len()],
            old_items,
            new_items,
        };
        alignment.pair_by(origin_key);
        alignment.pair_by(Some);
        alignment
    }

    /// Pairs the items that have one `name`, and then neighbours.
    pub fn guess_the_rest(&mut self) {
        self.pair_by(|item| item.get("name").text());
        self.pair_neighbours(|_, _| true);
    }

    /// Pairs the items that follow the same neighbour, if `may_pair` takes the old and the new one:
    /// from `[a, b, c]` to `[a, x, c]`, `x` continues `b`.
    pub fn pair_neighbours(&mut self, may_pair: impl Fn(Value<'a>, Value<'a>) -> bool) {
        let mut next = 0;
        for (partner, &new) in self.partners.iter_mut().zip(&self.new_items) {
            if partner.is_none()
                && self.is_taken.get(next) == Some(&false)
                && may_pair(self.old_items[next], new)
            {
                *partner = Some(next);
                self.is_taken[next] = true;
            }
            if let Some(index) = *partner {
                next = index + 1;
            }
        }
    }

    pub fn new_items(&self) -> impl Iterator<Item = AlignedItem<'a>> {
        self.new_items
            .iter()
            .zip(&self.partners)
            .map(|(&new, partner)| AlignedItem {
                old: partner.map_or(Value::MISSING, |index| self.old_items[index]),
                old_index: *partner,
                new,
            })
    }

    /// Whether the paired items are in the order that they had.
    pub fn keeps_order(&self) -> bool {
        self.partners.iter().flatten().is_sorted()
    }

    /// The old items that no new item continues, each after its index.
    pub fn unpaired_old_items(&self) -> impl Iterator<Item = (usize, Value<'a>)> {
        self.old_items
            .iter()
            .copied()
            .enumerate()
            .filter(|&(index, _)| !self.is_taken[index])
    }

    /// Pairs the items that are still unpaired and have the same `key`, in their order.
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
        for (partner, &new) in self.partners.iter_mut().zip(&self.new_items) {
            if partner.is_none()
                && let Some(key) = key(new)
                && let Some(index) = unpaired.get_mut(&key).and_then(VecDeque::pop_front)
            {
                *partner = Some(index);
                self.is_taken[index] = true;
            }
        }
    }
}
