//! A parsed document: one flat array of spans, parents before their children.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::child_index::{NARROW, WideIndexes};
use super::source::SourceText;

/// The index of a node among its tree's spans.
pub type NodeId = u32;

/// An entry of a map.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct EntryIds {
    pub key: NodeId,
    pub value: NodeId,
}

/// How a node is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeStyle {
    Plain,
    Single,
    Double,
    Literal,
    Folded,
    Alias,
    BlockMap,
    FlowMap,
    BlockSeq,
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

pub mod flag {
    /// The scalar's value is not a slice of the text; `link` indexes `Tree::decoded`.
    pub const DECODED: u8 = 1;
    /// The scalar's type comes from its spelling; otherwise it is a string.
    pub const TYPED: u8 = 2;
    /// A key that the same map repeats later.
    pub const SHADOWED: u8 = 4;
    /// A `<<` key, or a map that has one.
    pub const MERGE: u8 = 8;
    /// There is an anchor or an alias at or below this node.
    pub const LINKED: u8 = 16;
    pub const TAGGED: u8 = 32;
    /// A map in a flow sequence, written without braces: `[a: b]`.
    pub const SINGLE_PAIR: u8 = 64;
    /// There is an alias at or below this node.
    pub const ALIASED: u8 = 128;
}

/// One node. Its span leaves out its anchor and tag, and any comment after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub start: u32,
    pub end: u32,
    /// For a collection, the id after its last descendant; for an alias, its target.
    pub link: u32,
    pub form: NodeStyle,
    pub flags: u8,
    /// For a map's key. It tells most keys apart without reading their text.
    pub fingerprint: u16,
}

/// A hash of a key's length and three of its bytes.
#[inline(always)]
pub fn fingerprint(key: &[u8]) -> u16 {
    let [first, middle, last] =
        [0, key.len() / 2, key.len().wrapping_sub(1)].map(|at| key.get(at).copied().unwrap_or(0));
    (u32::from_le_bytes([first, middle, last, key.len() as u8]).wrapping_mul(0x9e37_79b1) >> 16)
        as u16
}

const _: () = assert!(size_of::<Span>() == 16);

impl Span {
    pub fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    /// For a map's key, which may itself be a map that has a `<<`.
    pub fn is_merge_key(&self) -> bool {
        self.has(flag::MERGE) && !self.form.is_collection()
    }

    pub fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// The value of a scalar, or the text of any other node.
    #[inline(always)]
    pub fn text<'a>(&self, source: &'a str, decoded: &'a [Box<str>]) -> &'a str {
        match self.form {
            _ if self.has(flag::DECODED) => &decoded[self.link as usize],
            NodeStyle::Single | NodeStyle::Double => {
                &source[self.start as usize + 1..self.end as usize - 1]
            }
            _ => &source[self.range()],
        }
    }
}

/// The id after `id` and its descendants.
#[inline]
pub fn after(spans: &[Span], id: NodeId) -> NodeId {
    let span = &spans[id as usize];
    if span.form.is_collection() {
        span.link
    } else {
        id + 1
    }
}

/// The target of an alias; any other node is its own.
#[inline]
pub fn resolve(spans: &[Span], id: NodeId) -> NodeId {
    let span = &spans[id as usize];
    if span.form == NodeStyle::Alias {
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
    children(spans, map)
        .pairs()
        .filter(|pair| !spans[pair.key as usize].has(flag::SHADOWED))
}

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

/// What few documents have, kept out of line.
#[derive(Default, Debug, PartialEq)]
pub struct Extras {
    pub anchors: HashMap<NodeId, Range<usize>>,
    /// The keys and values of each map that has a `<<`, inherited ones included.
    pub merged: HashMap<NodeId, Vec<EntryIds>>,
    /// Keys that readers may take differently, and why.
    pub ambiguities: Vec<Ambiguity>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ambiguity {
    pub key: NodeId,
    pub kind: AmbiguityKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AmbiguityKind {
    Repeated,
    /// The key stands before a `<<` that brings it too.
    BeforeMerge,
}

pub struct Tree {
    pub source: Arc<SourceText>,
    pub spans: Box<[Span]>,
    pub decoded: Box<[Box<str>]>,
    pub extras: Option<Box<Extras>>,
    pub is_json: bool,
    pub wide: WideIndexes,
}

impl Tree {
    #[inline]
    pub fn span(&self, id: NodeId) -> &Span {
        &self.spans[id as usize]
    }

    #[inline]
    pub fn resolved(&self, id: NodeId) -> &Span {
        self.span(resolve(&self.spans, id))
    }

    #[inline]
    pub fn text(&self, id: NodeId) -> &str {
        self.resolved(id).text(&self.source.text, &self.decoded)
    }

    #[inline(always)]
    pub fn is_text(&self, id: NodeId, text: &str) -> bool {
        let span = self.span(id);
        if span.form == NodeStyle::Plain && !span.has(flag::DECODED) {
            return self.source.text.as_bytes().get(span.range()) == Some(text.as_bytes());
        }
        self.text(id) == text
    }

    /// The entry of a map that has this key.
    #[inline]
    pub fn find(&self, map: NodeId, key: &str) -> Option<EntryIds> {
        if self.span(map).has(flag::MERGE) {
            return self.find_in_merged(map, key);
        }
        let wanted = fingerprint(key.as_bytes());
        let end = self.span(map).link;
        let mut id = map + 1;
        for _ in 0..NARROW {
            if id >= end {
                return None;
            }
            let (span, value) = (self.span(id), after(&self.spans, id));
            if span.fingerprint == wanted && !span.has(flag::SHADOWED) && self.is_text(id, key) {
                return Some(EntryIds { key: id, value });
            }
            id = after(&self.spans, value);
        }
        self.find_in_wide_map(map, key)
    }

    #[inline(never)]
    fn find_in_merged(&self, map: NodeId, key: &str) -> Option<EntryIds> {
        let pairs = self.merged(map);
        if pairs.len() > NARROW {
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

    pub fn item(&self, list: NodeId, index: usize) -> Option<NodeId> {
        if index < NARROW {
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

    pub fn anchor(&self, id: NodeId) -> Option<&str> {
        Some(&self.source.text[self.extras.as_ref()?.anchors.get(&id)?.clone()])
    }

    pub fn merged(&self, id: NodeId) -> &[EntryIds] {
        self.extras
            .as_ref()
            .and_then(|extras| extras.merged.get(&id))
            .map_or(&[], Vec::as_slice)
    }
}

/// A tree that does not hold its source yet. Counting references to one source from several
/// threads would cost as much as parsing on several saves.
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
