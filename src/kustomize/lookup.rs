//! Finds resources among those of one kustomization, without reading them all, and checks that no
//! two have the same id.
//!
//! The `ids` of a layer are always in the order of the build's stream. So a binary search tells
//! whether a resource that an index has found is in the layer.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::id::KustomizeId;
use super::workspace::Workspace;
use crate::diagnostic::{Diagnostic, Error, Severity};
use crate::stream::{AnyOfClues, MetadataClue, MetadataField, ResourceId};

/// A layer this short is quicker to read than to look up.
const MAX_UNINDEXED: usize = 64;

/// How much of a layer is known to have no duplicate ids.
#[derive(Clone, Copy, Default)]
pub struct UniqueUpTo {
    /// The last resource that was checked. One that is added later has a greater id.
    newest: Option<ResourceId>,
    /// How many of the workspace's `renamed` resources had been renamed by then.
    renames: usize,
}

/// The error that two resources have the same id.
pub struct DuplicateId {
    /// The index of the later of the two in the list that was checked.
    pub index: usize,
    pub error: Error,
}

impl From<DuplicateId> for Error {
    fn from(duplicate: DuplicateId) -> Self {
        duplicate.error
    }
}

impl Workspace<'_> {
    /// Those of `found` that are among `ids`, in order and without duplicates.
    fn among(&self, ids: &[ResourceId], found: Vec<ResourceId>) -> Vec<ResourceId> {
        let position = |id: &ResourceId| self.stream.position(*id);
        let mut found = self.stream.in_order(found);
        found.retain(|id| ids.binary_search_by_key(&position(id), position).is_ok());
        found
    }

    /// A superset of the resources in `ids` that are or were called `name`. An empty name matches
    /// all.
    pub fn candidates_named(&self, ids: &[ResourceId], name: &str) -> Vec<ResourceId> {
        if name.is_empty() || ids.len() <= MAX_UNINDEXED {
            return ids.to_vec();
        }
        let current = self.stream.named(name, None).map(|(id, _)| id);
        let all = current.chain(self.previously_named(name).iter().copied());
        // A base that is used many times has more resources of one name than one use has in all.
        match Vec::from_iter(all.take(ids.len())) {
            named if named.len() < ids.len() => self.among(ids, named),
            _ => ids.to_vec(),
        }
    }

    /// A superset of the resources in `ids` that meet the `requirements`, with their current name
    /// and namespace or an earlier one.
    pub fn candidates_with(
        &self,
        ids: &[ResourceId],
        requirements: impl FnOnce() -> Vec<AnyOfClues>,
    ) -> Vec<ResourceId> {
        let of_all_ids = |id| {
            let clues = |own: KustomizeId<'_>| {
                let kind = MetadataClue::equals(MetadataField::Kind, own.gvk.kind);
                MetadataClue::of_name(own.name, own.namespace)
                    .into_iter()
                    .chain([kind])
            };
            self.all_ids(id).flat_map(clues).collect()
        };
        let found = (ids.len() > MAX_UNINDEXED).then(|| {
            self.stream
                .with_metadata(requirements, ids.len(), of_all_ids)
        });
        match found.flatten() {
            Some(found) => self.among(ids, found),
            None => ids.to_vec(),
        }
    }

    /// The resources in `ids` whose current or previous id is `wanted`.
    pub fn find_by_id(&self, ids: &[ResourceId], wanted: KustomizeId<'_>) -> Vec<ResourceId> {
        let mut found = self.candidates_named(ids, wanted.name);
        found.retain(|&id| self.all_ids(id).any(|candidate| candidate == wanted));
        found
    }

    /// Like [`Self::check_unique`], but looks only at the resources that were added or renamed
    /// since the last check. Each component of a kustomization checks the same layer again.
    pub fn check_still_unique(
        &self,
        ids: &[ResourceId],
        checked: &mut UniqueUpTo,
    ) -> Result<(), DuplicateId> {
        let UniqueUpTo { newest, renames } = *checked;
        let added = ids.iter().rev().take_while(|&&id| Some(id) > newest);
        let mut suspects: Vec<_> = added.copied().collect();
        *checked = UniqueUpTo {
            newest: suspects.iter().copied().max().or(newest),
            renames: self.renamed.len(),
        };
        if suspects.len() == ids.len() || self.renamed.len() - renames > ids.len() / 4 {
            return self.check_unique(ids);
        }
        suspects.extend(self.among(ids, self.renamed[renames..].to_vec()));
        let has_twin = |&id: &ResourceId| {
            let mut others = self.candidates_named(ids, self.id(id).name).into_iter();
            others.any(|other| other != id && self.id(other) == self.id(id))
        };
        if suspects.iter().any(has_twin) {
            self.check_unique(ids)?;
        }
        Ok(())
    }

    /// Fails at the first resource that has the id of an earlier one.
    pub fn check_unique(&self, ids: &[ResourceId]) -> Result<(), DuplicateId> {
        let mut seen =
            HashMap::with_capacity_and_hasher(ids.len(), foldhash::fast::RandomState::default());
        for (index, &id) in ids.iter().enumerate() {
            let first = match seen.entry(self.id(id)) {
                Entry::Vacant(unseen) => {
                    unseen.insert(id);
                    continue;
                }
                Entry::Occupied(first) => *first.get(),
            };
            let source_of = |id| match self.root(id).position() {
                Some(position) => position.to_string(),
                None => "a generator".to_owned(),
            };
            let sources = match (source_of(first), source_of(id)) {
                (one, other) if one == other => {
                    format!("both times from {one}, which two entries lead to")
                }
                (one, other) => format!("from {one} and from {other}"),
            };
            let message = format!(
                "{} is there twice, {sources}; list it once, or give each its own name or namespace",
                self.id(id),
            );
            let error = Diagnostic::new(Severity::Error, message).into();
            return Err(DuplicateId { index, error });
        }
        Ok(())
    }
}
