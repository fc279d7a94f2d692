//! One parsed document of an input.

use std::ops::Range;
use std::sync::Arc;

use super::path::Path;
use super::scalar::starts_like_number;
use super::source::{Position, SourceText};
use super::text::{byte, is_marker, skip_trivia};
use super::tree::{AmbiguityKind, NodeStyle, Span, Tree, flag};
use super::value::Value;

/// One document with its markers and comments. An input's documents cover every byte of it.
#[derive(Clone)]
pub struct Document {
    pub source: Arc<SourceText>,
    pub(super) range: Range<usize>,
    pub(super) tree: Option<Arc<Tree>>,
}

impl Document {
    /// Missing, if the document holds only comments.
    pub fn root(&self) -> Value<'_> {
        self.tree
            .as_ref()
            .map_or(Value::MISSING, |tree| Value::parsed(tree, 0))
    }

    /// The keys and scalars whose meaning may depend on the reader, far faster than a walk gives
    /// them: plain ones that are short or start like a number, and `>` blocks.
    pub fn doubtful_scalars(&self) -> impl Iterator<Item = Value<'_>> {
        self.tree.iter().flat_map(|tree| {
            let is_doubtful = |span: &Span| {
                let text = &tree.source.text[span.range()];
                span.form == NodeStyle::Folded
                    || (span.has(flag::TYPED)
                        && (text.len() <= "false".len() || starts_like_number(text)))
            };
            let spans = (0..).zip(tree.spans.iter());
            let chosen = spans.filter(move |(_, span)| is_doubtful(span));
            chosen.map(move |(id, _)| Value::parsed(tree, id))
        })
    }

    pub fn text(&self) -> &str {
        &self.source.text[self.range.clone()]
    }

    /// Where that text is in its input.
    pub fn range(&self) -> Range<usize> {
        self.range.clone()
    }

    /// Whether it is JSON and nothing else: no marker, no comment around it.
    pub fn is_json(&self) -> bool {
        self.tree.as_ref().is_some_and(|tree| {
            tree.is_json && self.text().trim().len() == tree.span(0).range().len()
        })
    }

    /// Whether this is the very next document after `previous` in one input.
    pub fn follows(&self, previous: &Self) -> bool {
        Arc::ptr_eq(&self.source, &previous.source) && self.range.start == previous.range.end
    }

    pub fn starts_with_marker(&self) -> bool {
        is_marker(self.text(), 0, "---")
    }

    /// Whether comments stand before its `---`.
    pub fn has_header(&self) -> bool {
        self.text().starts_with('#') && is_marker(self.text(), skip_trivia(self.text(), 0), "---")
    }

    /// The same document with `header`, if that is the comments above the input's first `---`, such
    /// as a licence.
    pub fn with_header(&self, header: &Self) -> Self {
        let mut joined = self.clone();
        let is_header = header.tree.is_none() && header.text().starts_with('#');
        if is_header && self.follows(header) && self.starts_with_marker() {
            joined.range.start = header.range.start;
        }
        joined
    }

    pub fn has_directives(&self) -> bool {
        byte(self.text(), skip_trivia(self.text(), 0)) == b'%'
    }

    pub fn ambiguous_keys(&self) -> Vec<AmbiguousKey> {
        // Finding a path takes a walk, and nobody reads more warnings than this.
        const MAX_REPORTED: usize = 100;
        let Some(tree) = &self.tree else {
            return Vec::new();
        };
        let Some(extras) = &tree.extras else {
            return Vec::new();
        };
        let mut keys = Vec::new();
        for ambiguity in extras.ambiguities.iter().take(MAX_REPORTED) {
            let offset = tree.span(ambiguity.key).start as usize;
            let message = match ambiguity.kind {
                AmbiguityKind::Repeated => "this key is repeated; the last value counts",
                AmbiguityKind::BeforeMerge => {
                    "kubectl lets the `<<` below override this key, and other tools do not; \
                     put `<<` first"
                }
            };
            let position = Position {
                source: self.source.clone(),
                offset,
            };
            keys.push(AmbiguousKey {
                position,
                path: self.root().path_to(offset),
                message,
                is_repeated: matches!(ambiguity.kind, AmbiguityKind::Repeated),
            });
        }
        keys
    }
}

/// A key that not every reader takes the same way.
pub struct AmbiguousKey {
    pub position: Position,
    pub path: Path,
    pub message: &'static str,
    pub is_repeated: bool,
}
