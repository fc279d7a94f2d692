//! How a patch can change a list without an index, and without repeating what stays.

use foldhash::HashSet;
use indexmap::IndexMap;
use krm_kube::schema::{MergeStrategy, Schema};
use krm_yaml::{Node, Value};

use super::key_path::ItemKey;

/// What tells items apart in lists that Kubernetes has no keys for, best first.
const LIKELY_KEYS: [&str; 7] = [
    "name",
    "metadata.name",
    "job_name",
    "alert",
    "host",
    "path",
    "key",
];

/// The items of two lists by their keys.
pub struct KeyedItems<'a> {
    pub old: IndexMap<Node, Value<'a>>,
    pub new: IndexMap<Node, Value<'a>>,
    pub directive: Option<Node>,
}

impl<'a> KeyedItems<'a> {
    /// None unless each item has a key of its own.
    pub fn new(old: Value<'a>, new: Value<'a>, schema: Schema<'_>) -> Option<Self> {
        let by = |names: &[&str], directive| {
            Some(Self {
                old: by_key(old, names)?,
                new: by_key(new, names)?,
                directive,
            })
        };
        match schema.merge_strategy() {
            MergeStrategy::ByKeys(keys) => {
                let names: Vec<_> = keys.iter().map(|key| key.name).collect();
                by(&names[..1], None).or_else(|| by(&names, None))
            }
            MergeStrategy::Set => None,
            MergeStrategy::Replace => LIKELY_KEYS.into_iter().find_map(|name| {
                let directive = Node::map([
                    ("$patch", Node::string("merge")),
                    ("key", Node::string(name)),
                ]);
                // Such a list cannot be given an order.
                by(&[name], Some(directive))
                    .filter(|items| items.has_common() && items.order().is_empty())
            }),
        }
    }

    fn has_common(&self) -> bool {
        self.new.keys().any(|key| self.old.contains_key(key))
    }

    pub fn item_key(&self, fields: &Node) -> ItemKey {
        ItemKey {
            fields: fields.clone(),
            directive: self.directive.clone(),
        }
    }

    pub fn order(&self) -> Vec<Node> {
        order(
            &self.old.keys().cloned().collect::<Vec<_>>(),
            &self.new.keys().cloned().collect::<Vec<_>>(),
        )
    }
}

fn by_key<'a>(list: Value<'a>, names: &[&str]) -> Option<IndexMap<Node, Value<'a>>> {
    let mut items = IndexMap::new();
    for item in list.items() {
        let mut key = Node::empty_map();
        for name in names {
            let path: Vec<_> = name.split('.').map(|part| part.to_owned().into()).collect();
            let value = item.at(&path);
            // To a patch, that name means every item.
            if value.text().is_none_or(|text| text == "*") {
                return None;
            }
            key.set(&path, &value.to_node()).ok()?;
        }
        if items.insert(key, item).is_some() {
            return None;
        }
    }
    Some(items)
}

/// What `$setElementOrder` must name, after a patch has removed items and put new ones last. The
/// items of a list are all different.
pub fn order(old: &[Node], new: &[Node]) -> Vec<Node> {
    let (in_old, in_new): (HashSet<_>, HashSet<_>) = (old.iter().collect(), new.iter().collect());
    let kept = old.iter().filter(|item| in_new.contains(item));
    let added = new.iter().filter(|item| !in_old.contains(item));
    if kept.clone().chain(added).eq(new) {
        return Vec::new();
    }
    if !kept.eq(new.iter().filter(|item| in_old.contains(item))) {
        return new.to_vec();
    }
    // An item that it does not name goes right before the next old one that it does, so it is
    // enough to name each new item, and the item before it.
    let is_new = |index: usize| new.get(index).is_some_and(|item| !in_old.contains(item));
    let named = (0..new.len()).filter(|&index| is_new(index) || is_new(index + 1));
    named.map(|index| new[index].clone()).collect()
}

pub fn are_all_different(items: &[Node]) -> bool {
    items.iter().collect::<HashSet<_>>().len() == items.len()
}
