//! [`Path`], the address of one value in a document, such as `spec.containers[0].image`.
//!
//! Paths say where to read or edit, and name the field in messages. A path is only keys and
//! indexes; for wildcards and filters, see the `jsonpath` module.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;

/// One step of a [`Path`]: a map key or a list index.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Segment {
    Key(Cow<'static, str>),
    Index(usize),
}

impl Segment {
    pub fn key(&self) -> Option<&str> {
        match self {
            Self::Key(key) => Some(key),
            Self::Index(_) => None,
        }
    }
}

impl From<&'static str> for Segment {
    fn from(key: &'static str) -> Self {
        Self::Key(Cow::Borrowed(key))
    }
}

impl From<String> for Segment {
    fn from(key: String) -> Self {
        Self::Key(Cow::Owned(key))
    }
}

impl From<usize> for Segment {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

/// A [`Segment`] that borrows its key. Searches track their position with these and build a
/// [`Path`] only for a match, so visiting a value allocates nothing.
#[derive(Clone, Copy)]
pub enum SegmentRef<'a> {
    Key(&'a str),
    Index(usize),
}

impl<'a> SegmentRef<'a> {
    #[inline]
    pub fn key(self) -> Option<&'a str> {
        match self {
            Self::Key(key) => Some(key),
            Self::Index(_) => None,
        }
    }
}

impl From<SegmentRef<'_>> for Segment {
    fn from(segment: SegmentRef<'_>) -> Self {
        match segment {
            SegmentRef::Key(key) => key.to_owned().into(),
            SegmentRef::Index(index) => index.into(),
        }
    }
}

/// The keys and indexes that lead from a document's root to a value. The root's path is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Path(Vec<Segment>);

impl Path {
    /// A path of map keys only: `Path::of(&["metadata", "name"])`.
    pub fn of(keys: &[&'static str]) -> Self {
        keys.iter().map(|&key| Segment::from(key)).collect()
    }

    pub fn join(&self, segment: impl Into<Segment>) -> Self {
        self.iter().cloned().chain([segment.into()]).collect()
    }

    pub fn concat(&self, rest: &[Segment]) -> Self {
        self.iter().chain(rest).cloned().collect()
    }

    /// The path without its last segment. The root is its own parent.
    pub fn parent(&self) -> Self {
        Self::from(&self[..self.len().saturating_sub(1)])
    }

    pub fn push(&mut self, segment: impl Into<Segment>) {
        self.0.push(segment.into());
    }

    pub fn pop(&mut self) {
        self.0.pop();
    }
}

impl Deref for Path {
    type Target = [Segment];

    fn deref(&self) -> &[Segment] {
        &self.0
    }
}

impl From<&[Segment]> for Path {
    fn from(segments: &[Segment]) -> Self {
        Self(segments.to_vec())
    }
}

impl From<Vec<Segment>> for Path {
    fn from(segments: Vec<Segment>) -> Self {
        Self(segments)
    }
}

impl FromIterator<Segment> for Path {
    fn from_iter<I: IntoIterator<Item = Segment>>(segments: I) -> Self {
        Self(segments.into_iter().collect())
    }
}

/// Formats the path for messages, as in `spec.containers[0].image`. Keys are not escaped.
impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (depth, segment) in self.iter().enumerate() {
            match segment {
                Segment::Key(key) if depth == 0 => f.write_str(key)?,
                Segment::Key(key) => write!(f, ".{key}")?,
                Segment::Index(index) => write!(f, "[{index}]")?,
            }
        }
        Ok(())
    }
}
