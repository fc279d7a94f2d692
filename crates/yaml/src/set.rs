//! [`Node::set`], which writes a value at a path while changing as little as possible.
//!
//! The new value is compared with the old one, and every part that is equal keeps its old node, and
//! so its comments and formatting. For example, setting `{mode: 0440, port: 80}` to
//! `{port: 81, mode: 288}` changes only the port: the key order and the octal notation stay.

use super::align::{Alignment, is_edit_of};
use super::limits::MAX_DEPTH;
use super::node::Node;
use super::path::{Path, Segment};
use super::value::{Value, ValueKind};

/// Why [`Node::set`] failed.
#[derive(Debug, thiserror::Error)]
pub enum SetError {
    /// The value at `path` is not the map or list that the next segment needs.
    #[error("`{path}` is {found}, not {wanted}")]
    WrongKind {
        path: Path,
        found: ValueKind,
        wanted: ValueKind,
    },
    /// A list index is out of range.
    #[error("`{0}` does not exist")]
    NoSuchItem(Path),
    #[error("nesting would be deeper than the limit of {MAX_DEPTH} levels")]
    TooDeep,
}

impl Node {
    /// Makes the value at `path` equal to `value`, changing only what differs. Parent maps that are
    /// missing or null are created; list items are not.
    pub fn set(&mut self, path: &[Segment], value: &Self) -> Result<(), SetError> {
        if path.len() > MAX_DEPTH || value.value().is_deeper_than(MAX_DEPTH - path.len()) {
            return Err(SetError::TooDeep);
        }
        let mut node = self;
        for (depth, segment) in path.iter().enumerate() {
            let wanted = if segment.key().is_some() {
                ValueKind::Map
            } else {
                ValueKind::Seq
            };
            let found = node.value().kind();
            if wanted == ValueKind::Map && found == ValueKind::Null {
                *node = Self::empty_map().in_place_of(node.value());
            } else if found != wanted {
                return Err(SetError::WrongKind {
                    path: path[..depth].into(),
                    found,
                    wanted,
                });
            }
            let child = match segment {
                Segment::Index(_) => node.child_mut(segment),
                Segment::Key(key) => node.get_or_insert(key, || match path.get(depth + 1) {
                    None => value.clone(),
                    Some(Segment::Key(_)) => Self::empty_map(),
                    Some(Segment::Index(_)) => Self::null(),
                }),
            };
            node = child.ok_or_else(|| SetError::NoSuchItem(path[..=depth].into()))?;
        }
        *node = updated(node.value(), value.value());
        Ok(())
    }
}

/// Returns a value equal to `new` that reuses `old`'s nodes wherever the two agree, and keeps
/// `old`'s order of keys.
fn updated(old: Value<'_>, new: Value<'_>) -> Node {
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
    // If `new` was made by editing `old`, its items' origins already pair them exactly.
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
    // Whether `new` is already `old` with only the real differences applied. If so, it can be
    // returned as it is.
    let mut is_minimal = is_edit_of(new, old);
    for (key, value) in new.pairs() {
        // An edited map usually has the old keys in the old order, which saves a lookup.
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
