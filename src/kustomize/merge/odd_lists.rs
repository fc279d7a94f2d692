//! Merges the lists for which kustomize's result follows no simple rule: those in which an item lacks
//! its merge key, and ports that are there both with and without a protocol.
//!
//! kustomize then drops or repeats items. To give the same result, this takes the same steps: it
//! merges the items key by key into a new list, and then writes the remaining old items over that.
//! It takes quadratic time, so `keyed_items.rs` serves all ordinary lists.

use krm_yaml::{Node, Value};

use crate::diagnostic::Result;

/// An index into `OddListMerge::items`. Several lists can hold one item, and all see a change to it.
type ItemId = usize;
/// Some merge keys, each with the value to look for.
type Wanted<'a> = [(&'a str, &'a str)];

/// A list that kustomize refuses to merge, because an item is not a map where one must be.
pub struct NotMergeable;

struct OddListMerge {
    items: Vec<Node>,
}

fn is_blank(item: Value<'_>) -> bool {
    item.is_unset() || (item.is_map() && !item.has_children())
}

/// The text of an item's key. In a list of scalars, the key is empty and the text is the item's own.
fn key_text<'a>(item: Value<'a>, key: &str) -> Option<&'a str> {
    let value = if key.is_empty() { item } else { item.get(key) };
    value.exists().then(|| value.raw_text())
}

/// Merges `patch` into `old`, which is `None` if the patch adds the list. `keys` are the merge keys.
/// `merge_item` merges two items, either of which may be missing, and gives `None` for a deletion.
pub fn merge(
    old: Option<&[Value<'_>]>,
    patch: &[Value<'_>],
    keys: &[&str],
    mut merge_item: impl FnMut(Value<'_>, Value<'_>) -> Result<Option<Node>>,
) -> Result<Result<Vec<Node>, NotMergeable>> {
    let keys = if keys.is_empty() { &[""] } else { keys };
    let all = || patch.iter().chain(old.unwrap_or_default());
    let mut lists = OddListMerge {
        items: all().map(|item| item.to_node()).collect(),
    };
    let mut in_patch: Vec<_> = (0..patch.len()).collect();
    let mut in_old: Vec<_> =
        (if old.is_some() { patch.len() } else { 0 }..lists.items.len()).collect();
    let identities = identities(all().copied(), keys);
    let used_keys = keys_with_a_value(keys, &identities);

    let mut merged = Vec::new();
    for identity in &identities {
        let wanted: Vec<_> = keys.iter().copied().zip(identity.iter().copied()).collect();
        let wanted = Vec::from_iter(
            wanted
                .into_iter()
                .filter(|(key, _)| used_keys.contains(key)),
        );
        if old.is_none() {
            in_patch.clone_from(&in_old);
        }
        let pair = [&in_old, &in_patch].map(|list| lists.find(list, &wanted));
        let outcome = match lists.merge_pair(pair, &mut merge_item)? {
            Some(item) => lists.put(&mut merged, &wanted, Some(item)),
            None => lists.put(&mut in_old, &wanted, None),
        };
        if outcome.is_err() {
            return Ok(Err(NotMergeable));
        }
    }
    let outcome = in_old
        .into_iter()
        .try_for_each(|item| lists.write_over(&mut merged, item, &used_keys));
    Ok(outcome.map(|()| merged.iter().map(|&id| lists.items[id].clone()).collect()))
}

/// The distinct values of the merge keys, with "" for a key that an item lacks. Two that differ only
/// where one is "" both become the fuller one.
fn identities<'a>(items: impl Iterator<Item = Value<'a>>, keys: &[&str]) -> Vec<Vec<&'a str>> {
    let mut all: Vec<Vec<&str>> = Vec::new();
    for item in items {
        let text = |key: &&str| {
            key_text(item, key).filter(|_| !is_blank(item.get(key)) || !item.get(key).exists())
        };
        let identity = keys
            .iter()
            .map(|key| text(key).unwrap_or_default())
            .collect();
        if !all.contains(&identity) {
            all.push(identity);
        }
    }
    for first in 0..all.len() {
        let original = all[first].clone();
        for second in 0..all.len() {
            let pairs: Vec<_> = original
                .iter()
                .copied()
                .zip(all[second].iter().copied())
                .collect();
            let do_agree = pairs
                .iter()
                .all(|(a, b)| a == b || a.is_empty() || b.is_empty());
            if keys.len() > 1 && do_agree && pairs.iter().any(|(a, b)| a == b) {
                all[first] = pairs
                    .into_iter()
                    .map(|(a, b)| if a.is_empty() { b } else { a })
                    .collect();
                all[second] = all[first].clone();
            }
        }
    }
    all
}

/// The keys that some item has a value for, or all keys if no item has any.
fn keys_with_a_value<'k>(keys: &[&'k str], identities: &[Vec<&str>]) -> Vec<&'k str> {
    let has_value = |index: usize| {
        identities
            .iter()
            .any(|identity| !identity[index].is_empty())
    };
    let used: Vec<_> = (0..keys.len())
        .filter(|&index| has_value(index))
        .map(|index| keys[index])
        .collect();
    if used.is_empty() { keys.to_vec() } else { used }
}

impl OddListMerge {
    /// The first item of `list` that has the wanted values. Empty ones count only if all are empty.
    fn find(&self, list: &[ItemId], wanted: &Wanted<'_>) -> Option<ItemId> {
        let has_any = wanted.iter().any(|(_, text)| !text.is_empty());
        let required = || {
            wanted
                .iter()
                .filter(|(_, text)| !has_any || !text.is_empty())
        };
        list.iter().copied().find(|&id| {
            required().all(|&(key, text)| key_text(self.items[id].value(), key) == Some(text))
        })
    }

    /// Merges a patch item into an old one in place, and returns the item that holds the result.
    fn merge_pair(
        &mut self,
        [old, patch]: [Option<ItemId>; 2],
        merge_item: &mut impl FnMut(Value<'_>, Value<'_>) -> Result<Option<Node>>,
    ) -> Result<Option<ItemId>> {
        let value = |id: Option<ItemId>| id.map_or(Value::MISSING, |id| self.items[id].value());
        let is_replaced = value(patch).get("$patch").raw_text() == "replace";
        let old = old.filter(|_| old != patch && !is_replaced);
        let Some(holder) = old.or(patch) else {
            return Ok(None);
        };
        let merged = merge_item(value(old), value(patch))?;
        // kustomize removes the directive, so an item that is applied twice then has none.
        if let Some(patch) = patch {
            self.items[patch].remove_key("$patch");
        }
        let merged = merged.filter(|merged| !is_blank(merged.value()));
        Ok(merged.map(|merged| {
            self.items[holder] = merged;
            holder
        }))
    }

    /// Replaces each item of `list` that has the wanted values with `new`, or removes it. An empty
    /// value stands for any. If there is no such item, `new` is appended.
    fn put(
        &self,
        list: &mut Vec<ItemId>,
        wanted: &Wanted<'_>,
        new: Option<ItemId>,
    ) -> Result<(), NotMergeable> {
        let skips_scalars = wanted
            .first()
            .is_some_and(|(key, text)| !key.is_empty() && !text.is_empty());
        let mut result = Vec::new();
        let mut is_replaced = false;
        for &id in list.iter().filter(|&&id| !is_blank(self.items[id].value())) {
            let item = self.items[id].value();
            let has_wrong_shape = wanted.iter().any(|(key, _)| {
                if key.is_empty() {
                    item.is_collection()
                } else {
                    !item.is_map() && !skips_scalars
                }
            });
            if has_wrong_shape {
                return Err(NotMergeable);
            }
            let matches = |&(key, text): &(&str, &str)| {
                key_text(item, key)
                    .is_some_and(|own| own == text || (text.is_empty() && !key.is_empty()))
            };
            if wanted.is_empty() {
                // With no key to compare, kustomize keeps nothing.
            } else if wanted.iter().all(matches) {
                is_replaced = true;
                result.extend(new);
            } else {
                result.push(id);
            }
        }
        result.extend(new.filter(|&new| !is_replaced && !self.items[new].value().is_unset()));
        *list = result;
        Ok(())
    }

    /// Puts an old item into the merged list. Its values are compared with the first keys, even if it
    /// lacks one of those.
    fn write_over(
        &self,
        list: &mut Vec<ItemId>,
        id: ItemId,
        keys: &[&str],
    ) -> Result<(), NotMergeable> {
        let item = self.items[id].value();
        if keys != [""] && !item.is_map() && !item.is_unset() {
            return Err(NotMergeable);
        }
        let texts: Vec<_> = keys.iter().filter_map(|key| key_text(item, key)).collect();
        list.extend(std::iter::repeat_n(id, keys.len() - texts.len()));
        let wanted: Vec<_> = keys.iter().copied().zip(texts).collect();
        if keys.len() > 1 {
            self.put(list, &wanted, None)?;
        }
        self.put(list, &wanted, Some(id))
    }
}
