//! Indexes for finding a child of a large parsed map or list.
//!
//! A tree is a flat array, so reaching a child means stepping over all of its earlier siblings.
//! That is fastest for ordinary maps, but slow for a ConfigMap with thousands of keys. For such a
//! collection, `Tree::find` and `Tree::item` build an index on first use.

use std::sync::Mutex;

use foldhash::HashMap;

use crate::parallel::lock;

/// How many children are searched one by one before the collection's index is used.
pub const MAX_LINEAR_SEARCH: usize = 64;

/// The indexes of one tree's large collections. They are behind a lock because threads share the
/// tree, and each index is built when it is first needed.
#[derive(Default)]
pub struct WideIndexes(Mutex<Option<Box<ByCollection>>>);

/// Maps a collection's node id to its index.
#[derive(Default)]
struct ByCollection(HashMap<u32, Vec<u32>>);

impl WideIndexes {
    /// Calls `search` with the index of `collection`, which `make` builds if it does not exist yet.
    /// An index is a list of node ids: a map's keys sorted by their text, or a list's items in
    /// order.
    pub fn search(
        &self,
        collection: u32,
        make: impl FnOnce() -> Vec<u32>,
        search: impl FnOnce(&[u32]) -> Option<u32>,
    ) -> Option<u32> {
        let mut indexes = lock(&self.0);
        search(
            indexes
                .get_or_insert_default()
                .0
                .entry(collection)
                .or_insert_with(make),
        )
    }
}
