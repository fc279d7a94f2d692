//! Helps `derive` to patch a list without indexes, and without repeating the items that stay.
//!
//! It finds the field that identifies the items, such as a container's `name`, and works out the
//! `$setElementOrder` directive that gives the new order.

use foldhash::HashSet;
use indexmap::IndexMap;
use krm_kube::schema::{MergeStrategy, Schema};
use krm_yaml::{Node, Value};

use super::key_path::ItemKey;

/// The fields to try as a key, in this order, for lists that have no merge key in Kubernetes'
/// schema.
const LIKELY_KEYS: [&str; 7] = [
    "name",
    "metadata.name",
    "job_name",
    "alert",
    "host",
    "path",
    "key",
];

/// The items of the old and the new list. Each is under its key, which is a map such as `{name:
/// app}`.
pub struct KeyedItems<'a> {
    pub old: IndexMap<Node, Value<'a>>,
    pub new: IndexMap<Node, Value<'a>>,
    /// The `{$patch: merge, key: …}` item that a patch needs if the key is one of [`LIKELY_KEYS`].
    pub directive: Option<Node>,
}

impl<'a> KeyedItems<'a> {
    /// Returns `None` unless there is a key that is unique within each list.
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
                // `$setElementOrder` does not work with such a key, so the order must need no
                // change.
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

    /// The items for `$setElementOrder`; see [`order`].
    pub fn order(&self) -> Vec<Node> {
        order(
            &self.old.keys().cloned().collect::<Vec<_>>(),
            &self.new.keys().cloned().collect::<Vec<_>>(),
        )
    }
}

/// Indexes a list by the fields `names`. Returns `None` if an item lacks one, or if two items have
/// the same key.
fn by_key<'a>(list: Value<'a>, names: &[&str]) -> Option<IndexMap<Node, Value<'a>>> {
    let mut items = IndexMap::new();
    for item in list.items() {
        let mut key = Node::empty_map();
        for name in names {
            let path: Vec<_> = name.split('.').map(|part| part.to_owned().into()).collect();
            let value = item.at(&path);
            // In a patch, the key `*` matches every item.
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

/// The items that `$setElementOrder` must list to give the order of `new`. Empty if the patch gives
/// that order anyway, by removing items and appending new ones. Neither list may have duplicates.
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
    // An old item that is not listed goes right before the next old item that is. It is therefore
    // enough to list each new item and the one before it.
    let is_new = |index: usize| new.get(index).is_some_and(|item| !in_old.contains(item));
    let named = (0..new.len()).filter(|&index| is_new(index) || is_new(index + 1));
    named.map(|index| new[index].clone()).collect()
}

pub fn are_all_different(items: &[Node]) -> bool {
    items.iter().collect::<HashSet<_>>().len() == items.len()
}
