//! Paths that name list items by key rather than by index, such as
//! `spec.containers[name=app].image`.
//!
//! `derive` uses them so that its overlay still works when the vendor reorders a list. A path can
//! be written as a JSONPath for a `set` step, or be assembled with others into a strategic merge
//! patch.

use indexmap::IndexMap;
use krm_yaml::jsonpath;
use krm_yaml::{Node, Path, Value};

use crate::diff::{FieldPath, FieldPathPart};

/// Identifies one item of a list.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ItemKey {
    /// The item's merge keys with their values, such as `{name: app}`.
    pub fields: Node,
    /// The `{$patch: merge, key: …}` item that a patch needs if Kubernetes defines no merge key for
    /// the list.
    pub directive: Option<Node>,
}

/// A path of map keys and item keys. It never holds `FieldPathPart::Inside`: an edit of a document
/// that is embedded in a string has a separate path, from that document's root.
pub type KeyPath = FieldPath<ItemKey>;

impl KeyPath {
    pub fn json_path(&self) -> String {
        let mut text = "$".to_owned();
        for segment in &self.0 {
            text += &match segment {
                FieldPathPart::Key(key) => of_key(key),
                FieldPathPart::Item(item) => filter(item.fields.value()),
                FieldPathPart::Inside => break,
            };
        }
        text
    }
}

/// The JSONPath segment for one key, such as `.spec`, quoted if necessary.
pub fn of_key(key: &str) -> String {
    below_root(&Path::default().join(key.to_owned()))
}

/// The JSONPath of a field without its leading `$`.
fn below_root(path: &Path) -> String {
    jsonpath::of_field(path).split_off(1)
}

/// A JSONPath filter for the list items that have all the scalars of `wanted`, such as `[?@.name ==
/// 'app']`. If `wanted` is a scalar, it matches equal items.
pub fn filter(wanted: Value<'_>) -> String {
    let mut tests = Vec::new();
    wanted.walk_scalars(|trail, scalar| {
        tests.push(format!(
            "@{} == {}",
            below_root(&trail.path()),
            jsonpath::literal(scalar)
        ));
    });
    format!("[?{}]", tests.join(" && "))
}

/// One change in a strategic merge patch: a value and where it goes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Fragment {
    pub key_path: KeyPath,
    /// If the path leads to a list, these items join those that other fragments put there.
    pub value: Node,
}

/// Assembles fragments into one patch. They must not contradict each other.
pub fn patch_of(fragments: &[&Fragment]) -> Node {
    assembled(fragments, 0)
}

/// The part of the patch at level `depth`, for fragments whose paths agree up to that level.
fn assembled(fragments: &[&Fragment], depth: usize) -> Node {
    let mut by_segment: IndexMap<&FieldPathPart<ItemKey>, Vec<&Fragment>> = IndexMap::new();
    let mut here = Vec::new();
    for &fragment in fragments {
        match fragment.key_path.0.get(depth) {
            Some(segment) => by_segment.entry(segment).or_default().push(fragment),
            None => here.push(fragment.value.value()),
        }
    }
    if let [only] = here[..]
        && by_segment.is_empty()
    {
        return only.to_node();
    }
    let (mut map, mut items, mut directive) = (Node::empty_map(), Vec::new(), None);
    for (segment, fragments) in by_segment {
        let below = assembled(&fragments, depth + 1);
        match segment {
            FieldPathPart::Key(key) => map.insert(key, below),
            FieldPathPart::Item(item) => {
                directive.clone_from(&item.directive);
                items.push(joined(item.fields.value(), below.value()));
            }
            FieldPathPart::Inside => {}
        }
    }
    if map.value().has_children() {
        return map;
    }
    // Fragments with new items carry the directive too, and the list needs it only once.
    let new_items = here.into_iter().flat_map(Value::items).map(Value::to_node);
    items.extend(new_items.filter(|item| Some(item) != directive.as_ref()));
    Node::seq(directive.into_iter().chain(items))
}

/// A list item for a patch: its merge keys, followed by the patch for it. Maps that both have, such
/// as `metadata`, are merged.
pub fn joined(keys: Value<'_>, patch: Value<'_>) -> Node {
    let mut item = Node::map(keys.entries().map(|(key, value)| (key, value.to_node())));
    for (key, value) in patch.entries() {
        let known = keys.get(key);
        item.insert(
            key,
            if known.is_map() && value.is_map() {
                joined(known, value)
            } else {
                value.to_node()
            },
        );
    }
    item
}
