//! Visiting every value below one, knowing how each was reached.

use super::path::{Path, SegmentRef};
use super::value::Value;

/// One step down from `parent` to a child.
#[derive(Clone, Copy)]
pub struct PathLink<'a> {
    pub parent: Value<'a>,
    pub segment: SegmentRef<'a>,
}

/// The steps from the root to a value. Unlike a [`Path`], it costs no allocation for each value.
#[derive(Default)]
pub struct Trail<'a>(Vec<PathLink<'a>>);

impl<'a> Trail<'a> {
    pub fn crumbs(&self) -> &[PathLink<'a>] {
        &self.0
    }

    pub fn path(&self) -> Path {
        self.0.iter().map(|crumb| crumb.segment.into()).collect()
    }

    /// The key `back` steps above the value's own; empty for a list item, or past the root.
    pub fn key(&self, back: usize) -> &'a str {
        self.0
            .iter()
            .rev()
            .nth(back)
            .and_then(|crumb| crumb.segment.key())
            .unwrap_or_default()
    }

    /// The collection that is `back` steps above the value's parent.
    pub fn parent(&self, back: usize) -> Value<'a> {
        self.0
            .iter()
            .rev()
            .nth(back)
            .map_or(Value::MISSING, |crumb| crumb.parent)
    }

    pub fn keys(&self) -> impl DoubleEndedIterator<Item = &'a str> {
        self.0.iter().filter_map(|crumb| crumb.segment.key())
    }

    fn descend(&mut self, value: Value<'a>, visit: &mut impl FnMut(&Self, Value<'a>) -> bool) {
        if !visit(self, value) {
            return;
        }
        let mut enter = |segment, child| {
            self.0.push(PathLink {
                parent: value,
                segment,
            });
            self.descend(child, visit);
            self.0.pop();
        };
        if value.is_map() {
            for (key, child) in value.entries() {
                enter(SegmentRef::Key(key), child);
            }
        } else {
            for (index, child) in value.items().enumerate() {
                enter(SegmentRef::Index(index), child);
            }
        }
    }
}

impl<'a> Value<'a> {
    /// Visits this value and, wherever `visit` returns true, its children.
    pub fn walk(self, mut visit: impl FnMut(&Trail<'a>, Value<'a>) -> bool) {
        // Room for the depth of a pod's fields.
        Trail(Vec::with_capacity(16)).descend(self, &mut visit);
    }

    /// The text of every scalar that is no key.
    pub fn scalar_texts(self) -> Vec<&'a str> {
        let mut texts = Vec::new();
        self.walk_scalars(|_, scalar| texts.push(scalar.raw_text()));
        texts
    }

    /// Visits every scalar.
    pub fn walk_scalars(self, mut visit: impl FnMut(&Trail<'a>, Value<'a>)) {
        self.walk(|trail, value| {
            let is_collection = value.is_collection();
            if !is_collection {
                visit(trail, value);
            }
            is_collection
        });
    }
}
