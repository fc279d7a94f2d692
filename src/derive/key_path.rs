//! The way to a field by keys alone, which still leads there when lists have changed.

use indexmap::IndexMap;
use krm_yaml::jsonpath;
use krm_yaml::{Node, Path, Value};

use crate::diff::{FieldPath, FieldPathPart};

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ItemKey {
    /// The fields that tell it from the other items, as a patch gives them.
    pub fields: Node,
    /// The `$patch` item that its list needs, if Kubernetes does not know those keys.
    pub directive: Option<Node>,
}

/// It has no `Part::Inside`, as neither a JSONPath nor a patch reaches into a string. An edit of the
/// document in a string has a path of its own, from that document's root.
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

/// The part of a JSONPath that leads to one key.
pub fn of_key(key: &str) -> String {
    below_root(&Path::default().join(key.to_owned()))
}

fn below_root(path: &Path) -> String {
    jsonpath::of_field(path).split_off(1)
}

/// Picks the items that have these scalars, or are this one.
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

/// A part of a strategic merge patch.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Fragment {
    pub key_path: KeyPath,
    /// For a list, these are items to add to the others of the patch.
    pub value: Node,
}

/// One patch of fragments that do not contradict each other.
pub fn patch_of(fragments: &[&Fragment]) -> Node {
    assembled(fragments, 0)
}

/// All the fragments have the first `depth` segments in common.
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
    // New items bring the directive too.
    let new_items = here.into_iter().flat_map(Value::items).map(Value::to_node);
    items.extend(new_items.filter(|item| Some(item) != directive.as_ref()));
    Node::seq(directive.into_iter().chain(items))
}

/// An item's keys, and then the patch for it. Both may be about its `metadata`.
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
