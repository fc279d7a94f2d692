//! [`Stream`]: the ordered resources of a run, which every step reads and edits.
//!
//! Resources are addressed by [`ResourceId`], as in `stream[id]`. This file reads and searches
//! them, and `edit.rs` changes them.

use std::ops::Index;
use std::sync::{Mutex, OnceLock};

use krm_kube::{ObjectRole, annotations};
use krm_yaml::Value;
use krm_yaml::parallel::lock;

use super::growth::GrowthBudget;
use super::history::{EditHistory, EditKind, RecordedEdit, StepRecord};
use super::id::ResourceId;
use super::metadata_index::{AnyOfClues, MetadataClue, MetadataIndex};
use super::name_index::NameIndex;
use super::resource::Resource;
use super::token_index::{Question, Settled, TokenIndex, Within};

/// The resources of a run, with indexes to find them and a history of edits.
#[derive(Default)]
pub struct Stream {
    /// Indexed by id. Removed resources stay here, so that ids remain valid.
    pub(super) resources: Vec<Resource>,
    /// By id, the resource's index in `order`, or `None` if it has been removed.
    pub(super) positions: Vec<Option<u32>>,
    /// The output order. Includes the ids of removed resources.
    pub(super) order: Vec<ResourceId>,
    /// Built when it is first needed, and then kept up to date.
    pub(super) names: OnceLock<NameIndex>,
    pub(super) indexes: Mutex<SearchIndexes>,
    pub(super) history: EditHistory,
    pub(super) growth: GrowthBudget,
}

/// The indexes that only a run with many searches builds.
#[derive(Default)]
pub(super) struct SearchIndexes {
    pub(super) tokens: TokenIndex,
    pub(super) metadata: MetadataIndex,
}

/// A step that wrote to a resource, and the resource's value before that step.
pub struct Revision<'a> {
    pub step: &'a StepRecord,
    pub before: Value<'a>,
}

impl Index<ResourceId> for Stream {
    type Output = Resource;

    #[inline]
    fn index(&self, id: ResourceId) -> &Resource {
        &self.resources[id.index()]
    }
}

/// Reading and searching.
impl Stream {
    pub fn new(resources: Vec<Resource>) -> Self {
        let count = resources.len();
        Self {
            resources,
            positions: (0..count as u32).map(Some).collect(),
            order: (0..count).map(ResourceId::new).collect(),
            ..Self::default()
        }
    }

    /// The ids of the resources that have not been removed, in stream order.
    pub fn ids(&self) -> impl Iterator<Item = ResourceId> {
        self.order
            .iter()
            .copied()
            .filter(|&id| self.position(id).is_some())
    }

    pub fn resources(&self) -> impl Iterator<Item = &Resource> {
        self.ids().map(|id| &self[id])
    }

    /// The resources that are meant for a cluster: no local config or pass-through documents.
    pub fn manifests(&self) -> impl Iterator<Item = (ResourceId, &Resource)> {
        self.ids()
            .map(|id| (id, &self[id]))
            .filter(|(_, resource)| resource.is_manifest())
    }

    /// The manifests that may contain one of `terms`, in stream order. The result can include
    /// manifests that do not, so callers must still check each one.
    ///
    /// A term such as `app=web` is looked up by its runs of letters and digits (`app` and `web`),
    /// which need not be adjacent. A term with no letter or digit matches every manifest.
    pub fn mentioning(
        &self,
        terms: impl IntoIterator<Item = impl AsRef<str>>,
        within: Within,
    ) -> Vec<ResourceId> {
        self.search_text(terms, within, Settled::Included)
    }

    /// Like [`Self::mentioning`], but may leave out the resources that [`Self::settle`] was told of
    /// for the same `question`.
    pub fn unsettled_mentioning(
        &self,
        terms: impl IntoIterator<Item = impl AsRef<str>>,
        within: Within,
        question: Question,
    ) -> Vec<ResourceId> {
        self.search_text(terms, within, Settled::SkippedFor(question))
    }

    /// Records that the mentions of `terms` in some resources need no further look, so that a
    /// thousand steps that ask the same `question` do not each read them again. That holds until
    /// such a resource is edited, or any resource is removed or changes its identity other than by
    /// [`Self::move_to_namespace`].
    pub fn settle(
        &self,
        terms: impl IntoIterator<Item = impl AsRef<str>>,
        within: Within,
        question: Question,
        is_settled: impl Fn(ResourceId) -> bool,
    ) {
        lock(&self.indexes)
            .tokens
            .settle(terms, within, question, is_settled);
    }

    fn search_text(
        &self,
        terms: impl IntoIterator<Item = impl AsRef<str>>,
        within: Within,
        settled: Settled,
    ) -> Vec<ResourceId> {
        let found = lock(&self.indexes)
            .tokens
            .search(terms, within, settled, &self.resources);
        let mut ids = match found {
            Some(found) => self.in_order(found),
            None => self.ids().collect(),
        };
        ids.retain(|&id| self[id].is_manifest());
        ids
    }

    /// The resources whose metadata may meet all `requirements`, in no fixed order, with duplicates
    /// and removed ones. `None` if that would be more than `at_most`, or if there is no index yet.
    /// `more_clues` gives further ways to find a resource, and must be the same in each call.
    pub fn with_metadata(
        &self,
        requirements: impl FnOnce() -> Vec<AnyOfClues>,
        at_most: usize,
        more_clues: impl Fn(ResourceId) -> Vec<MetadataClue>,
    ) -> Option<Vec<ResourceId>> {
        let metadata = &mut lock(&self.indexes).metadata;
        metadata.search(requirements, at_most, &self.resources, more_clues)
    }

    /// Sorts `ids` into stream order, dropping duplicates and removed resources.
    pub fn in_order(&self, mut ids: Vec<ResourceId>) -> Vec<ResourceId> {
        ids.retain(|&id| self.position(id).is_some());
        ids.sort_by_key(|&id| self.position(id));
        ids.dedup();
        ids
    }

    /// A sort key for stream order, which may have gaps. `None` if the resource has been removed.
    #[inline]
    pub fn position(&self, id: ResourceId) -> Option<u32> {
        self.positions[id.index()]
    }

    /// The id that the next added resource gets.
    pub fn next_id(&self) -> ResourceId {
        ResourceId::new(self.resources.len())
    }

    /// The ids issued since `next_id` returned `first`, including those of removed resources.
    pub fn ids_since(&self, first: ResourceId) -> impl Iterator<Item = ResourceId> + use<> {
        (first.index()..self.resources.len()).map(ResourceId::new)
    }

    /// The resources of any kind whose `metadata.name` is `name`, in no fixed order. `namespace:
    /// None` searches all namespaces.
    pub fn named<'a>(
        &'a self,
        name: &'a str,
        namespace: Option<&'a str>,
    ) -> impl Iterator<Item = (ResourceId, &'a Resource)> {
        self.named_or_generated(name, namespace)
            .filter(move |(_, resource)| resource.identity().name() == name)
    }

    /// The resources with the same group, kind and name as `other`, in stream order. `namespace:
    /// None` searches all namespaces.
    pub fn same_kind_and_name(&self, other: &Resource, namespace: Option<&str>) -> Vec<ResourceId> {
        let identity = other.identity();
        if other.role == ObjectRole::PassThrough || identity.name().is_empty() {
            return Vec::new();
        }
        let mut ids = Vec::new();
        for (id, resource) in self.named(identity.name(), namespace) {
            if resource.role != ObjectRole::PassThrough
                && resource.identity().is(identity.kind(), identity.group())
            {
                ids.push(id);
            }
        }
        ids.sort_by_key(|&id| self.position(id));
        ids
    }

    /// Like `named`, but a resource that has no name is matched by its `generateName`.
    pub fn named_or_generated<'a>(
        &'a self,
        name: &'a str,
        namespace: Option<&'a str>,
    ) -> impl Iterator<Item = (ResourceId, &'a Resource)> {
        self.names()
            .candidates(name, namespace)
            .map(|id| (id, &self[id]))
            .filter(move |&(id, resource)| {
                let identity = resource.identity();
                self.position(id).is_some()
                    && identity.name_or_generate_name() == name
                    && namespace.is_none_or(|wanted| identity.namespace() == wanted)
            })
    }

    /// The resources that were called `name` before kustomize, running us as a function, renamed
    /// them.
    pub(super) fn previously_named<'a>(
        &'a self,
        name: &'a str,
    ) -> impl Iterator<Item = (ResourceId, &'a Resource)> {
        let candidates = self.names().candidates_by_previous_name(name);
        candidates
            .map(|id| (id, &self[id]))
            .filter(move |&(id, resource)| {
                let mut previous = annotations::previous_names(resource.root());
                self.position(id).is_some() && previous.any(|previous| previous == name)
            })
    }

    fn names(&self) -> &NameIndex {
        self.names.get_or_init(|| NameIndex::new(&self.resources))
    }
}

/// The history of edits.
impl Stream {
    /// Attributes all edits until `end_step` to `step`.
    pub fn begin_step(&mut self, step: StepRecord) {
        self.history.begin_step(step);
    }

    pub fn end_step(&mut self) {
        self.history.end_step();
    }

    /// Makes it an error for a step after the running one to change a resource's identity.
    pub fn pin_identity(&mut self, id: ResourceId) {
        self.marks_mut(id).pinned_by = self.history.last_step().map(|step| step.frame.clone());
    }

    /// The edits that the running step has made so far.
    pub fn edits_of_step(&self) -> &[RecordedEdit] {
        self.history.of_this_step()
    }

    /// The resources whose identity the running step has changed. An id may appear more than once.
    pub fn identity_changes_of_step(&self) -> &[ResourceId] {
        &self.history.identity_changes
    }

    /// The resources, in stream order, whose identity was changed by a step that does not update
    /// references.
    pub fn may_have_stale_references(&self) -> Vec<ResourceId> {
        self.in_order(self.history.may_have_stale_references.clone())
    }

    /// A resource's value when the running step began.
    pub fn root_before_step(&self, id: ResourceId) -> Value<'_> {
        match self.history.in_this_step(id) {
            Some(RecordedEdit {
                change: EditKind::Fields { before },
                ..
            }) => before.value(),
            _ => self[id].root(),
        }
    }

    /// A resource's value when it entered the stream. `None` if no step has written to it.
    pub fn root_before_edits(&self, id: ResourceId) -> Option<Value<'_>> {
        self.revisions(id).last().map(|first| first.before)
    }

    /// Like `root_before_edits`, but for a resource that was replaced whole, returns the
    /// replacement. This is the baseline for deciding which validation errors are new.
    pub fn root_as_given(&self, id: ResourceId) -> Option<Value<'_>> {
        match self.history.replacements.get(&id) {
            Some(replacement) => Some(replacement.value()),
            None => self.root_before_edits(id),
        }
    }

    /// The steps that wrote to a resource, newest first.
    pub fn revisions(&self, id: ResourceId) -> impl Iterator<Item = Revision<'_>> {
        self.history
            .of_resource(id)
            .filter_map(|edit| match &edit.change {
                EditKind::Fields { before } => Some(Revision {
                    step: self.history.step_of(edit),
                    before: before.value(),
                }),
                _ => None,
            })
    }
}
