//! Builds a tree for the scanner or the full parser, within the limits on depth and aliases.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::keys::{MapKeys, NotAMap, SeenKeys};
use crate::limits::{Growth, MAX_DEPTH, Size};
use crate::scalar::is_json_literal;
use crate::source::{SourceText, SyntaxError};
use crate::tree::{self, DetachedTree, Extras, Form, Id, Span, flag};

pub struct Builder<'a> {
    source: &'a Arc<SourceText>,
    text: &'a str,
    spans: Vec<Span>,
    decoded: Vec<Box<str>>,
    extras: Option<Box<Extras>>,
    /// The collections that are not closed yet, outermost first.
    open: Vec<Id>,
    /// For the target of each alias.
    expansions: HashMap<Id, Expansion>,
    growth: Growth,
}

/// A node with its aliases expanded.
#[derive(Clone, Copy)]
struct Expansion {
    size: Size,
    depth: usize,
}

impl<'a> Builder<'a> {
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
    fn push(&mut self, form: Form, range: Range<usize>, link: u32, flags: u8) -> Id {
        self.spans.push(Span {
            start: range.start as u32,
            end: range.end as u32,
            link,
            form,
            flags,
            fingerprint: 0,
        });
        self.spans.len() as Id - 1
    }

    /// Adds a scalar whose value is its text, less any quotes.
    #[inline(always)]
    pub fn scalar(&mut self, form: Form, range: Range<usize>) -> Id {
        self.push(
            form,
            range,
            0,
            if form == Form::Plain { flag::TYPED } else { 0 },
        )
    }

    pub fn decoded_scalar(&mut self, form: Form, range: Range<usize>, value: Box<str>) -> Id {
        let id = self.scalar(form, range);
        let span = &mut self.spans[id as usize];
        span.flags |= flag::DECODED;
        span.link = self.decoded.len() as u32;
        self.decoded.push(value);
        id
    }

    /// The id that the next node gets.
    pub fn next_id(&self) -> Id {
        self.spans.len() as Id
    }

    pub fn is_alias(&self, id: Id) -> bool {
        self.spans[id as usize].form == Form::Alias
    }

    pub fn set_flag(&mut self, id: Id, flag: u8) {
        self.spans[id as usize].flags |= flag;
    }

    pub fn clear_flag(&mut self, id: Id, flag: u8) {
        self.spans[id as usize].flags &= !flag;
    }

    pub fn anchor(&mut self, id: Id, name: Range<usize>) {
        self.extras.get_or_insert_default().anchors.insert(id, name);
        self.flag_with_ancestors(id, flag::LINKED);
    }

    pub fn alias(&mut self, range: Range<usize>, target: Id) -> Result<(), SyntaxError> {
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
        let id = self.push(Form::Alias, range, target, 0);
        self.flag_with_ancestors(id, flag::LINKED | flag::ALIASED);
        Ok(())
    }

    fn expansion(&self, id: Id) -> Expansion {
        let id = tree::resolve(&self.spans, id);
        let span = &self.spans[id as usize];
        if !span.form.is_collection() {
            return Expansion {
                size: Size::of_node(span.range().len()),
                depth: 0,
            };
        }
        if let Some(&known) = self.expansions.get(&id) {
            return known;
        }
        let mut whole = Expansion {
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

    fn flag_with_ancestors(&mut self, id: Id, flags: u8) {
        for &each in self.open.iter().chain([&id]) {
            self.spans[each as usize].flags |= flags;
        }
    }

    /// Starts a collection.
    #[inline(always)]
    pub fn open(&mut self, form: Form, start: usize) -> Result<Id, SyntaxError> {
        if self.open.len() >= MAX_DEPTH {
            return Err(self.too_deep(start));
        }
        let id = self.push(form, start..start, 0, 0);
        self.open.push(id);
        Ok(id)
    }

    /// Adds a map's key whose value is its text, and notes it among the map's keys.
    #[inline(always)]
    pub fn key(&mut self, form: Form, range: Range<usize>, keys: &mut SeenKeys) {
        let quotes = usize::from(form != Form::Plain);
        let fingerprint =
            tree::fingerprint(&self.text.as_bytes()[range.start + quotes..range.end - quotes]);
        keys.note(fingerprint);
        let flags = if form == Form::Plain { flag::TYPED } else { 0 };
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
        let link = self.spans.len() as Id;
        let span = &mut self.spans[id as usize];
        span.end = end as u32;
        span.link = link;
        if span.form.is_map() && keys.is_none_or(|keys| keys.may_repeat()) {
            return self.settle_keys(id);
        }
        Ok(())
    }

    #[inline(never)]
    fn settle_keys(&mut self, map: Id) -> Result<(), SyntaxError> {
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
        self.spans[0].form.is_flow() && (0..self.spans.len() as Id).all(|id| self.is_json_node(id))
    }

    fn is_json_node(&self, id: Id) -> bool {
        let span = &self.spans[id as usize];
        if span.has(flag::LINKED | flag::TAGGED | flag::SINGLE_PAIR) {
            return false;
        }
        match span.form {
            Form::FlowMap => tree::children(&self.spans, id)
                .pairs()
                .all(|pair| self.spans[pair.key as usize].form == Form::Double),
            Form::Plain => is_json_literal(&self.text[span.range()]),
            Form::Double | Form::FlowSeq => true,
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
