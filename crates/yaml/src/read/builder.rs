//! Builds a tree for the scanner or the full parser, within the limits on depth and aliases.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::keys::{MapKeys, NotAMap, SeenKeys};
use crate::limits::{Growth, MAX_DEPTH, Size};
use crate::scalar::is_json_literal;
use crate::source::{SourceText, SyntaxError};
use crate::tree::{self, DetachedTree, Extras, NodeId, NodeStyle, Span, flag};

pub struct TreeBuilder<'a> {
    source: &'a Arc<SourceText>,
    text: &'a str,
    spans: Vec<Span>,
    decoded: Vec<Box<str>>,
    extras: Option<Box<Extras>>,
    /// The collections that are not closed yet, outermost first.
    open: Vec<NodeId>,
    /// For the target of each alias.
    expansions: HashMap<NodeId, ExpandedSize>,
    growth: Growth,
}

/// A node with its aliases expanded.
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
    fn push(&mut self, form: NodeStyle, range: Range<usize>, link: u32, flags: u8) -> NodeId {
        self.spans.push(Span {
            start: range.start as u32,
            end: range.end as u32,
            link,
            form,
            flags,
            fingerprint: 0,
        });
        self.spans.len() as NodeId - 1
    }

    /// Adds a scalar whose value is its text, less any quotes.
    #[inline(always)]
    pub fn scalar(&mut self, form: NodeStyle, range: Range<usize>) -> NodeId {
        self.push(
            form,
            range,
            0,
            if form == NodeStyle::Plain {
                flag::TYPED
            } else {
                0
            },
        )
    }

    pub fn decoded_scalar(
        &mut self,
        form: NodeStyle,
        range: Range<usize>,
        value: Box<str>,
    ) -> NodeId {
        let id = self.scalar(form, range);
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
        self.spans[id as usize].form == NodeStyle::Alias
    }

    pub fn set_flag(&mut self, id: NodeId, flag: u8) {
        self.spans[id as usize].flags |= flag;
    }

    pub fn clear_flag(&mut self, id: NodeId, flag: u8) {
        self.spans[id as usize].flags &= !flag;
    }

    pub fn anchor(&mut self, id: NodeId, name: Range<usize>) {
        self.extras.get_or_insert_default().anchors.insert(id, name);
        self.flag_with_ancestors(id, flag::LINKED);
    }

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
        self.flag_with_ancestors(id, flag::LINKED | flag::ALIASED);
        Ok(())
    }

    fn expansion(&self, id: NodeId) -> ExpandedSize {
        let id = tree::resolve(&self.spans, id);
        let span = &self.spans[id as usize];
        if !span.form.is_collection() {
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

    fn flag_with_ancestors(&mut self, id: NodeId, flags: u8) {
        for &each in self.open.iter().chain([&id]) {
            self.spans[each as usize].flags |= flags;
        }
    }

    /// Starts a collection.
    #[inline(always)]
    pub fn open(&mut self, form: NodeStyle, start: usize) -> Result<NodeId, SyntaxError> {
        if self.open.len() >= MAX_DEPTH {
            return Err(self.too_deep(start));
        }
        let id = self.push(form, start..start, 0, 0);
        self.open.push(id);
        Ok(id)
    }

    /// Adds a map's key whose value is its text, and notes it among the map's keys.
    #[inline(always)]
    pub fn key(&mut self, form: NodeStyle, range: Range<usize>, keys: &mut SeenKeys) {
        let quotes = usize::from(form != NodeStyle::Plain);
        let fingerprint =
            tree::fingerprint(&self.text.as_bytes()[range.start + quotes..range.end - quotes]);
        keys.note(fingerprint);
        let flags = if form == NodeStyle::Plain {
            flag::TYPED
        } else {
            0
        };
        self.spans.push(Span {
            start: range.start as u32,
            end: range.end as u32,
            link: 0,
            form,
            flags,
            fingerprint,
        });
    }

    /// Ends the innermost collection. `keys` is given if it is a map whose keys `key` added.
    #[inline(always)]
    pub fn close(&mut self, end: usize, keys: Option<SeenKeys>) -> Result<(), SyntaxError> {
        let Some(id) = self.open.pop() else {
            return Ok(());
        };
        let link = self.spans.len() as NodeId;
        let span = &mut self.spans[id as usize];
        span.end = end as u32;
        span.link = link;
        if span.form.is_map() && keys.is_none_or(|keys| keys.may_repeat()) {
            return self.settle_keys(id);
        }
        Ok(())
    }

    #[inline(never)]
    fn settle_keys(&mut self, map: NodeId) -> Result<(), SyntaxError> {
        let keys = MapKeys {
            map,
            text: self.text,
            decoded: &self.decoded,
            spans: &mut self.spans,
            extras: &mut self.extras,
        };
        keys.settle()
            .map_err(|NotAMap { offset }| self.error(offset, "`<<` takes a map or a list of maps"))
    }

    fn is_json(&self) -> bool {
        self.spans[0].form.is_flow()
            && (0..self.spans.len() as NodeId).all(|id| self.is_json_node(id))
    }

    fn is_json_node(&self, id: NodeId) -> bool {
        let span = &self.spans[id as usize];
        if span.has(flag::LINKED | flag::TAGGED | flag::SINGLE_PAIR) {
            return false;
        }
        match span.form {
            NodeStyle::FlowMap => tree::children(&self.spans, id)
                .pairs()
                .all(|pair| self.spans[pair.key as usize].form == NodeStyle::Double),
            NodeStyle::Plain => is_json_literal(&self.text[span.range()]),
            NodeStyle::Double | NodeStyle::FlowSeq => true,
            _ => false,
        }
    }

    /// The finished tree; none for a document without content.
    pub fn finish(&mut self) -> Option<DetachedTree> {
        if self.spans.first().is_none_or(|root| root.start == root.end) {
            return None;
        }
        let is_json = self.is_json();
        // A small tree is copied, so that the buffer serves the next one.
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
