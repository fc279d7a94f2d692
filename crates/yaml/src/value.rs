//! [`Value`], the borrowed view through which all YAML data is read.
//!
//! It looks the same whether the data was parsed or edited, and it resolves aliases and `<<` merge
//! keys. This file has lookups and scalar access. Other methods of `Value` are in `children.rs`
//! (iteration), `walk.rs` (recursion), `origin.rs` (source positions) and `measure.rs`.

use std::fmt;
use std::sync::Arc;

use super::fingerprint::{Fingerprint, fingerprint};
use super::node::{Map, MapKey, Node, OverriddenMap, Repr, Seq, Text};
use super::path::Segment;
use super::scalar::{self, Number, Scalar};
use super::tree::{self, NodeId, NodeStyle, Tree, flag};

/// The type of a [`Value`]. It displays as a phrase for messages, such as "a list".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    Missing,
    Null,
    Bool,
    Number,
    String,
    Seq,
    Map,
}

impl fmt::Display for ValueKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Missing => "nothing",
            Self::Null => "null",
            Self::Bool => "a boolean",
            Self::Number => "a number",
            Self::String => "a string",
            Self::Seq => "a list",
            Self::Map => "a map",
        })
    }
}

/// A borrowed YAML value, which may be missing. A failed lookup returns [`Value::MISSING`] rather
/// than `None`, so lookups chain: `root.get("metadata").get("name").text()`.
#[derive(Clone, Copy)]
pub struct Value<'a>(pub(super) View<'a>);

/// The borrowed form of [`Repr`], with a case for a missing value.
#[derive(Clone, Copy)]
pub(super) enum View<'a> {
    Missing,
    /// An alias keeps its own id rather than its target's, so that the writer knows where it was.
    Parsed(&'a Arc<Tree>, NodeId),
    Text(&'a Arc<Text>),
    Seq(&'a Arc<Seq>),
    Map(&'a Arc<Map>),
    Overridden(&'a Arc<OverriddenMap>),
}

/// A scalar's text.
struct ScalarText<'a> {
    text: &'a str,
    /// Whether the type is inferred from the text. If false, the scalar is a string.
    is_typed: bool,
}

impl ScalarText<'_> {
    #[inline]
    fn is_null(&self) -> bool {
        self.is_typed && scalar::is_null(self.text)
    }
}

impl<'a> Value<'a> {
    pub const MISSING: Self = Self(View::Missing);

    pub(super) fn parsed(tree: &'a Arc<Tree>, id: NodeId) -> Self {
        Self(View::Parsed(tree, id))
    }

    #[inline(always)]
    fn scalar_text(self) -> Option<ScalarText<'a>> {
        match self.0 {
            View::Parsed(tree, id) => {
                let span = tree.resolved(id);
                if span.style.is_collection() {
                    return None;
                }
                Some(ScalarText {
                    text: span.text(&tree.source.text, &tree.decoded),
                    is_typed: span.has(flag::TYPED),
                })
            }
            View::Text(text) => Some(ScalarText {
                text: &text.text,
                is_typed: text.is_typed,
            }),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn scalar(self) -> Option<Scalar<'a>> {
        let ScalarText { text, is_typed } = self.scalar_text()?;
        Some(if is_typed {
            scalar::resolve(text)
        } else {
            Scalar::String(text)
        })
    }

    /// The quoting style to keep when this scalar is written elsewhere.
    ///
    /// JSON quotes every string, so its quotes are not the author's choice and count as `Plain`.
    /// The exception is a possible placeholder such as `"${PORT}"`, which must stay a string once
    /// it is filled in.
    pub(super) fn style(self) -> NodeStyle {
        match self.0 {
            View::Parsed(tree, id) if !tree.is_json || tree.text(id).contains('$') => {
                tree.resolved(id).style
            }
            View::Text(text) => text.style,
            _ => NodeStyle::Plain,
        }
    }

    pub fn kind(self) -> ValueKind {
        match self.scalar() {
            Some(Scalar::Null) => ValueKind::Null,
            Some(Scalar::Bool(_)) => ValueKind::Bool,
            Some(Scalar::Number(_)) => ValueKind::Number,
            Some(Scalar::String(_)) => ValueKind::String,
            None if self.is_map() => ValueKind::Map,
            None if self.is_seq() => ValueKind::Seq,
            None => ValueKind::Missing,
        }
    }

    /// Whether the value is present. An explicit `null` exists.
    pub fn exists(self) -> bool {
        !matches!(self.0, View::Missing)
    }

    /// Whether the value is missing or null, which Kubernetes treats alike.
    #[inline]
    pub fn is_unset(self) -> bool {
        !self.exists()
            || self
                .scalar_text()
                .is_some_and(|scalar_text| scalar_text.is_null())
    }

    #[inline]
    pub fn is_map(self) -> bool {
        match self.0 {
            View::Parsed(tree, id) => tree.resolved(id).style.is_map(),
            view => matches!(view, View::Map(_) | View::Overridden(_)),
        }
    }

    #[inline]
    pub fn is_seq(self) -> bool {
        match self.0 {
            View::Parsed(tree, id) => tree.resolved(id).style.is_seq(),
            view => matches!(view, View::Seq(_)),
        }
    }

    #[inline]
    pub fn is_collection(self) -> bool {
        match self.0 {
            View::Parsed(tree, id) => tree.resolved(id).style.is_collection(),
            view => matches!(view, View::Map(_) | View::Overridden(_) | View::Seq(_)),
        }
    }

    /// The value if it is a string. To accept an unquoted `80` or `true` too, use [`Self::text`].
    pub fn as_str(self) -> Option<&'a str> {
        if let Scalar::String(text) = self.scalar()? {
            Some(text)
        } else {
            None
        }
    }

    /// A string's value, or a number or boolean as the user wrote it. `None` for null, a collection
    /// or a missing value.
    #[inline]
    pub fn text(self) -> Option<&'a str> {
        let scalar_text = self.scalar_text()?;
        if scalar_text.is_null() {
            None
        } else {
            Some(scalar_text.text)
        }
    }

    /// Like [`Self::text`], but includes a null as written, and returns `""` instead of `None`.
    #[inline]
    pub fn raw_text(self) -> &'a str {
        self.scalar_text()
            .map_or("", |scalar_text| scalar_text.text)
    }

    pub fn as_bool(self) -> Option<bool> {
        if let Scalar::Bool(value) = self.scalar()? {
            Some(value)
        } else {
            None
        }
    }

    pub fn as_number(self) -> Option<Number> {
        if let Scalar::Number(number) = self.scalar()? {
            Some(number)
        } else {
            None
        }
    }

    /// The value of `key`. Missing if there is no such key, or if this is not a map.
    #[inline]
    pub fn get(self, key: &str) -> Self {
        // Most keys are literals, whose fingerprint the compiler works out once this is inlined.
        self.get_with_fingerprint(key, fingerprint(key.as_bytes()))
    }

    #[inline(never)]
    fn get_with_fingerprint(self, key: &str, wanted: Fingerprint) -> Self {
        let found = match self.0 {
            View::Map(map) => map.entry(key, wanted).map(|entry| entry.value.value()),
            View::Overridden(map) => map.find(key, wanted).map(|pair| map.value(pair.value)),
            View::Parsed(tree, id) => tree
                .find(id, key, wanted)
                .map(|pair| Self::parsed(tree, pair.value)),
            _ => None,
        };
        found.unwrap_or(Self::MISSING)
    }

    /// The item at `index`. Missing if it is out of range, or if this is not a list.
    pub fn index(self, index: usize) -> Self {
        let item = match self.0 {
            View::Seq(seq) => seq.items.get(index).map(Node::value),
            View::Parsed(tree, id) if self.is_seq() => tree
                .item(tree::resolve(&tree.spans, id), index)
                .map(|item| Self::parsed(tree, item)),
            _ => None,
        };
        item.unwrap_or(Self::MISSING)
    }

    /// The map's key itself rather than its value, for finding the key's position.
    pub(super) fn key(self, key: &str) -> Self {
        let wanted = fingerprint(key.as_bytes());
        let found = match self.0 {
            View::Map(map) => map.entry(key, wanted).map(|entry| entry.key.value()),
            View::Overridden(map) => map
                .find(key, wanted)
                .map(|pair| Self::parsed(&map.origin.tree, pair.key)),
            View::Parsed(tree, id) => tree
                .find(id, key, wanted)
                .map(|pair| Self::parsed(tree, pair.key)),
            _ => None,
        };
        found.unwrap_or(Self::MISSING)
    }

    pub fn child(self, segment: &Segment) -> Self {
        match segment {
            Segment::Key(key) => self.get(key),
            Segment::Index(index) => self.index(*index),
        }
    }

    pub fn at(self, path: &[Segment]) -> Self {
        path.iter().fold(self, Self::child)
    }

    /// The text by which this key is looked up. For a map or list used as a key, that is its source
    /// text.
    #[inline(always)]
    pub(super) fn key_text(self) -> &'a str {
        match self.0 {
            View::Parsed(tree, id) => tree.text(id),
            _ => self.raw_text(),
        }
    }

    /// An editable value that shares this one's storage, so it is cheap. Missing becomes null.
    pub fn to_node(self) -> Node {
        match self.0 {
            View::Missing => Node::null(),
            View::Parsed(tree, id) => Node(Repr::Parsed(tree.clone(), id)),
            View::Text(text) => Node(Repr::Text(text.clone())),
            View::Seq(seq) => Node(Repr::Seq(seq.clone())),
            View::Map(map) => Node(Repr::Map(map.clone())),
            View::Overridden(map) => Node(Repr::Overridden(map.clone())),
        }
    }

    /// Whether this is an unedited node of a parsed document.
    pub fn is_parsed(self) -> bool {
        matches!(self.0, View::Parsed(..))
    }

    /// Whether both views point at the same stored value, like `Arc::ptr_eq`. This proves them
    /// equal without a walk; false does not prove that they differ.
    pub fn is(self, other: Value<'_>) -> bool {
        match (self.0, other.0) {
            (View::Parsed(a, a_id), View::Parsed(b, b_id)) => a_id == b_id && Arc::ptr_eq(a, b),
            (View::Text(a), View::Text(b)) => Arc::ptr_eq(a, b),
            (View::Seq(a), View::Seq(b)) => Arc::ptr_eq(a, b),
            (View::Map(a), View::Map(b)) => Arc::ptr_eq(a, b),
            (View::Overridden(a), View::Overridden(b)) => Arc::ptr_eq(a, b),
            (View::Missing, View::Missing) => true,
            _ => false,
        }
    }
}

impl Node {
    #[inline]
    pub fn value(&self) -> Value<'_> {
        Value(match &self.0 {
            Repr::Parsed(tree, id) => View::Parsed(tree, *id),
            Repr::Text(text) => View::Text(text),
            Repr::Seq(seq) => View::Seq(seq),
            Repr::Map(map) => View::Map(map),
            Repr::Overridden(map) => View::Overridden(map),
        })
    }
}

impl MapKey {
    #[inline]
    pub(super) fn value(&self) -> Value<'_> {
        Value(match self {
            Self::Parsed { tree, id, .. } => View::Parsed(tree, *id),
            Self::New { text, .. } => View::Text(text),
        })
    }
}
