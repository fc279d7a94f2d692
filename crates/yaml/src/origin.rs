//! Where in an input a value came from.

use std::ops::Range;
use std::sync::Arc;

use super::node::ReplacedNode;
use super::path::{Path, Segment};
use super::source::Position;
use super::tree::{NodeId, NodeStyle, Span, Tree, flag};
use super::value::{Value, View};

/// A borrowed [`ReplacedNode`].
#[derive(Clone, Copy)]
pub(super) struct OriginRef<'a> {
    pub tree: &'a Arc<Tree>,
    pub id: NodeId,
}

impl<'a> OriginRef<'a> {
    pub fn span(self) -> &'a Span {
        self.tree.span(self.id)
    }

    fn text(self) -> &'a str {
        &self.tree.source.text[self.span().range()]
    }

    /// The position that is `offset` bytes into the node.
    fn position(self, offset: usize) -> Position {
        Position {
            source: self.tree.source.clone(),
            offset: self.span().start as usize + offset,
        }
    }
}

impl<'a> Value<'a> {
    /// The parsed node that this value is, or has replaced.
    pub(super) fn origin(self) -> Option<OriginRef<'a>> {
        let ReplacedNode { tree, id } = match self.0 {
            View::Missing => return None,
            View::Parsed(tree, id) => return Some(OriginRef { tree, id }),
            View::Text(text) => text.origin.as_ref()?,
            View::Seq(seq) => seq.origin.as_ref()?,
            View::Map(map) => map.origin.as_ref()?,
        };
        Some(OriginRef { tree, id: *id })
    }

    pub fn position(self) -> Option<Position> {
        self.origin().map(|origin| origin.position(0))
    }

    /// The position of the key at the end of a path, or of the value if that has no key.
    pub fn position_of_entry(self, path: &[Segment]) -> Option<Position> {
        let key = match path.split_last() {
            Some((Segment::Key(name), parent)) => self.at(parent).key(name),
            _ => Self::MISSING,
        };
        key.position().or_else(|| self.at(path).position())
    }

    /// Whether a scalar has quotes or is a block, or stands in place of one that did.
    pub fn is_quoted(self) -> bool {
        let was_quoted = |origin: OriginRef<'_>| {
            let form = origin.tree.resolved(origin.id).form;
            form != NodeStyle::Plain && !form.is_collection()
        };
        matches!(self.0, View::Text(text) if text.form != NodeStyle::Plain)
            || self.origin().is_some_and(was_quoted)
    }

    /// Whether a colon follows it in its text, as one follows a key.
    pub fn is_before_colon(self) -> bool {
        self.origin().is_some_and(|origin| {
            let after = &origin.tree.source.text[origin.span().range().end..];
            after.trim_ascii_start().starts_with(':')
        })
    }

    /// Whether a string is a `>` block, or stands in place of one.
    pub fn is_folded(self) -> bool {
        self.origin()
            .is_some_and(|origin| origin.tree.resolved(origin.id).form == NodeStyle::Folded)
    }

    /// Whether a map or a list is written in brackets.
    pub fn is_flow(self) -> bool {
        self.origin()
            .is_some_and(|origin| origin.tree.resolved(origin.id).form.is_flow())
    }

    /// The text of the scalar that stood where this new value stands.
    pub fn replaced_text(self) -> Option<&'a str> {
        let origin = self.origin().filter(|_| !self.is_parsed())?;
        Value::parsed(origin.tree, origin.id).text()
    }

    /// The position of the line that holds `word`, which is at byte `offset` of a string, as
    /// nearly as the string's style allows.
    pub fn position_within(self, offset: usize, word: &str) -> Option<Position> {
        let origin = self.origin()?;
        let before = self.raw_text().get(..offset)?;
        let found = if origin.span().form == NodeStyle::Literal {
            let line = before.matches('\n').count();
            origin
                .text()
                .match_indices('\n')
                .nth(line)
                .map(|(at, _)| at + 1)
        } else {
            let occurrence = before.matches(word).count();
            origin
                .text()
                .match_indices(word)
                .nth(occurrence)
                .map(|(at, _)| at)
        };
        Some(origin.position(found.unwrap_or(0)))
    }

    /// The text that this value was parsed from, if every scalar in it stands there letter for
    /// letter, apart from white space and a doubled `'`. A search of that text for a word without
    /// either can rule out a walk.
    pub fn verbatim_text(self) -> Option<&'a str> {
        let View::Parsed(tree, id) = self.0 else {
            return None;
        };
        let span = tree.span(id);
        let text = &tree.source.text[span.range()];
        let is_indirect =
            span.has(flag::ALIASED) || memchr::memchr2(b'\\', b'!', text.as_bytes()).is_some();
        if is_indirect { None } else { Some(text) }
    }

    /// The text of a parsed value as it was typed, with any quotes and escapes.
    pub fn written_text(self) -> Option<&'a str> {
        let View::Parsed(tree, id) = self.0 else {
            return None;
        };
        Some(&tree.source.text[tree.resolved(id).range()])
    }

    /// Where that text is in its input. For an alias, it is the place of the anchor's value.
    pub fn written_range(self) -> Option<Range<usize>> {
        let View::Parsed(tree, id) = self.0 else {
            return None;
        };
        Some(tree.resolved(id).range())
    }

    /// Whether a byte of the input lies in the text that this value was parsed from.
    pub fn holds(self, offset: usize) -> bool {
        self.source_range().contains(&offset)
    }

    /// The path of the innermost parsed value whose entry holds a byte of the input.
    pub fn path_to(self, offset: usize) -> Path {
        let holds = |first: Self, last: Self| {
            (first.source_range().start..=last.source_range().end).contains(&offset)
        };
        let mut path = Path::default();
        let mut value = self;
        loop {
            if let Some((key, child)) = value.pairs().find(|&(key, child)| holds(key, child)) {
                path.push(key.key_text().to_owned());
                value = child;
            } else if let Some((index, child)) = value
                .items()
                .enumerate()
                .find(|&(_, child)| holds(child, child))
            {
                path.push(index);
                value = child;
            } else {
                return path;
            }
        }
    }

    /// Empty for a new value.
    fn source_range(self) -> Range<usize> {
        self.origin().map_or(0..0, |origin| origin.span().range())
    }
}
