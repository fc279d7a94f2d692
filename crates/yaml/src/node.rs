//! [`Node`], the owned and editable form of a value: how it is stored and constructed.
//!
//! A node either points into a parsed tree, or holds a new scalar, list or map whose children are
//! nodes again. An edited document therefore shares everything unchanged with the original. The
//! editing methods are in `edit.rs` and `set.rs`; to read a node, call [`Node::value`].

use std::collections::HashMap;
use std::sync::Arc;

use smol_str::SmolStr;

use super::fingerprint::{Fingerprint, bit_in_edited_map, fingerprint};
use super::scalar::Number;
use super::tree::{NodeId, NodeStyle, Tree};

/// An owned YAML value that can be edited. Cloning is cheap, because clones share their storage
/// until one is edited.
#[derive(Clone)]
pub struct Node(pub(super) Repr);

/// How a [`Node`] is stored.
#[derive(Clone)]
pub(super) enum Repr {
    /// An unedited node of a parsed document.
    Parsed(Arc<Tree>, NodeId),
    Text(Arc<Text>),
    Seq(Arc<Seq>),
    Map(Arc<Map>),
    Overridden(Arc<OverriddenMap>),
}

/// The parsed node that a new or edited value replaces, also called the value's origin.
#[derive(Clone)]
pub(super) struct ReplacedNode {
    pub tree: Arc<Tree>,
    pub id: NodeId,
}

/// A scalar that was made by code rather than parsed.
pub(super) struct Text {
    /// A short text is stored inline, and a long one is shared between clones.
    pub text: SmolStr,
    /// Whether the type is inferred from the text, as for an unquoted `3` or `true`. If false, the
    /// scalar is a string whatever its text.
    pub is_typed: bool,
    /// The preferred quoting. The writer adds quotes anyway where they are needed.
    pub style: NodeStyle,
    pub origin: Option<ReplacedNode>,
}

/// A new or edited list.
#[derive(Clone)]
pub(super) struct Seq {
    pub items: Vec<Node>,
    pub origin: Option<ReplacedNode>,
}

/// A new or edited map, which keeps its keys in order.
#[derive(Clone)]
pub(super) struct Map {
    /// A removed entry leaves a `None`, so that the other entries keep their indexes.
    pub entries: Vec<Option<MapEntry>>,
    /// Has a bit set for each key that the map has, or has had.
    key_filter: u64,
    /// Present only if there are more than [`Self::MAX_UNINDEXED`] entries.
    indexes: Option<Box<IndexesByKey>>,
    pub origin: Option<ReplacedNode>,
}

/// A parsed map in which only one or two values are replaced, such as a resource's `metadata` and
/// `spec`. Its methods are in `overridden.rs`.
#[derive(Clone)]
pub(super) struct OverriddenMap {
    /// The parsed map, or an alias of it. It has no `<<`.
    pub origin: ReplacedNode,
    /// The ids of the parsed values that the nodes at the same index in `values` replace.
    pub ids: [NodeId; 2],
    /// The second is `None` until the first is in use.
    pub values: [Option<Node>; 2],
}

#[derive(Clone)]
pub(super) struct MapEntry {
    pub key: MapKey,
    pub value: Node,
}

/// A key of an edited map. It is as small as a [`Node`] but also holds the key's [`Fingerprint`],
/// so a search can reject most keys without following a pointer.
#[derive(Clone)]
pub(super) enum MapKey {
    Parsed {
        fingerprint: Fingerprint,
        id: NodeId,
        tree: Arc<Tree>,
    },
    New {
        fingerprint: Fingerprint,
        text: Arc<Text>,
    },
}

const _: () = assert!(size_of::<MapKey>() <= 16);

/// Maps each key to its position in `Map::entries`. It may still list removed keys.
#[derive(Clone)]
struct IndexesByKey(HashMap<Box<str>, usize>);

impl Node {
    pub fn null() -> Self {
        Self::plain("null")
    }

    pub fn number(number: Number) -> Self {
        Self::plain(&number.to_string())
    }

    /// A string, even if `text` looks like a number or a boolean. The writer quotes it if needed.
    pub fn string(text: impl Into<SmolStr>) -> Self {
        Self::string_in_style(text.into(), NodeStyle::Plain)
    }

    pub(super) fn string_in_style(text: SmolStr, style: NodeStyle) -> Self {
        Self(Repr::Text(Text::string(text, style)))
    }

    /// A scalar whose type is inferred as if `text` were unquoted YAML: `3` is a number, `yes` is a
    /// boolean and `web` is a string.
    pub fn plain(text: &str) -> Self {
        Self(Repr::Text(Arc::new(Text {
            text: text.into(),
            is_typed: true,
            style: NodeStyle::Plain,
            origin: None,
        })))
    }

    pub fn seq(items: impl IntoIterator<Item = Self>) -> Self {
        Self(Repr::Seq(Arc::new(Seq {
            items: items.into_iter().collect(),
            origin: None,
        })))
    }

    pub fn empty_map() -> Self {
        Self(Repr::Map(Arc::new(Map::new(Vec::new(), None))))
    }

    pub fn map<K: AsRef<str>>(entries: impl IntoIterator<Item = (K, Self)>) -> Self {
        let mut map = Map::new(Vec::new(), None);
        for (key, value) in entries {
            map.insert(key.as_ref(), value);
        }
        Self(Repr::Map(Arc::new(map)))
    }
}

impl Text {
    fn string(text: SmolStr, style: NodeStyle) -> Arc<Self> {
        Arc::new(Self {
            text,
            is_typed: false,
            style,
            origin: None,
        })
    }
}

impl MapKey {
    pub fn parsed(tree: &Arc<Tree>, id: NodeId) -> Self {
        Self::Parsed {
            fingerprint: tree.fingerprint_of_key(id),
            id,
            tree: tree.clone(),
        }
    }

    fn new(text: &str) -> Self {
        Self::New {
            fingerprint: fingerprint(text.as_bytes()),
            text: Text::string(text.into(), NodeStyle::Plain),
        }
    }

    fn text(&self) -> &str {
        match self {
            Self::Parsed { tree, id, .. } => tree.text(*id),
            Self::New { text, .. } => &text.text,
        }
    }

    #[inline]
    fn fingerprint(&self) -> Fingerprint {
        let (Self::Parsed { fingerprint, .. } | Self::New { fingerprint, .. }) = self;
        *fingerprint
    }

    #[inline]
    fn has_text(&self, wanted: &str) -> bool {
        match self {
            Self::Parsed { tree, id, .. } => tree.is_text(*id, wanted),
            Self::New { text, .. } => *text.text == *wanted,
        }
    }
}

impl Map {
    /// Maps with more entries than this get a hash index.
    const MAX_UNINDEXED: usize = 24;

    pub fn new(entries: Vec<Option<MapEntry>>, origin: Option<ReplacedNode>) -> Self {
        let mut key_filter = 0;
        for entry in entries.iter().flatten() {
            key_filter |= bit_in_edited_map(entry.key.fingerprint());
        }
        let mut map = Self {
            entries,
            key_filter,
            indexes: None,
            origin,
        };
        map.reindex();
        map
    }

    /// Rebuilds the hash index, if the map is large enough to need one.
    fn reindex(&mut self) {
        if self.entries.len() <= Self::MAX_UNINDEXED {
            return;
        }
        let mut indexes = HashMap::with_capacity(self.entries.len());
        for (index, entry) in self.entries.iter().enumerate() {
            if let Some(entry) = entry {
                indexes.insert(entry.key.text().into(), index);
            }
        }
        self.indexes = Some(Box::new(IndexesByKey(indexes)));
    }

    pub fn index_of(&self, key: &str) -> Option<usize> {
        self.find(key, fingerprint(key.as_bytes()))
    }

    /// The entry for `key`, whose fingerprint is `wanted`.
    #[inline(always)]
    pub fn entry(&self, key: &str, wanted: Fingerprint) -> Option<&MapEntry> {
        self.entries[self.find(key, wanted)?].as_ref()
    }

    #[inline(always)]
    fn find(&self, key: &str, wanted: Fingerprint) -> Option<usize> {
        if self.key_filter & bit_in_edited_map(wanted) == 0 {
            None
        } else if let Some(indexes) = &self.indexes {
            self.find_in_index(indexes, key)
        } else {
            self.find_one_by_one(key, wanted)
        }
    }

    #[inline(never)]
    fn find_in_index(&self, indexes: &IndexesByKey, key: &str) -> Option<usize> {
        let index = *indexes.0.get(key)?;
        self.entries[index].is_some().then_some(index)
    }

    #[inline(never)]
    fn find_one_by_one(&self, key: &str, wanted: Fingerprint) -> Option<usize> {
        self.entries.iter().position(|entry| {
            entry
                .as_ref()
                .is_some_and(|entry| entry.key.fingerprint() == wanted && entry.key.has_text(key))
        })
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        self.value_mut(self.index_of(key)?)
    }

    pub fn value_mut(&mut self, index: usize) -> Option<&mut Node> {
        self.entries[index].as_mut().map(|entry| &mut entry.value)
    }

    pub fn insert(&mut self, key: &str, value: Node) {
        if let Some(old) = self.get_mut(key) {
            *old = value;
        } else {
            self.push(key, value);
        }
    }

    /// Appends an entry and returns its index. The map must not have `key` yet.
    pub fn push(&mut self, key: &str, value: Node) -> usize {
        let index = self.entries.len();
        if index < Self::MAX_UNINDEXED {
            // Most maps gain one key at most, so doubling the capacity would waste memory.
            self.entries.reserve_exact(1);
        }
        let new_key = MapKey::new(key);
        self.key_filter |= bit_in_edited_map(new_key.fingerprint());
        self.entries.push(Some(MapEntry {
            key: new_key,
            value,
        }));
        if let Some(indexes) = &mut self.indexes {
            indexes.0.insert(key.into(), index);
        } else {
            self.reindex();
        }
        index
    }

    pub fn remove(&mut self, key: &str) -> Option<Node> {
        let index = self.index_of(key)?;
        self.entries[index].take().map(|entry| entry.value)
    }

    pub fn move_after(&mut self, key: &str, previous: &str) {
        if let Some(from) = self.index_of(key)
            && let Some(previous) = self.index_of(previous)
            && from > previous + 1
        {
            self.entries[previous + 1..=from].rotate_right(1);
            self.reindex();
        }
    }
}
