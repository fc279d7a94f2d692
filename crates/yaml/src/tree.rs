//! The parsed form of a document: a flat array with one [`Span`] (a byte range) per node.
//!
//! `read/` builds the tree, `Value` reads it, and `write/` uses the spans to copy source text.
//! Nodes are in document order, with parents before children and each key before its value. A
//! collection records the id after its last descendant, so a subtree is skipped in one step.
//!
//! ```text
//! {a: [1, 2], b: 3}     id    0    1  2     3  4  5  6
//!                       node  map  a  list  1  2  b  3
//!                       link  7       5
//! ```

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::child_index::{MAX_LINEAR_SEARCH, WideIndexes};
use super::fingerprint::{Fingerprint, bit_in_parsed_map, fingerprint};
use super::source::SourceText;

/// The index of a node among its tree's spans.
pub type NodeId = u32;

/// The key and the value of one map entry.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct EntryIds {
    pub key: NodeId,
    pub value: NodeId,
}

/// The YAML syntax that a node is written in. Block collections use indentation, and flow
/// collections use brackets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeStyle {
    /// An unquoted scalar.
    Plain,
    /// `'text'`
    Single,
    /// `"text"`
    Double,
    /// A `|` block scalar.
    Literal,
    /// A `>` block scalar.
    Folded,
    /// `*name`
    Alias,
    /// Indented `key: value` lines.
    BlockMap,
    /// `{key: value}`
    FlowMap,
    /// Indented `- item` lines.
    BlockSeq,
    /// `[item]`
    FlowSeq,
}

impl NodeStyle {
    pub fn is_map(self) -> bool {
        matches!(self, Self::BlockMap | Self::FlowMap)
    }

    pub fn is_seq(self) -> bool {
        matches!(self, Self::BlockSeq | Self::FlowSeq)
    }

    pub fn is_collection(self) -> bool {
        self.is_map() || self.is_seq()
    }

    pub fn is_flow(self) -> bool {
        matches!(self, Self::FlowMap | Self::FlowSeq)
    }

    pub fn is_block_collection(self) -> bool {
        matches!(self, Self::BlockMap | Self::BlockSeq)
    }

    pub fn is_quoted(self) -> bool {
        matches!(self, Self::Single | Self::Double)
    }

    pub fn is_block_scalar(self) -> bool {
        matches!(self, Self::Literal | Self::Folded)
    }
}

/// The bits of [`Span::flags`].
pub mod flag {
    /// The scalar's value is not a slice of the source text, as when it has escapes or several
    /// lines. `link` is the value's index in `Tree::decoded`.
    pub const DECODED: u8 = 1;
    /// The scalar's type is inferred from its text, as for an unquoted `3`. Without this flag it is
    /// a string.
    pub const TYPED: u8 = 2;
    /// A key that appears again later in the same map, so that this entry is ignored.
    pub const SHADOWED: u8 = 4;
    /// A `<<` merge key, or a map that has one.
    pub const MERGE: u8 = 8;
    /// There is an anchor or an alias at or below this node.
    pub const HAS_ANCHOR_OR_ALIAS: u8 = 16;
    /// The node has a tag, such as `!!str`.
    pub const TAGGED: u8 = 32;
    /// A map in a flow sequence, written without braces: `[a: b]`.
    pub const SINGLE_PAIR: u8 = 64;
    /// There is an alias at or below this node.
    pub const HAS_ALIAS: u8 = 128;
}

/// One node of the tree. Its byte range excludes its anchor, its tag and any comment after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub start: u32,
    pub end: u32,
    /// For a collection, the id after its last descendant. For an alias, the id of its target. For
    /// a [`flag::DECODED`] scalar, an index into `Tree::decoded`.
    pub link: u32,
    pub style: NodeStyle,
    pub flags: u8,
    /// For a map, one bit for each of its keys, from [`bit_in_parsed_map`]. For any other node that
    /// is a key, its [`Fingerprint`].
    pub key_hash: u16,
}

const _: () = assert!(size_of::<Span>() == 16);

impl Span {
    /// Whether any of the bits in `flag` is set.
    pub fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    /// Whether this map key is `<<`. The flag alone is not enough, because a key may itself be a
    /// map that contains a `<<`.
    pub fn is_merge_key(&self) -> bool {
        self.has(flag::MERGE) && !self.style.is_collection()
    }

    pub fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// The value of a scalar, or the source text of any other node.
    #[inline(always)]
    pub fn text<'a>(&self, source: &'a str, decoded: &'a [Box<str>]) -> &'a str {
        match self.style {
            _ if self.has(flag::DECODED) => &decoded[self.link as usize],
            NodeStyle::Single | NodeStyle::Double => {
                &source[self.start as usize + 1..self.end as usize - 1]
            }
            _ => &source[self.range()],
        }
    }
}

/// The first id after node `id` and all of its descendants.
#[inline]
pub fn after(spans: &[Span], id: NodeId) -> NodeId {
    let span = &spans[id as usize];
    if span.style.is_collection() {
        span.link
    } else {
        id + 1
    }
}

/// The id of an alias's target, or `id` itself if the node is not an alias.
#[inline]
pub fn resolve(spans: &[Span], id: NodeId) -> NodeId {
    let span = &spans[id as usize];
    if span.style == NodeStyle::Alias {
        span.link
    } else {
        id
    }
}

pub fn children(spans: &[Span], id: NodeId) -> Children<'_> {
    Children {
        spans,
        next: id + 1,
        end: after(spans, id),
    }
}

/// A map's entries, without those whose key is repeated later.
pub fn unshadowed_pairs(spans: &[Span], map: NodeId) -> impl Iterator<Item = EntryIds> {
    let mut children = children(spans, map);
    std::iter::from_fn(move || children.next_unshadowed_pair())
}

/// Iterates over the ids of a collection's direct children. A map's keys and values alternate.
#[derive(Clone)]
pub struct Children<'a> {
    spans: &'a [Span],
    next: NodeId,
    end: NodeId,
}

impl Children<'_> {
    /// The next key and value of a map.
    #[inline]
    pub fn next_pair(&mut self) -> Option<EntryIds> {
        Some(EntryIds {
            key: self.next()?,
            value: self.next()?,
        })
    }

    /// Like [`Self::next_pair`], but skips the entries whose key is repeated later.
    #[inline(always)]
    pub fn next_unshadowed_pair(&mut self) -> Option<EntryIds> {
        loop {
            let pair = self.next_pair()?;
            if !self.spans[pair.key as usize].has(flag::SHADOWED) {
                return Some(pair);
            }
        }
    }

    pub fn pairs(mut self) -> impl Iterator<Item = EntryIds> {
        std::iter::from_fn(move || self.next_pair())
    }
}

impl Iterator for Children<'_> {
    type Item = NodeId;

    #[inline]
    fn next(&mut self) -> Option<NodeId> {
        let id = self.next;
        if id >= self.end {
            return None;
        }
        self.next = after(self.spans, id);
        Some(id)
    }
}

/// Data that few documents have. It is boxed separately to keep the usual [`Tree`] small.
#[derive(Default, Debug, PartialEq)]
pub struct Extras {
    /// For each node with an anchor, the byte range of the anchor's name.
    pub anchors: HashMap<NodeId, Range<usize>>,
    /// The effective entries of each map that has a `<<`, including the inherited ones.
    pub merged: HashMap<NodeId, Vec<EntryIds>>,
    /// The keys that YAML parsers disagree about, kept for warnings.
    pub ambiguities: Vec<Ambiguity>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ambiguity {
    pub key: NodeId,
    pub kind: AmbiguityKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AmbiguityKind {
    /// The map has the same key earlier.
    Repeated,
    /// The key comes before a `<<` that supplies the same key.
    BeforeMerge,
}

/// The nodes of one document. The root has id 0.
pub struct Tree {
    pub source: Arc<SourceText>,
    pub spans: Box<[Span]>,
    /// The values of the scalars that have [`flag::DECODED`].
    pub decoded: Box<[Box<str>]>,
    pub extras: Option<Box<Extras>>,
    /// Whether the content is JSON. If so, the writer generates JSON for new values too.
    pub is_json: bool,
    /// Lookup indexes for large maps and lists.
    pub wide: WideIndexes,
}

impl Tree {
    #[inline]
    pub fn span(&self, id: NodeId) -> &Span {
        &self.spans[id as usize]
    }

    /// The span of node `id`, or of its target if it is an alias.
    #[inline]
    pub fn resolved(&self, id: NodeId) -> &Span {
        self.span(resolve(&self.spans, id))
    }

    #[inline]
    pub fn text(&self, id: NodeId) -> &str {
        self.resolved(id).text(&self.source.text, &self.decoded)
    }

    /// Whether `self.text(id) == text`, with a fast path for unquoted scalars.
    #[inline(always)]
    pub fn is_text(&self, id: NodeId, text: &str) -> bool {
        let span = self.span(id);
        if span.style == NodeStyle::Plain && !span.has(flag::DECODED) {
            return self.source.text.as_bytes().get(span.range()) == Some(text.as_bytes());
        }
        self.text(id) == text
    }

    pub fn fingerprint_of_key(&self, key: NodeId) -> Fingerprint {
        let span = self.span(key);
        if span.style.is_map() {
            fingerprint(self.text(key).as_bytes())
        } else {
            span.key_hash
        }
    }

    /// Looks up `key`, whose fingerprint is `wanted`, in node `map` or in the target of that alias.
    /// Entries inherited through `<<` are included. `None` too if the node is not a map.
    #[inline(always)]
    pub fn find(&self, map: NodeId, key: &str, wanted: Fingerprint) -> Option<EntryIds> {
        let map = resolve(&self.spans, map);
        let span = self.span(map);
        if !span.style.is_map() {
            return None;
        }
        if span.has(flag::MERGE) {
            return self.find_in_merged(map, key);
        }
        if span.key_hash & bit_in_parsed_map(wanted) == 0 {
            return None;
        }
        self.find_in_own_entries(map, key, wanted)
    }

    #[inline(never)]
    fn find_in_own_entries(&self, map: NodeId, key: &str, wanted: Fingerprint) -> Option<EntryIds> {
        let spans = &self.spans[..self.span(map).link as usize];
        let mut id = map + 1;
        for _ in 0..MAX_LINEAR_SEARCH {
            let [key_span, _, ..] = spans.get(id as usize..)? else {
                return None;
            };
            // A key is very rarely a map or list. The search for wide maps handles that case too.
            if key_span.style.is_collection() {
                break;
            }
            let value = id + 1;
            if key_span.key_hash == wanted && !key_span.has(flag::SHADOWED) && self.is_text(id, key)
            {
                return Some(EntryIds { key: id, value });
            }
            id = after(spans, value);
        }
        self.find_in_wide_map(map, key)
    }

    #[inline(never)]
    fn find_in_merged(&self, map: NodeId, key: &str) -> Option<EntryIds> {
        let pairs = self.merged(map);
        if pairs.len() > MAX_LINEAR_SEARCH {
            return self.find_in_wide_map(map, key);
        }
        pairs
            .iter()
            .copied()
            .find(|pair| self.text(pair.key) == key)
    }

    #[inline(never)]
    fn find_in_wide_map(&self, map: NodeId, key: &str) -> Option<EntryIds> {
        let key = self.wide.search(
            map,
            || self.sorted_keys(map),
            |keys| {
                let found = keys.binary_search_by_key(&key, |&id| self.text(id));
                Some(keys[found.ok()?])
            },
        )?;
        let value = after(&self.spans, key);
        Some(EntryIds { key, value })
    }

    fn sorted_keys(&self, map: NodeId) -> Vec<NodeId> {
        let mut keys: Vec<_> = if self.span(map).has(flag::MERGE) {
            self.merged(map).iter().map(|pair| pair.key).collect()
        } else {
            unshadowed_pairs(&self.spans, map)
                .map(|pair| pair.key)
                .collect()
        };
        keys.sort_unstable_by_key(|&id| self.text(id));
        keys
    }

    /// The id of a list's item, or `None` if `index` is out of range.
    pub fn item(&self, list: NodeId, index: usize) -> Option<NodeId> {
        if index < MAX_LINEAR_SEARCH {
            self.children(list).nth(index)
        } else {
            let items = || self.children(list).collect();
            self.wide
                .search(list, items, |items| items.get(index).copied())
        }
    }

    pub fn children(&self, id: NodeId) -> Children<'_> {
        children(&self.spans, id)
    }

    /// The name of the anchor on node `id`, without the `&`.
    pub fn anchor(&self, id: NodeId) -> Option<&str> {
        Some(&self.source.text[self.extras.as_ref()?.anchors.get(&id)?.clone()])
    }

    /// The effective entries of a map that has a `<<`. Empty for any other node.
    pub fn merged(&self, id: NodeId) -> &[EntryIds] {
        self.extras
            .as_ref()
            .and_then(|extras| extras.merged.get(&id))
            .map_or(&[], Vec::as_slice)
    }
}

/// A [`Tree`] without its reference to the source text. A parser thread attaches many at once, so
/// that the threads rarely contend for the source's reference count.
#[derive(Debug, PartialEq)]
pub struct DetachedTree {
    pub spans: Box<[Span]>,
    pub decoded: Box<[Box<str>]>,
    pub extras: Option<Box<Extras>>,
    pub is_json: bool,
}

impl DetachedTree {
    pub fn attach(self, source: &Arc<SourceText>) -> Arc<Tree> {
        let Self {
            spans,
            decoded,
            extras,
            is_json,
        } = self;
        Arc::new(Tree {
            source: source.clone(),
            spans,
            decoded,
            extras,
            is_json,
            wide: WideIndexes::default(),
        })
    }
}
