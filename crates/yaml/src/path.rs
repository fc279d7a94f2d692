//! The address of a value in a document.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;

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

/// A segment that borrows its key. Searches keep their position in these, and make a [`Path`] only
/// for what they find, so that visiting a value costs no allocation.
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

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Path(Vec<Segment>);

impl Path {
    pub fn of(keys: &[&'static str]) -> Self {
        keys.iter().map(|&key| Segment::from(key)).collect()
    }

    pub fn join(&self, segment: impl Into<Segment>) -> Self {
        self.iter().cloned().chain([segment.into()]).collect()
    }

    pub fn concat(&self, rest: &[Segment]) -> Self {
        self.iter().chain(rest).cloned().collect()
    }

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

/// `spec.containers[0].image`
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
