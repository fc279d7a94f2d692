//! JSON merge patch (RFC 7386).

use krm_yaml::{Node, Value};

pub fn apply(old: Value<'_>, patch: Value<'_>) -> Node {
    if !patch.is_map() {
        return patch.to_node();
    }
    let mut map = if old.is_map() {
        old.to_node()
    } else {
        Node::empty_map()
    };
    for (key, value) in patch.entries() {
        if value.is_unset() {
            map.remove_key(key);
        } else {
            map.insert(key, apply(old.get(key), value));
        }
    }
    map
}
