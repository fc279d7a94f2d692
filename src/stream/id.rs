//! A stable handle for a resource in a stream. Steps and indexes hold ids rather than names,
//! because a step may rename, move or reorder resources.

/// Identifies a resource within one stream, whatever steps do to its name or position. Ids are
/// never reused, and a resource that is added later has a greater id.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ResourceId(u32);

impl ResourceId {
    /// With `LAST`, the bounds for a range query over all ids.
    pub(super) const FIRST: Self = Self(0);
    pub(super) const LAST: Self = Self(u32::MAX);

    pub(super) fn new(index: usize) -> Self {
        Self(index as u32)
    }

    /// The id as an index into a table with one row for each resource that the stream has ever
    /// held.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}
