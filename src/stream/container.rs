//! Remembers what a resource was part of in its input: a YAML document of its own, or the `items`
//! of a List.
//!
//! Steps see the members of a `kind: List` as separate resources. The writer uses each resource's
//! [`Container`] to put it back into the original text, with its comments and formatting.

use std::sync::Arc;

use krm_kube::Identity;
use krm_yaml::{Document, Node, Value};

/// What directly surrounds a resource in its input.
#[derive(Clone)]
pub enum Container {
    /// The resource is the root of this YAML document.
    Document(Document),
    /// The resource is a member of this List, which all its members share.
    List(Arc<List>),
    /// The resource was read from a list that is not written again, such as the ResourceList that
    /// kustomize or kpt sends to a KRM function.
    Item,
    /// The resource was generated, and has no source text.
    None,
}

impl Container {
    /// Reads the identity of a resource in this container. A member of a typed list, such as a
    /// `PodList`, may take its `apiVersion` and `kind` from the list.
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

    /// The List that the resource is a direct member of, if any.
    pub fn list(&self) -> Option<&Arc<List>> {
        if let Self::List(list) = self {
            Some(list)
        } else {
            None
        }
    }

    /// The resource's own document, if it has one.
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
    /// What surrounds the list itself. Lists can be nested.
    pub container: Container,
}

/// The sequence that holds a list's members: its `items`, or the list itself if it is a bare array.
pub fn items_of(list: Value<'_>) -> Value<'_> {
    if list.is_seq() {
        list
    } else {
        list.get("items")
    }
}

/// Returns `list` with its members replaced by `items`. If no member has changed, the original node
/// is returned, so that the writer can copy its source text.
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
