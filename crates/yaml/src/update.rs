//! Carrying the differences between two values over to the old one, and keeping the rest.

use super::align::{Alignment, is_edit_of};
use super::node::Node;
use super::value::Value;

/// A value equal to `new` that is `old` wherever the two agree, in `old`'s order of keys.
pub fn updated(old: Value<'_>, new: Value<'_>) -> Node {
    if old.is(new) {
        return old.to_node();
    }
    if old.is_map() && new.is_map() {
        updated_map(old, new)
    } else if old == new {
        old.to_node()
    } else if old.is_seq() && new.is_seq() {
        updated_seq(old, new)
    } else {
        new.to_node().in_place_of(old)
    }
}

fn updated_seq(old: Value<'_>, new: Value<'_>) -> Node {
    let mut alignment = Alignment::exact(old, new);
    // A list that was made by editing the old one knows which items it continues.
    if !is_edit_of(new, old) {
        alignment.guess_the_rest();
    }
    let items = alignment.new_items().map(|item| {
        if item.old.exists() {
            updated(item.old, item.new)
        } else {
            item.new.to_node()
        }
    });
    Node::seq(items).in_place_of(old)
}

fn updated_map(old: Value<'_>, new: Value<'_>) -> Node {
    let mut old_pairs = old.pairs().peekable();
    let mut changes = Vec::new();
    let mut shared_keys = 0;
    // Whether `new` is already `old` with nothing but the differences put in.
    let mut is_minimal = is_edit_of(new, old);
    for (key, value) in new.pairs() {
        // An edited map mostly has the old one's keys, in their order.
        let in_order = old_pairs.next_if(|(old_key, _)| old_key.is(key));
        let before = match in_order {
            Some((_, old_value)) => old_value,
            None => old.get(key.key_text()),
        };
        if before.exists() {
            shared_keys += 1;
            is_minimal &= in_order.is_some();
        }
        if value.is(before) {
            continue;
        }
        let after = if before.exists() {
            updated(before, value)
        } else {
            value.to_node()
        };
        is_minimal &= after.value().is(value);
        if !after.value().is(before) {
            changes.push((key, after));
        }
    }
    if is_minimal && !changes.is_empty() {
        return new.to_node();
    }

    let mut result = old.to_node();
    for (key, value) in changes {
        result.insert(key.key_text(), value);
    }
    if shared_keys < old.pairs().count() {
        for (key, _) in old.entries() {
            if !new.get(key).exists() {
                result.remove_key(key);
            }
        }
    }
    result
}
