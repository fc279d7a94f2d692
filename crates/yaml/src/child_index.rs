//! Indexes that find a child of a wide map or list without passing all the others.

use std::sync::Mutex;

use foldhash::HashMap;

use crate::parallel::lock;

/// So many children are searched one by one. The rest of a collection is found by its index.
pub const NARROW: usize = 64;

/// The indexes of one tree, by the id of their collection. Each is made when it is first needed.
#[derive(Default)]
pub struct WideIndexes(Mutex<Option<Box<ByCollection>>>);

#[derive(Default)]
struct ByCollection(HashMap<u32, Vec<u32>>);

impl WideIndexes {
    /// Gives `search` the index of a collection, which `make` makes if there is none yet. It holds
    /// ids: of a map's keys, sorted by their text, or of a list's items.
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
