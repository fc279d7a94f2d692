//! Which items of a merged list go together, and in which order they come out.

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use krm_yaml::Value;

/// One item of the result. Either side may be missing.
pub struct ItemPair<'a> {
    pub old: Value<'a>,
    pub patch: Value<'a>,
    pub treatment: Treatment,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Treatment {
    Merge,
    /// The same, but kustomize fails to find the item when it comes to delete it.
    MergeButKeep,
    /// The old item comes out as it is, unless the patch deletes it.
    DeleteOnly,
    /// The old item comes out as it is.
    Keep,
}

/// The value of a key, or of an item of a set. Empty if there is none.
pub fn key_of<'a>(item: Value<'a>, key: Option<&&str>) -> &'a str {
    key.map_or(item, |key| item.get(key))
        .text()
        .unwrap_or_default()
}

/// `keys` has none for a set, and at most two. Every item has the first.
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

/// A list that is new, or takes the old one's place, loses its repeated items as an old one does.
pub fn of_new_list<'a>(patch: &[Value<'a>], keys: &[&str]) -> Vec<ItemPair<'a>> {
    let mut pairs = pairs(patch, &[], keys);
    for pair in &mut pairs {
        if matches!(pair.treatment, Treatment::Merge | Treatment::MergeButKeep) {
            pair.patch = std::mem::replace(&mut pair.old, Value::MISSING);
        }
    }
    pairs
}

/// An item of the patch that kustomize would apply twice, the second time without its `$patch`.
pub fn ambiguous_directive<'a>(
    old: &[Value<'a>],
    patch: &[Value<'a>],
    keys: &[&str],
) -> Option<Value<'a>> {
    let [first, second] = keys else {
        return None;
    };
    let has_second = |item: Value<'_>| !key_of(item, Some(second)).is_empty();
    let firsts = |items: &[Value<'a>], with_second: bool| -> HashSet<&str> {
        let chosen = items
            .iter()
            .filter(|&&item| has_second(item) == with_second);
        chosen.map(|&item| key_of(item, Some(first))).collect()
    };
    let (bare_in_patch, bare_in_old, full_in_old) =
        (firsts(patch, false), firsts(old, false), firsts(old, true));
    patch.iter().copied().find(|&item| {
        let port = key_of(item, Some(first));
        item.get("$patch").exists()
            && has_second(item)
            && (bare_in_patch.contains(port)
                || (bare_in_old.contains(port) && full_in_old.contains(port)))
    })
}

/// The patch's items come first. Of old items with one key, the last stays, in the place of the
/// first, and no patch reaches it.
fn by_one_key<'a>(old: &[Value<'a>], patch: &[Value<'a>], key: Option<&&str>) -> Vec<ItemPair<'a>> {
    let mut pairs: IndexMap<&str, ItemPair<'a>, foldhash::fast::RandomState> = IndexMap::default();
    let unpaired = |patch| ItemPair {
        old: Value::MISSING,
        patch,
        treatment: Treatment::Merge,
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
            pair.treatment = Treatment::DeleteOnly;
        }
        pair.old = item;
    }
    pairs.into_values().collect()
}

/// For ports, once any has a protocol: new items come first, and the old ones keep their order. A
/// port without a protocol does not pair with the same port with one, but takes its place.
fn by_two_keys<'a>(old: &[Value<'a>], patch: &[Value<'a>], keys: [&str; 2]) -> Vec<ItemPair<'a>> {
    let id = |item: Value<'a>| keys.map(|key| key_of(item, Some(&key)));
    let ids = old.iter().chain(patch).map(|&item| id(item));
    let with_second: HashSet<_> = ids
        .filter(|[_, second]| !second.is_empty())
        .map(|[first, _]| first)
        .collect();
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
                treatment: Treatment::Merge,
            });
        }
    }
    for &item in old {
        let treatment = match id(item) {
            id if is_unreachable(id) => Treatment::Keep,
            [_, ""] if old_counts[&id(item)] > 1 => Treatment::Keep,
            [_, ""] => Treatment::MergeButKeep,
            id if old_counts[&id] > 1 => Treatment::DeleteOnly,
            _ => Treatment::Merge,
        };
        let patch = by_id.get(&id(item)).copied().unwrap_or(Value::MISSING);
        pairs.push(ItemPair {
            old: item,
            patch,
            treatment,
        });
    }

    // An old item takes the place of all before it that have the keys that it has.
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
