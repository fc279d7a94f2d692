//! Visits every value in a document, depth first.
//!
//! Searches such as those for container images and references use [`Value::walk`]. The visitor gets
//! a [`Trail`], which says where it is: at `spec.containers[0].image`, `trail.key(0)` is `image`,
//! `trail.key(2)` is `containers`, and `trail.parent(0)` is the container.

use super::path::{Path, SegmentRef};
use super::value::Value;

/// One step of a [`Trail`]: a map or list, and the key or index of the child that was entered.
#[derive(Clone, Copy)]
pub struct PathLink<'a> {
    pub parent: Value<'a>,
    pub segment: SegmentRef<'a>,
}

/// The steps from the root of a walk to the current value. One trail is reused for the whole walk,
/// whereas a [`Path`] would be allocated for each value.
#[derive(Default)]
pub struct Trail<'a>(Vec<PathLink<'a>>);

impl<'a> Trail<'a> {
    /// The steps (breadcrumbs), outermost first. Their number is the depth of the current value.
    pub fn crumbs(&self) -> &[PathLink<'a>] {
        &self.0
    }

    pub fn path(&self) -> Path {
        self.0.iter().map(|link| link.segment.into()).collect()
    }

    /// The key `back` levels up, where 0 is the current value's own key. Empty if that step is a
    /// list index, or is above the root.
    pub fn key(&self, back: usize) -> &'a str {
        self.0
            .iter()
            .rev()
            .nth(back)
            .and_then(|link| link.segment.key())
            .unwrap_or_default()
    }

    /// The collection `back` levels up, where 0 is the one that contains the current value. Missing
    /// above the root.
    pub fn parent(&self, back: usize) -> Value<'a> {
        self.0
            .iter()
            .rev()
            .nth(back)
            .map_or(Value::MISSING, |link| link.parent)
    }

    /// The map keys along the trail, outermost first. List indexes are left out.
    pub fn keys(&self) -> impl DoubleEndedIterator<Item = &'a str> {
        self.0.iter().filter_map(|link| link.segment.key())
    }

    fn visit_children(
        &mut self,
        parent: Value<'a>,
        visit: &mut impl FnMut(&Self, Value<'a>) -> bool,
    ) {
        let depth = self.0.len();
        self.0.push(PathLink {
            parent,
            segment: SegmentRef::Index(0),
        });
        if parent.is_map() {
            for (key, child) in parent.entries() {
                self.0[depth].segment = SegmentRef::Key(key);
                self.visit(child, visit);
            }
        } else {
            for (index, child) in parent.items().enumerate() {
                self.0[depth].segment = SegmentRef::Index(index);
                self.visit(child, visit);
            }
        }
        self.0.pop();
    }

    #[inline(always)]
    fn visit(&mut self, value: Value<'a>, visit: &mut impl FnMut(&Self, Value<'a>) -> bool) {
        if visit(self, value) && value.is_collection() {
            self.visit_children(value, visit);
        }
    }
}

impl<'a> Value<'a> {
    /// Visits this value and its descendants. When `visit` returns false, the children of that
    /// value are skipped.
    pub fn walk(self, mut visit: impl FnMut(&Trail<'a>, Value<'a>) -> bool) {
        // Enough capacity for the depth of a pod's fields.
        Trail(Vec::with_capacity(16)).visit(self, &mut visit);
    }

    /// The text of every scalar in this value, except map keys.
    pub fn scalar_texts(self) -> Vec<&'a str> {
        let mut texts = Vec::new();
        self.walk_scalars(|_, scalar| texts.push(scalar.raw_text()));
        texts
    }

    /// Visits every scalar in this value, except map keys.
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
