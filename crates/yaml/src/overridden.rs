//! Reads and edits an [`OverriddenMap`]: a parsed map in which one or two values are replaced.
//!
//! Most maps that an edit touches are only on the way to the edited field, as the root and
//! `metadata` are when a namespace changes. They keep all their keys, so copying their entries
//! would waste time and memory. Such a map is turned into a full `Map` when it gains or loses a
//! key, or when a third value changes.

use super::fingerprint::Fingerprint;
use super::node::{Node, OverriddenMap, ReplacedNode, Repr};
use super::tree::{self, EntryIds, NodeId, Tree, flag};
use super::value::Value;

impl OverriddenMap {
    /// Whether the parsed map `id` can be an origin. One with a `<<` cannot, because its inherited
    /// entries are not its children.
    pub fn can_start_from(tree: &Tree, id: NodeId) -> bool {
        !tree.resolved(id).has(flag::MERGE)
    }

    pub fn new(origin: ReplacedNode) -> Self {
        Self {
            origin,
            ids: Default::default(),
            values: Default::default(),
        }
    }

    /// The parsed keys and values, alternating. [`Self::value`] gives the current value for each.
    #[inline]
    pub fn parsed_children(&self) -> tree::Children<'_> {
        let ReplacedNode { tree, id } = &self.origin;
        tree.children(tree::resolve(&tree.spans, *id))
    }

    /// The parsed entry for `key`, whose fingerprint is `wanted`.
    #[inline(always)]
    pub fn find(&self, key: &str, wanted: Fingerprint) -> Option<EntryIds> {
        self.origin.tree.find(self.origin.id, key, wanted)
    }

    /// The current value of the entry whose parsed value is `id`.
    #[inline]
    pub fn value(&self, id: NodeId) -> Value<'_> {
        match self
            .slot_for(id)
            .and_then(|slot| self.values[slot].as_ref())
        {
            Some(value) => value.value(),
            None => Value::parsed(&self.origin.tree, id),
        }
    }

    pub fn has_room_for(&self, id: NodeId) -> bool {
        self.slot_for(id).is_some()
    }

    /// Like [`Self::value`], for editing. `None` if there is no room for it.
    pub fn value_mut(&mut self, id: NodeId) -> Option<&mut Node> {
        let slot = self.slot_for(id)?;
        self.ids[slot] = id;
        let parsed = || Node(Repr::Parsed(self.origin.tree.clone(), id));
        Some(self.values[slot].get_or_insert_with(parsed))
    }

    /// The index at which the value for `id` is stored, or else the first free one.
    #[inline]
    fn slot_for(&self, id: NodeId) -> Option<usize> {
        (0..self.ids.len()).find(|&slot| self.ids[slot] == id || self.values[slot].is_none())
    }
}
