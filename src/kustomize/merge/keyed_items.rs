//! Pairs the items of a list in a resource with those in a strategic merge patch, and decides their
//! order in the result. `strategic` then merges each pair.
//!
//! Items pair by their merge key, such as `name` for containers. Ports have two keys, the port
//! number and `protocol`. The handling of duplicates and of ports without a protocol copies
//! kustomize's, even where the result is surprising.

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use krm_yaml::Value;

/// An item of the resource (`old`) and the patch item with the same key. Either may be missing.
pub struct ItemPair<'a> {
    pub old: Value<'a>,
    pub patch: Value<'a>,
    pub action: ItemAction,
}

/// How kustomize applies the patch item of a pair.
#[derive(Clone, Copy, PartialEq)]
pub enum ItemAction {
    /// The patch item is merged into the old item.
    Merge,
    /// Like `Merge`, but `$patch: delete` has no effect, because kustomize fails to find the item.
    MergeIgnoringDelete,
    /// The old item is left unchanged, unless the patch deletes it.
    DeleteOnly,
    /// The old item is left unchanged.
    Keep,
}

/// The value of an item's merge key, or the item itself if `key` is `None` (in a set of scalars).
/// Empty if there is no such value.
pub fn key_of<'a>(item: Value<'a>, key: Option<&&str>) -> &'a str {
    key.map_or(item, |key| item.get(key))
        .text()
        .unwrap_or_default()
}

/// Pairs the items and returns them in output order. `keys` holds one or two merge keys, or none
/// for a set of scalars. Every item must have the first key.
pub fn pairs<'a>(old: &[Value<'a>], patch: &[Value<'a>], keys: &[&str]) -> Vec<ItemPair<'a>> {
    match keys {
        [first, second]
            if old
                .iter()
                .chain(patch)
                .any(|&item| !key_of(item, Some(second)).is_empty()) =>
        {
            by_two_keys(old, patch, [first, second])
        }
        _ => by_one_key(old, patch, keys.first()),
    }
}

/// The pairs for a list that the patch adds, or that replaces the old list. kustomize removes
/// duplicates from such a list by the same rules as from an old one.
pub fn of_new_list<'a>(patch: &[Value<'a>], keys: &[&str]) -> Vec<ItemPair<'a>> {
    let mut pairs = pairs(patch, &[], keys);
    for pair in &mut pairs {
        if matches!(
            pair.action,
            ItemAction::Merge | ItemAction::MergeIgnoringDelete
        ) {
            pair.patch = std::mem::replace(&mut pair.old, Value::MISSING);
        }
    }
    pairs
}

/// Finds a patch item that kustomize would apply twice, the second time without its `$patch`. That
/// happens to a port that is listed both with and without a protocol.
pub fn ambiguous_directive<'a>(
    old: &[Value<'a>],
    patch: &[Value<'a>],
    keys: &[&str],
) -> Option<Value<'a>> {
    let [first, second] = keys else {
        return None;
    };
    let has_second = |item: Value<'_>| !key_of(item, Some(second)).is_empty();
    let first_keys = |items: &[Value<'a>], with_second: bool| -> HashSet<&str> {
        let chosen = items
            .iter()
            .filter(|&&item| has_second(item) == with_second);
        chosen.map(|&item| key_of(item, Some(first))).collect()
    };
    let (bare_in_patch, old_without_protocol, old_with_protocol) = (
        first_keys(patch, false),
        first_keys(old, false),
        first_keys(old, true),
    );
    patch.iter().copied().find(|&item| {
        let port = key_of(item, Some(first));
        item.get("$patch").exists()
            && has_second(item)
            && (bare_in_patch.contains(port)
                || (old_without_protocol.contains(port) && old_with_protocol.contains(port)))
    })
}

/// Pairs by a single key. The patch's items come first in the result. If several old items have the
/// same key, the last is kept at the position of the first, and a patch can only delete it.
fn by_one_key<'a>(old: &[Value<'a>], patch: &[Value<'a>], key: Option<&&str>) -> Vec<ItemPair<'a>> {
    let mut pairs: IndexMap<&str, ItemPair<'a>, foldhash::fast::RandomState> = IndexMap::default();
    let unpaired = |patch| ItemPair {
        old: Value::MISSING,
        patch,
        action: ItemAction::Merge,
    };
    for &item in patch {
        pairs
            .entry(key_of(item, key))
            .or_insert_with(|| unpaired(item));
    }
    for &item in old {
        let pair = pairs
            .entry(key_of(item, key))
            .or_insert_with(|| unpaired(Value::MISSING));
        if pair.old.exists() {
            pair.action = ItemAction::DeleteOnly;
        }
        pair.old = item;
    }
    pairs.into_values().collect()
}

/// Pairs ports by number and protocol, which kustomize does as soon as any item has a protocol.
///
/// New items come first, and old ones keep their order. A port without a protocol never pairs with
/// the same port that has one: in the patch it is ignored, and in the old list it replaces the
/// earlier ports of that number.
fn by_two_keys<'a>(old: &[Value<'a>], patch: &[Value<'a>], keys: [&str; 2]) -> Vec<ItemPair<'a>> {
    let id = |item: Value<'a>| keys.map(|key| key_of(item, Some(&key)));
    let ids = old.iter().chain(patch).map(|&item| id(item));
    let with_second: HashSet<_> = ids
        .filter(|[_, second]| !second.is_empty())
        .map(|[first, _]| first)
        .collect();
    // A port without a protocol cannot be patched if the same number also occurs with one.
    let is_unreachable =
        |[first, second]: [&str; 2]| second.is_empty() && with_second.contains(first);
    let mut old_counts: HashMap<_, usize> = HashMap::default();
    for &item in old {
        *old_counts.entry(id(item)).or_default() += 1;
    }

    let mut by_id: HashMap<_, Value<'a>> = HashMap::default();
    let mut pairs = Vec::new();
    for &item in patch.iter().filter(|&&item| !is_unreachable(id(item))) {
        let is_first = !by_id.contains_key(&id(item));
        by_id.entry(id(item)).or_insert(item);
        if is_first && !old_counts.contains_key(&id(item)) {
            pairs.push(ItemPair {
                old: Value::MISSING,
                patch: item,
                action: ItemAction::Merge,
            });
        }
    }
    for &item in old {
        let action = match id(item) {
            id if is_unreachable(id) => ItemAction::Keep,
            [_, ""] if old_counts[&id(item)] > 1 => ItemAction::Keep,
            [_, ""] => ItemAction::MergeIgnoringDelete,
            id if old_counts[&id] > 1 => ItemAction::DeleteOnly,
            _ => ItemAction::Merge,
        };
        let patch = by_id.get(&id(item)).copied().unwrap_or(Value::MISSING);
        pairs.push(ItemPair {
            old: item,
            patch,
            action,
        });
    }

    // An old item replaces every earlier item with the same port and protocol. If it has no
    // protocol, it replaces every earlier item with the same port.
    let mut later = HashSet::default();
    pairs.reverse();
    pairs.retain(|pair| {
        let [first, second] = id(if pair.old.exists() {
            pair.old
        } else {
            pair.patch
        });
        let is_replaced = later.contains(&[first, ""]) || later.contains(&[first, second]);
        if pair.old.exists() {
            later.insert([first, second]);
        }
        !is_replaced
    });
    pairs.reverse();
    pairs
}
