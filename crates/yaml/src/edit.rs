//! The basic edits of a [`Node`]: inserting, removing and moving children. `set.rs` builds on them.
//!
//! Editing is copy-on-write. Changing `spec.replicas` makes new nodes for the root and for `spec`;
//! everything else still points into the parsed document. Each new node remembers the parsed node
//! that it came from (its origin), which error positions and the writer depend on.

use std::sync::Arc;

use super::fingerprint::fingerprint;
use super::node::{Map, MapEntry, MapKey, Node, OverriddenMap, ReplacedNode, Repr, Seq, Text};
use super::origin::OriginRef;
use super::path::Segment;
use super::tree::{self, EntryIds, NodeId, flag};
use super::value::{Value, ValueKind};

impl Node {
    /// Marks this value as the replacement of `old`. Errors about it then point at `old`'s
    /// position, and the writer edits `old`'s text.
    pub fn in_place_of(mut self, old: Value<'_>) -> Self {
        let Some(parsed) = old.origin() else {
            return self;
        };
        let origin = Some(parsed.to_owned());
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

    /// The map with all its entries, for an edit that may change its keys. It is copied first if it
    /// is parsed or shared. `None` if this is not a map.
    fn map_mut(&mut self) -> Option<&mut Map> {
        let value = self.value();
        if !matches!(self.0, Repr::Map(_)) && value.is_map() {
            let origin = value.origin()?;
            let entries = match &self.0 {
                Repr::Overridden(map) => copied_entries(origin, |id| map.value(id)),
                _ => copied_entries(origin, |id| Value::parsed(origin.tree, id)),
            };
            self.0 = Repr::Map(Arc::new(Map::new(entries, Some(origin.to_owned()))));
        }
        if let Repr::Map(map) = &mut self.0 {
            Some(Arc::make_mut(map))
        } else {
            None
        }
    }

    /// The id of the parsed value of `key`, if it can be edited without copying this map's entries.
    fn overridable_value(&self, key: &str) -> Option<NodeId> {
        let wanted = fingerprint(key.as_bytes());
        match &self.0 {
            Repr::Parsed(tree, id) if OverriddenMap::can_start_from(tree, *id) => {
                Some(tree.find(*id, key, wanted)?.value)
            }
            Repr::Overridden(map) => {
                let id = map.find(key, wanted)?.value;
                map.has_room_for(id).then_some(id)
            }
            _ => None,
        }
    }

    /// The node to edit for an `id` that [`Self::overridable_value`] has returned.
    fn override_mut(&mut self, id: NodeId) -> Option<&mut Self> {
        if let Repr::Parsed(..) = self.0 {
            let origin = self.value().origin()?.to_owned();
            self.0 = Repr::Overridden(Arc::new(OverriddenMap::new(origin)));
        }
        if let Repr::Overridden(map) = &mut self.0 {
            Arc::make_mut(map).value_mut(id)
        } else {
            None
        }
    }

    /// The value of `key` to edit, which is `default()` if the key is new. `None` if this is not a
    /// map.
    pub(super) fn get_or_insert(
        &mut self,
        key: &str,
        default: impl FnOnce() -> Self,
    ) -> Option<&mut Self> {
        if let Some(id) = self.overridable_value(key) {
            return self.override_mut(id);
        }
        let map = self.map_mut()?;
        let index = map
            .index_of(key)
            .unwrap_or_else(|| map.push(key, default()));
        map.value_mut(index)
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
        if let Some(old) = self.get_or_insert(key, || value.clone()) {
            *old = value;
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
            Segment::Key(key) if let Some(id) = self.overridable_value(key) => {
                self.override_mut(id)
            }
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

/// Copies the effective entries of a parsed map. `value_of` gives the current value for the id of
/// each parsed one.
fn copied_entries<'a>(
    OriginRef { tree, id }: OriginRef<'_>,
    value_of: impl Fn(NodeId) -> Value<'a>,
) -> Vec<Option<MapEntry>> {
    let map = tree::resolve(&tree.spans, id);
    let entry = |pair: EntryIds| {
        Some(MapEntry {
            key: MapKey::parsed(tree, pair.key),
            value: value_of(pair.value).to_node(),
        })
    };
    // The usual reason for the copy is that the map is about to gain a key.
    let mut entries = Vec::with_capacity(tree.children(map).count() / 2 + 1);
    if tree.span(map).has(flag::MERGE) {
        entries.extend(tree.merged(map).iter().copied().map(entry));
    } else {
        entries.extend(tree::unshadowed_pairs(&tree.spans, map).map(entry));
    }
    entries
}
