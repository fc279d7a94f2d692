//! Traces a [`Value`] back to the source text that it came from.
//!
//! A value's origin is the parsed node that it is, or that it replaced in an edit. The origin
//! provides the file and line for error messages, and shows how the user wrote the value, such as
//! with quotes or in brackets. A value that was built from nothing has no origin.

use std::ops::Range;
use std::sync::Arc;

use super::node::ReplacedNode;
use super::path::{Path, Segment};
use super::source::Position;
use super::tree::{NodeId, NodeStyle, Span, Tree, flag};
use super::value::{Value, View};

/// A value's origin: the borrowed form of [`ReplacedNode`].
#[derive(Clone, Copy)]
pub(super) struct OriginRef<'a> {
    pub tree: &'a Arc<Tree>,
    pub id: NodeId,
}

impl<'a> OriginRef<'a> {
    pub fn to_owned(self) -> ReplacedNode {
        ReplacedNode {
            tree: self.tree.clone(),
            id: self.id,
        }
    }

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
    /// The parsed node that this value is or replaced. `None` for a missing or entirely new value.
    pub(super) fn origin(self) -> Option<OriginRef<'a>> {
        let ReplacedNode { tree, id } = match self.0 {
            View::Missing => return None,
            View::Parsed(tree, id) => return Some(OriginRef { tree, id }),
            View::Text(text) => text.origin.as_ref()?,
            View::Seq(seq) => seq.origin.as_ref()?,
            View::Map(map) => map.origin.as_ref()?,
            View::Overridden(map) => &map.origin,
        };
        Some(OriginRef { tree, id: *id })
    }

    /// Where the value, or the value that it replaced, starts in its input.
    pub fn position(self) -> Option<Position> {
        self.origin().map(|origin| origin.position(0))
    }

    /// The position of the last key of `path`. Falls back to the position of the value, as for a
    /// list item.
    pub fn position_of_entry(self, path: &[Segment]) -> Option<Position> {
        let key = match path.split_last() {
            Some((Segment::Key(name), parent)) => self.at(parent).key(name),
            _ => Self::MISSING,
        };
        key.position().or_else(|| self.at(path).position())
    }

    /// Whether this scalar, or the one that it replaced, is quoted or is a `|` or `>` block.
    pub fn is_quoted(self) -> bool {
        let was_quoted = |origin: OriginRef<'_>| {
            let style = origin.tree.resolved(origin.id).style;
            style != NodeStyle::Plain && !style.is_collection()
        };
        matches!(self.0, View::Text(text) if text.style != NodeStyle::Plain)
            || self.origin().is_some_and(was_quoted)
    }

    /// Whether a colon follows this value in the source text, as it does after a key.
    pub fn is_before_colon(self) -> bool {
        self.origin().is_some_and(|origin| {
            let after = &origin.tree.source.text[origin.span().range().end..];
            after.trim_ascii_start().starts_with(':')
        })
    }

    /// Whether this string, or the one that it replaced, is a `>` block.
    pub fn is_folded(self) -> bool {
        self.origin()
            .is_some_and(|origin| origin.tree.resolved(origin.id).style == NodeStyle::Folded)
    }

    /// Whether this map or list was written in flow style, with `{ }` or `[ ]`.
    pub fn is_flow(self) -> bool {
        self.origin()
            .is_some_and(|origin| origin.tree.resolved(origin.id).style.is_flow())
    }

    /// The text of the parsed scalar that this value replaced. `None` if this value is unedited.
    pub fn replaced_text(self) -> Option<&'a str> {
        let origin = self.origin().filter(|_| !self.is_parsed())?;
        Value::parsed(origin.tree, origin.id).text()
    }

    /// The source position of `word`, which is at byte `offset` of this string's value.
    ///
    /// Indentation and escapes shift offsets, so the result is approximate. In a `|` block it is
    /// the start of the word's line. Otherwise it is the same occurrence of `word` in the source
    /// text, or failing that the start of the string.
    pub fn position_within(self, offset: usize, word: &str) -> Option<Position> {
        let origin = self.origin()?;
        let before = self.raw_text().get(..offset)?;
        let found = if origin.span().style == NodeStyle::Literal {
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

    /// The source text of an unedited value, if it contains every scalar of the value literally,
    /// apart from white space and a doubled `'`. `None` if it may have an alias, escape or tag.
    ///
    /// This lets a search skip a walk: a word without white space or `'` that is not in this text
    /// is not in the value either.
    pub fn verbatim_text(self) -> Option<&'a str> {
        let View::Parsed(tree, id) = self.0 else {
            return None;
        };
        let span = tree.span(id);
        let text = &tree.source.text[span.range()];
        let is_indirect =
            span.has(flag::HAS_ALIAS) || memchr::memchr2(b'\\', b'!', text.as_bytes()).is_some();
        if is_indirect { None } else { Some(text) }
    }

    /// The source text of an unedited value as the user wrote it, with any quotes and escapes.
    pub fn written_text(self) -> Option<&'a str> {
        let View::Parsed(tree, id) = self.0 else {
            return None;
        };
        Some(&tree.source.text[tree.resolved(id).range()])
    }

    /// The byte range of [`Self::written_text`] in the input. For an alias, this is the range of
    /// the anchored value.
    pub fn written_range(self) -> Option<Range<usize>> {
        let View::Parsed(tree, id) = self.0 else {
            return None;
        };
        Some(tree.resolved(id).range())
    }

    /// Whether byte `offset` of the input is inside the text that this value was parsed from.
    pub fn holds(self, offset: usize) -> bool {
        self.source_range().contains(&offset)
    }

    /// The path of the innermost entry or item whose source text contains byte `offset`.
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

    /// The byte range of the value's origin, or an empty range if it has none.
    fn source_range(self) -> Range<usize> {
        self.origin().map_or(0..0, |origin| origin.span().range())
    }
}
