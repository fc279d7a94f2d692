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
