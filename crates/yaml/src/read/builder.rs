//! Builds a document's tree from the nodes that the scanner or the full parser finds.
//!
//! Both call the same methods in document order: for `[a]`, `open`, `scalar`, `close` and then
//! `finish`. The builder enforces the limits on nesting depth and alias expansion, and detects
//! whether the document is JSON.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::keys::{MapKeys, NotAMap, SeenKeys};
use crate::fingerprint::fingerprint;
use crate::limits::{Growth, MAX_DEPTH, Size};
use crate::scalar::is_json_literal;
use crate::source::{SourceText, SyntaxError};
use crate::tree::{self, DetachedTree, Extras, NodeId, NodeStyle, Span, flag};

/// A tree under construction. One builder is reused for many documents, to save allocations.
pub struct TreeBuilder<'a> {
    source: &'a Arc<SourceText>,
    text: &'a str,
    spans: Vec<Span>,
    decoded: Vec<Box<str>>,
    extras: Option<Box<Extras>>,
    /// The collections that are not closed yet, outermost first.
    open: Vec<NodeId>,
    /// The cached expanded size of each node that an alias refers to.
    expansions: HashMap<NodeId, ExpandedSize>,
    /// How much the aliases so far would add to the document if they were expanded.
    growth: Growth,
}

/// The size and nesting depth that a node has with its aliases expanded.
#[derive(Clone, Copy)]
struct ExpandedSize {
    size: Size,
    depth: usize,
}

impl<'a> TreeBuilder<'a> {
    pub fn new(source: &'a Arc<SourceText>) -> Self {
        Self {
            source,
            text: &source.text,
            spans: Vec::new(),
            decoded: Vec::new(),
            extras: None,
            open: Vec::new(),
            expansions: HashMap::default(),
            growth: Growth::default(),
        }
    }

    /// Starts another document, keeping the buffers.
    pub fn reset(&mut self) {
        self.spans.clear();
        self.decoded.clear();
        self.open.clear();
        self.expansions.clear();
        self.extras = None;
        self.growth = Growth::default();
    }

    pub fn error(&self, offset: usize, message: impl Into<String>) -> SyntaxError {
        SyntaxError::new(self.source, offset, message)
    }

    #[cold]
    pub fn too_deep(&self, offset: usize) -> SyntaxError {
        self.error(
            offset,
            format!("nesting is deeper than the limit of {MAX_DEPTH} levels"),
        )
    }

    #[inline(always)]
    fn push(&mut self, style: NodeStyle, range: Range<usize>, link: u32, flags: u8) -> NodeId {
        self.spans.push(Span {
            start: range.start as u32,
            end: range.end as u32,
            link,
            style,
            flags,
            key_hash: 0,
        });
        self.spans.len() as NodeId - 1
    }

    /// Adds a scalar whose value is its source text without any quotes.
    #[inline(always)]
    pub fn scalar(&mut self, style: NodeStyle, range: Range<usize>) -> NodeId {
        self.push(
            style,
            range,
            0,
            if style == NodeStyle::Plain {
                flag::TYPED
            } else {
                0
            },
        )
    }

    /// Adds a scalar whose value differs from its source text, as when it has escapes or several
    /// lines.
    pub fn decoded_scalar(
        &mut self,
        style: NodeStyle,
        range: Range<usize>,
        value: Box<str>,
    ) -> NodeId {
        let id = self.scalar(style, range);
        let span = &mut self.spans[id as usize];
        span.flags |= flag::DECODED;
        span.link = self.decoded.len() as u32;
        self.decoded.push(value);
        id
    }

    /// The id that the next node gets.
    pub fn next_id(&self) -> NodeId {
        self.spans.len() as NodeId
    }

    pub fn is_alias(&self, id: NodeId) -> bool {
        self.spans[id as usize].style == NodeStyle::Alias
    }

    pub fn set_flag(&mut self, id: NodeId, flag: u8) {
        self.spans[id as usize].flags |= flag;
    }

    pub fn clear_flag(&mut self, id: NodeId, flag: u8) {
        self.spans[id as usize].flags &= !flag;
    }

    /// Records an anchor on node `id`. `name` is the byte range of the name, without the `&`.
    pub fn anchor(&mut self, id: NodeId, name: Range<usize>) {
        self.extras.get_or_insert_default().anchors.insert(id, name);
        self.flag_with_ancestors(id, flag::HAS_ANCHOR_OR_ALIAS);
    }

    /// Adds an alias of node `target`. Fails if the alias is recursive or exceeds a limit.
    pub fn alias(&mut self, range: Range<usize>, target: NodeId) -> Result<(), SyntaxError> {
        if self.open.contains(&target) || target >= self.next_id() {
            return Err(self.error(
                range.start,
                "this alias is inside its own anchor, so it would never end",
            ));
        }
        let expansion = self.expansion(target);
        self.expansions.insert(target, expansion);
        if let Err(limit) = self.growth.add(expansion.size) {
            return Err(self.error(range.start, format!("aliases expand to more than {limit}")));
        }
        if self.open.len() + expansion.depth > MAX_DEPTH {
            return Err(self.too_deep(range.start));
        }
        let id = self.push(NodeStyle::Alias, range, target, 0);
        self.flag_with_ancestors(id, flag::HAS_ANCHOR_OR_ALIAS | flag::HAS_ALIAS);
        Ok(())
    }

    fn expansion(&self, id: NodeId) -> ExpandedSize {
        let id = tree::resolve(&self.spans, id);
        let span = &self.spans[id as usize];
        if !span.style.is_collection() {
            return ExpandedSize {
                size: Size::of_node(span.range().len()),
                depth: 0,
            };
        }
        if let Some(&known) = self.expansions.get(&id) {
            return known;
        }
        let mut whole = ExpandedSize {
            size: Size::of_node(0),
            depth: 1,
        };
        for child in tree::children(&self.spans, id) {
            let child = self.expansion(child);
            whole.size = whole.size + child.size;
            whole.depth = whole.depth.max(child.depth + 1);
        }
        whole
    }

    /// Sets `flags` on node `id` and on every collection that is still open around it.
    fn flag_with_ancestors(&mut self, id: NodeId, flags: u8) {
        for &each in self.open.iter().chain([&id]) {
            self.spans[each as usize].flags |= flags;
        }
    }

    /// Starts a map or list. The nodes added until the matching [`Self::close`] are its children.
    #[inline(always)]
    pub fn open(&mut self, style: NodeStyle, start: usize) -> Result<NodeId, SyntaxError> {
        if self.open.len() >= MAX_DEPTH {
            return Err(self.too_deep(start));
        }
        let id = self.push(style, start..start, 0, 0);
        self.open.push(id);
        Ok(id)
    }

    /// Adds a map key that needs no decoding, and records its fingerprint in `keys`.
    #[inline(always)]
    pub fn key(&mut self, style: NodeStyle, range: Range<usize>, keys: &mut SeenKeys) {
        let quotes = usize::from(style != NodeStyle::Plain);
        let fingerprint =
            fingerprint(&self.text.as_bytes()[range.start + quotes..range.end - quotes]);
        keys.note(fingerprint);
        let flags = if style == NodeStyle::Plain {
            flag::TYPED
        } else {
            0
        };
        self.spans.push(Span {
            start: range.start as u32,
            end: range.end as u32,
            link: 0,
            style,
            flags,
            key_hash: fingerprint,
        });
    }

    /// Ends the innermost open collection. If a map's keys were added with [`Self::key`], pass
    /// their `keys`, which usually lets the slower check for duplicates and `<<` be skipped.
    #[inline(always)]
    pub fn close(&mut self, end: usize, keys: Option<SeenKeys>) -> Result<(), SyntaxError> {
        let Some(id) = self.open.pop() else {
            return Ok(());
        };
        let link = self.spans.len() as NodeId;
        let span = &mut self.spans[id as usize];
        span.end = end as u32;
        span.link = link;
        if span.style.is_map() {
            match keys {
                Some(keys) if !keys.may_repeat() => span.key_hash = keys.lookup_filter,
                _ => return self.resolve_keys(id),
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn resolve_keys(&mut self, map: NodeId) -> Result<(), SyntaxError> {
        let keys = MapKeys {
            map,
            text: self.text,
            decoded: &self.decoded,
            spans: &mut self.spans,
            extras: &mut self.extras,
        };
        keys.resolve()
            .map_err(|NotAMap { offset }| self.error(offset, "`<<` takes a map or a list of maps"))
    }

    /// Whether the document is a JSON object or array: only brackets, double quotes and JSON's
    /// literals, with no anchors or tags.
    fn is_json(&self) -> bool {
        self.spans[0].style.is_flow()
            && (0..self.spans.len() as NodeId).all(|id| self.is_json_node(id))
    }

    fn is_json_node(&self, id: NodeId) -> bool {
        let span = &self.spans[id as usize];
        if span.has(flag::HAS_ANCHOR_OR_ALIAS | flag::TAGGED | flag::SINGLE_PAIR) {
            return false;
        }
        match span.style {
            NodeStyle::FlowMap => tree::children(&self.spans, id)
                .pairs()
                .all(|pair| self.spans[pair.key as usize].style == NodeStyle::Double),
            NodeStyle::Plain => is_json_literal(&self.text[span.range()]),
            NodeStyle::Double | NodeStyle::FlowSeq => true,
            _ => false,
        }
    }

    /// Takes the finished tree, or `None` if the document has no content.
    pub fn finish(&mut self) -> Option<DetachedTree> {
        if self.spans.first().is_none_or(|root| root.start == root.end) {
            return None;
        }
        let is_json = self.is_json();
        // Copy a small tree, so that the buffer can be reused for the next document.
        let spans = if self.spans.len() < 4096 {
            self.spans.clone()
        } else {
            std::mem::take(&mut self.spans)
        };
        let decoded = self.decoded.drain(..).collect();
        Some(DetachedTree {
            spans: spans.into(),
            decoded,
            extras: self.extras.take(),
            is_json,
        })
    }
}
