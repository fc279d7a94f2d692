//! The steps that `derive` falls back on when a strategic merge patch does not give exactly the
//! target: `set` and `delete` steps, and as a later resort a JSON patch.
//!
//! They are harder to read, and fit a vendor's next release less well.

use krm_kube::schema::Schema;
use krm_yaml::{Node, Value};

use super::action::DerivedAction;
use super::edits::changed_entries;
use super::key_path::KeyPath;
use super::lists::KeyedItems;

/// Adds to `actions` a `set` or `delete` step for each value below `key_path` that still differs.
pub fn set_and_delete(
    key_path: &KeyPath,
    old: Value<'_>,
    new: Value<'_>,
    schema: Schema<'_>,
    actions: &mut Vec<DerivedAction>,
) {
    if old == new {
        return;
    }
    if old.is_map() && new.is_map() {
        let schema = schema.refined(old, new);
        for (key, old, new) in changed_entries(old, new) {
            set_and_delete(&key_path.key(key), old, new, schema.field(key), actions);
        }
    } else if old.is_seq()
        && let Some(items) = KeyedItems::new(old, new, schema)
        && new.is_seq()
        && items.old.keys().eq(items.new.keys())
    {
        for ((key, &old), &new) in items.old.iter().zip(items.new.values()) {
            set_and_delete(
                &key_path.item(items.item_key(key)),
                old,
                new,
                schema.item(),
                actions,
            );
        }
    } else {
        // `set` refuses to replace a list with a map, as a likely mistake, so the list is deleted
        // first.
        if !new.exists() || (old.is_seq() && new.is_map()) {
            actions.push(DerivedAction::delete(key_path.json_path()));
        }
        if new.exists() {
            actions.push(DerivedAction::set(key_path.json_path(), new));
        }
    }
}

/// A JSON patch (RFC 6902) from `old` to `new`. It goes into maps, but replaces a changed list
/// whole.
pub fn json_patch(old: Value<'_>, new: Value<'_>) -> DerivedAction {
    let mut operations = Vec::new();
    add_operations("", old, new, &mut operations);
    DerivedAction::patch("json", Node::seq(operations))
}

fn add_operations(pointer: &str, old: Value<'_>, new: Value<'_>, operations: &mut Vec<Node>) {
    if old == new {
        return;
    }
    if old.is_map() && new.is_map() {
        for (key, old, new) in changed_entries(old, new) {
            let pointer = format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"));
            add_operations(&pointer, old, new, operations);
        }
        return;
    }
    let name = if new.exists() { "add" } else { "remove" };
    let mut operation = Node::map([("op", Node::string(name)), ("path", Node::string(pointer))]);
    if new.exists() {
        operation.insert("value", new.to_node());
    }
    operations.push(operation);
}
