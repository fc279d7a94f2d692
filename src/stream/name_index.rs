//! An index of a stream's resources by name and namespace, so that a step can find `db` in `shop`
//! without reading every resource.
//!
//! `Stream` builds the index on first use and updates it after each edit. The index stores hashes
//! and keeps removed resources, so it returns only candidates, which the stream then checks.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use krm_kube::{Identity, annotations};

use super::id::ResourceId;
use super::resource::Resource;

/// A resource's name and namespace as hashes, which keep the entry small but may collide. The field
/// order matters: entries sort by name first, so one range covers a name in all namespaces.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct NameIndexEntry {
    name: u32,
    namespace: u32,
    id: ResourceId,
}

pub struct NameIndex {
    hasher: foldhash::fast::RandomState,
    sorted: BTreeSet<NameIndexEntry>,
    /// Each resource's current entry, so that it can be removed from `sorted` after a rename.
    by_id: Vec<NameIndexEntry>,
    /// Resources by the hash of each name that they had before kustomize renamed them.
    by_previous_name: foldhash::HashMap<u32, BTreeSet<ResourceId>>,
}

impl NameIndex {
    /// `resources` must be indexed by id.
    pub fn new(resources: &[Resource]) -> Self {
        let mut index = Self {
            hasher: foldhash::fast::RandomState::default(),
            sorted: BTreeSet::new(),
            by_id: Vec::with_capacity(resources.len()),
            by_previous_name: foldhash::HashMap::default(),
        };
        for (number, resource) in resources.iter().enumerate() {
            let id = ResourceId::new(number);
            index.by_id.push(index.entry(id, resource.identity()));
            index.add_previous_names(id, resource);
        }
        index.sorted = index.by_id.iter().copied().collect();
        index
    }

    /// Indexes the earlier names that kustomize has recorded in an annotation on the resource.
    pub fn add_previous_names(&mut self, id: ResourceId, resource: &Resource) {
        for name in annotations::previous_names(resource.root()) {
            self.by_previous_name
                .entry(self.hash(name))
                .or_default()
                .insert(id);
        }
    }

    pub fn candidates_by_previous_name(
        &self,
        name: &str,
    ) -> impl Iterator<Item = ResourceId> + use<'_> {
        self.by_previous_name
            .get(&self.hash(name))
            .into_iter()
            .flatten()
            .copied()
    }

    fn hash(&self, text: &str) -> u32 {
        self.hasher.hash_one(text) as u32
    }

    fn entry(&self, id: ResourceId, identity: &Identity) -> NameIndexEntry {
        NameIndexEntry {
            name: self.hash(identity.name_or_generate_name()),
            namespace: self.hash(identity.namespace()),
            id,
        }
    }

    /// Adds the entry of a new resource, which must have the next id, or updates the entry of a
    /// resource whose identity has changed.
    pub fn put(&mut self, id: ResourceId, identity: &Identity) {
        let entry = self.entry(id, identity);
        match self.by_id.get_mut(id.index()) {
            Some(old) => _ = self.sorted.remove(&std::mem::replace(old, entry)),
            None => self.by_id.push(entry),
        }
        self.sorted.insert(entry);
    }

    /// The resources that may have this name. `namespace: None` searches all namespaces.
    pub fn candidates(
        &self,
        name: &str,
        namespace: Option<&str>,
    ) -> impl Iterator<Item = ResourceId> + use<'_> {
        let name = self.hash(name);
        let namespace = namespace.map(|namespace| self.hash(namespace));
        let first = NameIndexEntry {
            name,
            namespace: namespace.unwrap_or(u32::MIN),
            id: ResourceId::FIRST,
        };
        let last = NameIndexEntry {
            name,
            namespace: namespace.unwrap_or(u32::MAX),
            id: ResourceId::LAST,
        };
        self.sorted.range(first..=last).map(|entry| entry.id)
    }
}
