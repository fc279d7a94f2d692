//! List operations for the strategic merge in `strategic.rs`.
//!
//! These functions read an item's merge key (the field that identifies it, such as a container's
//! `name`), and implement the directives `$deleteFromPrimitiveList`, `$setElementOrder` and
//! `$patch: append`.

use std::collections::{HashMap, HashSet};

use krm_kube::schema::{MergeKey, MergeStrategy, Schema};
use krm_yaml::{Node, Path, Value};

/// Returns the value of an item's merge key, or the key's default (`TCP` for a port's `protocol`)
/// if the item lacks it.
pub fn key_value<'a>(item: Value<'a>, key: &MergeKey<'a>) -> Value<'a> {
    key.or_default(if key.name.contains('.') {
        item.at(&key_path(item, key.name))
    } else {
        item.get(key.name)
    })
}

/// Converts a dotted merge key such as `metadata.name` to a path in `item`. The last segment may
/// contain dots itself, as in `labels.app.kubernetes.io/name`.
pub fn key_path(mut item: Value<'_>, mut dotted: &str) -> Path {
    let mut path = Path::default();
    while !item.get(dotted).exists()
        && let Some((first, rest)) = dotted.split_once('.')
    {
        path.push(first.to_owned());
        (item, dotted) = (item.get(first), rest);
    }
    path.join(dotted.to_owned())
}

/// Applies `$deleteFromPrimitiveList`: returns `list` without the items of `unwanted`.
pub fn without(list: Value<'_>, unwanted: Value<'_>) -> Node {
    let unwanted: HashSet<_> = unwanted.items().collect();
    let kept = list.items().filter(|item| !unwanted.contains(item));
    Node::seq(kept.map(Value::to_node)).in_place_of(list)
}

/// Applies `$setElementOrder`: sorts the merged `list` as `order` says. As in kubectl, an item that
/// `order` does not name stays before the items that it preceded in `old`, the unpatched list.
pub fn reordered<'a>(
    list: Value<'a>,
    old: Value<'a>,
    order: Value<'a>,
    schema: Schema<'a>,
) -> Node {
    let first_key = match schema.merge_strategy() {
        MergeStrategy::ByKeys(keys) => keys.first().copied(),
        _ => None,
    };
    let key_of = |item: Value<'a>| first_key.as_ref().map_or(item, |key| key_value(item, key));
    let new_ranks: HashMap<_, usize> = order.items().map(key_of).zip(0..).collect();
    let old_ranks: HashMap<_, usize> = old.items().map(key_of).zip(0..).collect();
    let came_before =
        |a: Value<'a>, b: Value<'a>| match (old_ranks.get(&key_of(a)), old_ranks.get(&key_of(b))) {
            (Some(rank_a), Some(rank_b)) => rank_a < rank_b,
            _ => false,
        };

    let (mut named, others): (Vec<_>, Vec<_>) = list
        .items()
        .partition(|item| new_ranks.contains_key(&key_of(*item)));
    named.sort_by_key(|item| new_ranks[&key_of(*item)]);
    let mut others = others.into_iter().peekable();
    let mut items = Vec::new();
    for item in named {
        while let Some(other) = others.next_if(|other| came_before(*other, item)) {
            items.push(other);
        }
        items.push(item);
    }
    items.extend(others);
    Node::seq(items.into_iter().map(Value::to_node)).in_place_of(list)
}

/// Whether an item is a command-line flag: `-v` and `--level` are, but `-1` and `-` are not.
fn is_flag(item: Value<'_>) -> bool {
    let name = item.as_str().and_then(|text| text.strip_prefix('-'));
    name.is_some_and(|name| name.starts_with(|first: char| !first.is_ascii_digit()))
}

/// Splits a list into the units that are appended whole: a flag with the values after it, such as
/// `[--level, debug]`, or any other item alone.
fn flag_groups(items: &[Node]) -> Vec<&[Node]> {
    let mut flag_groups = Vec::new();
    let mut rest = items;
    while let Some((first, others)) = rest.split_first() {
        let is_flag_value = |item: &&Node| item.value().text().is_some() && !is_flag(item.value());
        let value_count = if is_flag(first.value()) {
            others.iter().take_while(is_flag_value).count()
        } else {
            0
        };
        flag_groups.push(&rest[..=value_count]);
        rest = &others[value_count..];
    }
    flag_groups
}

/// Applies `$patch: append`: returns the old items, followed by the new ones that the old list
/// lacks. A flag and its values count as one item. Duplicates within `new` are kept.
pub fn appended(old: Value<'_>, new: &[Node]) -> Vec<Node> {
    let old: Vec<_> = old.items().collect();
    // The indexes at which each value occurs in the old list.
    let mut starts: HashMap<Value<'_>, Vec<usize>> = HashMap::new();
    for (index, item) in old.iter().enumerate() {
        starts.entry(*item).or_default().push(index);
    }
    let mut items: Vec<_> = old.iter().map(|item| item.to_node()).collect();
    for group in flag_groups(new) {
        let group: Vec<_> = group.iter().map(Node::value).collect();
        let mut starts = starts.get(&group[0]).into_iter().flatten();
        if !starts.any(|&start| old[start..].starts_with(&group)) {
            items.extend(group.into_iter().map(Value::to_node));
        }
    }
    items
}
