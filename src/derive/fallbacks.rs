//! The blunt ways to reach a target, for what a merge patch gets wrong.

use krm_kube::schema::Schema;
use krm_yaml::{Node, Value};

use super::action::DerivedAction;
use super::edits::changed_entries;
use super::key_path::KeyPath;
use super::lists::KeyedItems;

/// The `set` and `delete` steps for all that still differs.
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
        // `set` takes a map for a list to be a slip.
        if !new.exists() || (old.is_seq() && new.is_map()) {
            actions.push(DerivedAction::delete(key_path.json_path()));
        }
        if new.exists() {
            actions.push(DerivedAction::set(key_path.json_path(), new));
        }
    }
}

/// A JSON patch that adds and removes whole fields.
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
