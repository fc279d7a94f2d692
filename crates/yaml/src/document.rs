//! [`Document`], one parsed YAML document of a file or stream.
//!
//! `parse` returns these. A document never changes: read it through [`Document::root`], edit a copy
//! of the root, and pass both to `write::document`. This module also answers questions about the
//! text around the content, such as `---` markers and licence headers.

use std::ops::Range;
use std::sync::Arc;

use super::path::Path;
use super::scalar::starts_like_number;
use super::source::{Position, SourceText};
use super::text::{byte, is_marker, skip_trivia};
use super::tree::{AmbiguityKind, NodeStyle, Span, Tree, flag};
use super::value::Value;

/// One YAML document, with its `---` and `...` markers and its comments. Together, the documents of
/// an input cover every byte of it.
#[derive(Clone)]
pub struct Document {
    /// The whole input, which all of its documents share.
    pub source: Arc<SourceText>,
    pub(super) range: Range<usize>,
    /// `None` if the document has no content, only comments or markers.
    pub(super) tree: Option<Arc<Tree>>,
}

impl Document {
    /// The top-level value, or [`Value::MISSING`] if the document has only comments.
    pub fn root(&self) -> Value<'_> {
        self.tree
            .as_ref()
            .map_or(Value::MISSING, |tree| Value::parsed(tree, 0))
    }

    /// The keys and scalars that YAML parsers may read differently: `>` blocks, and unquoted
    /// scalars that are short (`on`, `no`) or start like a number (`0440`). This scans the flat
    /// tree, which is much faster than a walk.
    pub fn parser_dependent_scalars(&self) -> impl Iterator<Item = Value<'_>> {
        self.tree.iter().flat_map(|tree| {
            let depends_on_parser = |span: &Span| {
                let text = &tree.source.text[span.range()];
                span.style == NodeStyle::Folded
                    || (span.has(flag::TYPED)
                        && (text.len() <= "false".len() || starts_like_number(text)))
            };
            let spans = (0..).zip(tree.spans.iter());
            let chosen = spans.filter(move |(_, span)| depends_on_parser(span));
            chosen.map(move |(id, _)| Value::parsed(tree, id))
        })
    }

    /// The document's source text, including its markers and comments.
    pub fn text(&self) -> &str {
        &self.source.text[self.range.clone()]
    }

    /// The byte range of [`Self::text`] in the input.
    pub fn range(&self) -> Range<usize> {
        self.range.clone()
    }

    /// Whether the document is pure JSON, with no marker or comment around it.
    pub fn is_json(&self) -> bool {
        self.tree.as_ref().is_some_and(|tree| {
            tree.is_json && self.text().trim().len() == tree.span(0).range().len()
        })
    }

    /// Whether this document comes directly after `previous` in the same input.
    pub fn follows(&self, previous: &Self) -> bool {
        Arc::ptr_eq(&self.source, &previous.source) && self.range.start == previous.range.end
    }

    pub fn starts_with_marker(&self) -> bool {
        is_marker(self.text(), 0, "---")
    }

    /// Whether the document has comments above its `---` line.
    pub fn has_header(&self) -> bool {
        self.text().starts_with('#') && is_marker(self.text(), skip_trivia(self.text(), 0), "---")
    }

    /// Returns this document extended to include `header`, if that is the block of comments above
    /// the input's first `---`, such as a licence. Otherwise returns it unchanged.
    pub fn with_header(&self, header: &Self) -> Self {
        let mut joined = self.clone();
        let is_header = header.tree.is_none() && header.text().starts_with('#');
        if is_header && self.follows(header) && self.starts_with_marker() {
            joined.range.start = header.range.start;
        }
        joined
    }

    /// Whether the document starts with a directive such as `%YAML 1.1`.
    pub fn has_directives(&self) -> bool {
        byte(self.text(), skip_trivia(self.text(), 0)) == b'%'
    }

    /// The keys to warn about: duplicates, and keys that a later `<<` also supplies.
    pub fn ambiguous_keys(&self) -> Vec<AmbiguousKey> {
        // Finding each key's path takes a walk, and nobody reads more warnings than this.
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
                AmbiguityKind::Repeated => {
                    "this key is repeated; the last value counts, so \
                    remove the others"
                }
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

/// A map key whose value depends on which YAML parser reads the document.
pub struct AmbiguousKey {
    pub position: Position,
    pub path: Path,
    pub message: &'static str,
    /// True for a duplicate key, false for a key that a later `<<` also supplies.
    pub is_repeated: bool,
}
