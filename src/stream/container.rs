//! The text in which a resource stands.

use std::sync::Arc;

use krm_kube::Identity;
use krm_yaml::{Document, Node, Value};

#[derive(Clone)]
pub enum Container {
    Document(Document),
    List(Arc<List>),
    /// It was an item of a ResourceList that has been taken apart.
    Item,
    /// It has no text yet.
    None,
}

impl Container {
    pub fn identify(&self, root: Value<'_>) -> Identity {
        match self {
            Self::List(list) => Identity::of_member(root, list.root.value()),
            _ => Identity::of(root),
        }
    }

    /// The Lists around a resource, innermost first.
    pub fn lists(&self) -> impl Iterator<Item = &Arc<List>> {
        std::iter::successors(self.list(), |list| list.container.list())
    }

    pub fn list(&self) -> Option<&Arc<List>> {
        if let Self::List(list) = self {
            Some(list)
        } else {
            None
        }
    }

    pub fn document(&self) -> Option<&Document> {
        if let Self::Document(document) = self {
            Some(document)
        } else {
            None
        }
    }
}

/// A `List`, a ResourceList or a bare array, whose members are resources.
pub struct List {
    pub root: Node,
    pub container: Container,
}

pub fn items_of(list: Value<'_>) -> Value<'_> {
    if list.is_seq() {
        list
    } else {
        list.get("items")
    }
}

/// A list of resources with these members in place of its own.
pub fn with_items(list: Value<'_>, items: Vec<Node>) -> Node {
    let old = items_of(list);
    if old.items().count() == items.len()
        && old
            .items()
            .zip(&items)
            .all(|(old, new)| old.is(new.value()))
    {
        return list.to_node();
    }
    let items = Node::seq(items).in_place_of(old);
    if list.is_seq() {
        return items;
    }
    let mut root = list.to_node();
    root.insert("items", items);
    root
}
