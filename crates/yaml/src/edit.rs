//! The basic edits of a [`Node`]: inserting, removing and moving children. `set.rs` builds on them.
//!
//! Editing is copy-on-write. Changing `spec.replicas` copies the entry lists of the root and of
//! `spec`; everything else still points into the parsed document. Each copy remembers the parsed
//! node that it came from (its origin), which error positions and the writer depend on.

use std::sync::Arc;

use super::node::{Map, MapEntry, MapKey, Node, ReplacedNode, Repr, Seq, Text};
use super::path::Segment;
use super::tree::{self, EntryIds, NodeId, Tree, flag};
use super::value::{Value, ValueKind};

impl Node {
    /// Marks this value as the replacement of `old`. Errors about it then point at `old`'s
    /// position, and the writer edits `old`'s text.
    pub fn in_place_of(mut self, old: Value<'_>) -> Self {
        let Some(parsed) = old.origin() else {
            return self;
        };
        let origin = Some(ReplacedNode {
            tree: parsed.tree.clone(),
            id: parsed.id,
        });
        if let Some(map) = self.map_mut() {
            map.origin = origin;
        } else if let Some(seq) = self.seq_mut() {
            seq.origin = origin;
        } else {
            let value = self.value();
            let (text, is_typed) = match &self.0 {
                Repr::Text(shared) => (shared.text.clone(), shared.is_typed),
                _ => (value.raw_text().into(), value.kind() != ValueKind::String),
            };
            return Self(Repr::Text(Arc::new(Text {
                text,
                is_typed,
                style: value.style(),
                origin,
            })));
        }
        self
    }

    /// A string that replaces `value`, in the same quoting style.
    pub fn respelled(value: Value<'_>, text: String) -> Self {
        Self::string_in_style(text.into(), value.style()).in_place_of(value)
    }

    /// The map to edit, copied first if it is parsed or shared. `None` if this is not a map.
    pub(super) fn map_mut(&mut self) -> Option<&mut Map> {
        if let Repr::Parsed(tree, id) = &self.0
            && self.value().is_map()
        {
            let origin = ReplacedNode {
                tree: tree.clone(),
                id: *id,
            };
            self.0 = Repr::Map(Arc::new(Map::new(parsed_entries(tree, *id), Some(origin))));
        }
        if let Repr::Map(map) = &mut self.0 {
            Some(Arc::make_mut(map))
        } else {
            None
        }
    }

    fn seq_mut(&mut self) -> Option<&mut Seq> {
        if let Repr::Parsed(tree, id) = &self.0
            && self.value().is_seq()
        {
            let items = self.value().items().map(Value::to_node).collect();
            let origin = ReplacedNode {
                tree: tree.clone(),
                id: *id,
            };
            self.0 = Repr::Seq(Arc::new(Seq {
                items,
                origin: Some(origin),
            }));
        }
        if let Repr::Seq(seq) = &mut self.0 {
            Some(Arc::make_mut(seq))
        } else {
            None
        }
    }

    /// The items to edit, or `None` if this is not a list.
    pub fn items_mut(&mut self) -> Option<&mut Vec<Self>> {
        self.seq_mut().map(|seq| &mut seq.items)
    }

    /// Sets a map's `key` to exactly this node, whereas [`Node::set`] keeps the unchanged parts of
    /// the old value. A new key goes last. Does nothing if this is not a map.
    pub fn insert(&mut self, key: &str, value: Self) {
        if let Some(map) = self.map_mut() {
            map.insert(key, value);
        }
    }

    /// Moves `key` up so that it directly follows `previous`. Does nothing if the map lacks either
    /// key, or if `key` already comes earlier.
    pub fn move_key_after(&mut self, key: &str, previous: &str) {
        if let Some(map) = self.map_mut() {
            map.move_after(key, previous);
        }
    }

    pub(super) fn child_mut(&mut self, segment: &Segment) -> Option<&mut Self> {
        match segment {
            Segment::Index(index) => self.items_mut()?.get_mut(*index),
            Segment::Key(key) => self.map_mut()?.get_mut(key),
        }
    }

    /// The node to edit at `path`, or `None` if the path does not exist.
    pub fn at_mut(&mut self, path: &[Segment]) -> Option<&mut Self> {
        path.iter().try_fold(self, Self::child_mut)
    }

    pub fn remove_key(&mut self, key: &str) -> Option<Self> {
        self.map_mut()?.remove(key)
    }

    /// Removes and returns the entry or item at `path`. `None` if the path is empty or does not
    /// exist.
    pub fn remove(&mut self, path: &[Segment]) -> Option<Self> {
        let (last, parent) = path.split_last()?;
        let parent = self.at_mut(parent)?;
        match last {
            Segment::Key(key) => parent.remove_key(key),
            Segment::Index(index) => {
                let items = parent.items_mut()?;
                if *index < items.len() {
                    Some(items.remove(*index))
                } else {
                    None
                }
            }
        }
    }
}

/// Copies one level of a parsed map: its effective entries, whose values still point into the tree.
fn parsed_entries(tree: &Arc<Tree>, id: NodeId) -> Vec<Option<MapEntry>> {
    let map = tree::resolve(&tree.spans, id);
    let entry = |pair: EntryIds| {
        Some(MapEntry {
            key: MapKey::parsed(tree, pair.key),
            value: Node(Repr::Parsed(tree.clone(), pair.value)),
        })
    };
    let mut entries = Vec::with_capacity(tree.children(map).count() / 2);
    if tree.span(map).has(flag::MERGE) {
        entries.extend(tree.merged(map).iter().copied().map(entry));
    } else {
        entries.extend(tree::unshadowed_pairs(&tree.spans, map).map(entry));
    }
    entries
}
