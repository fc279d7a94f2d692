//! The keys, removal and order of the items of a list, for a strategic merge patch.

use std::collections::{HashMap, HashSet};

use krm_kube::schema::{MergeKey, MergeStrategy, Schema};
use krm_yaml::{Node, Path, Value};

pub fn key_value<'a>(item: Value<'a>, key: &MergeKey<'a>) -> Value<'a> {
    key.or_default(if key.name.contains('.') {
        item.at(&key_path(item, key.name))
    } else {
        item.get(key.name)
    })
}

/// Where an item has a key such as `metadata.name`. Its last part may hold dots of its own, as in
/// `labels.app.kubernetes.io/name`.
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

/// Applies `$deleteFromPrimitiveList`.
pub fn without(list: Value<'_>, unwanted: Value<'_>) -> Node {
    let unwanted: HashSet<_> = unwanted.items().collect();
    let kept = list.items().filter(|item| !unwanted.contains(item));
    Node::seq(kept.map(Value::to_node)).in_place_of(list)
}

/// Applies `$setElementOrder`. As in kubectl, an item that it does not name stays before those it
/// used to precede.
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

/// `-v` and `--level`, but not `-1` or `-`.
fn is_flag(item: Value<'_>) -> bool {
    let name = item.as_str().and_then(|text| text.strip_prefix('-'));
    name.is_some_and(|name| name.starts_with(|first: char| !first.is_ascii_digit()))
}

/// A flag with the plain words after it, or any other item alone.
fn groups(items: &[Node]) -> Vec<&[Node]> {
    let mut groups = Vec::new();
    let mut rest = items;
    while let Some((first, others)) = rest.split_first() {
        let is_word = |item: &&Node| item.value().text().is_some() && !is_flag(item.value());
        let words = if is_flag(first.value()) {
            others.iter().take_while(is_word).count()
        } else {
            0
        };
        groups.push(&rest[..=words]);
        rest = &others[words..];
    }
    groups
}

/// The old items, and then the new ones that are not among them. The new may repeat among
/// themselves.
pub fn appended(old: Value<'_>, new: &[Node]) -> Vec<Node> {
    let old: Vec<_> = old.items().collect();
    let mut starts: HashMap<Value<'_>, Vec<usize>> = HashMap::new();
    for (index, item) in old.iter().enumerate() {
        starts.entry(*item).or_default().push(index);
    }
    let mut items: Vec<_> = old.iter().map(|item| item.to_node()).collect();
    for group in groups(new) {
        let group: Vec<_> = group.iter().map(Node::value).collect();
        let mut starts = starts.get(&group[0]).into_iter().flatten();
        if !starts.any(|&start| old[start..].starts_with(&group)) {
            items.extend(group.into_iter().map(Value::to_node));
        }
    }
    items
}
