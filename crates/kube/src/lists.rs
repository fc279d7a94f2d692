//! Recognises YAML documents that wrap several resources.
//!
//! These are a `kind: List`, a typed list such as `RoleList`, the `ResourceList` that a KRM
//! function receives, and a bare array. The input reader unwraps them, so that steps see each item
//! as a resource of its own.

use krm_yaml::{Node, Value};

/// Whether a document is the `ResourceList` of the KRM function protocol.
pub fn is_resource_list(root: Value<'_>) -> bool {
    root.get("kind").text() == Some("ResourceList")
        && root
            .get("apiVersion")
            .raw_text()
            .starts_with("config.kubernetes.io/")
}

fn has_type(item: Value<'_>) -> bool {
    item.get("kind").exists() && item.get("apiVersion").exists()
}

/// The sequence of resources in a list. `None` if `root` is not a list of resources.
pub fn members(root: Value<'_>) -> Option<Value<'_>> {
    if root.is_seq() {
        return root.items().any(has_type).then_some(root);
    }
    let kind = root.get("kind").raw_text();
    if !kind.ends_with("List") {
        return None;
    }
    let items = root.get("items");
    if !items.is_seq() && !items.is_unset() {
        return None;
    }
    // The kind of a custom resource may also end in `List`, but such a resource has a name.
    let is_unnamed = !root.get("metadata").get("name").exists();
    let holds_resources = items.has_children() && items.items().all(has_type);
    (kind == "List" || is_unnamed || holds_resources).then_some(items)
}

/// Wraps resources in a `kind: List`.
pub fn new_list(items: impl IntoIterator<Item = Node>) -> Node {
    Node::map([
        ("apiVersion", Node::string("v1")),
        ("kind", Node::string("List")),
        ("items", Node::seq(items)),
    ])
}
