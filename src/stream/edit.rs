//! The methods by which steps add, remove, reorder and edit the resources of a [`Stream`].
//!
//! All edits go through the stream, so that it can keep its search indexes current and record which
//! step changed what.

use std::collections::HashMap;
use std::sync::PoisonError;

use krm_yaml::parallel::lock;
use krm_yaml::{Node, Segment, Size};

use super::history::{EditHistory, EditKind};
use super::id::ResourceId;
use super::marks::Marks;
use super::origin::FileName;
use super::resource::Resource;
use super::store::Stream;
use crate::diagnostic::Result;

/// An edit that has been made to a resource, but is not yet in the history and the indexes.
pub(super) struct UnrecordedEdit {
    id: ResourceId,
    /// The resource's value before the edit, if this is the running step's first edit of it.
    before: Option<Node>,
    has_new_identity: bool,
}

impl UnrecordedEdit {
    /// Runs `change` on a resource. The caller must pass the edit to [`Stream::record`].
    pub fn make<T>(
        id: ResourceId,
        resource: &mut Resource,
        history: &EditHistory,
        change: impl FnOnce(&mut Resource) -> T,
    ) -> (Self, T) {
        let is_first = history.in_this_step(id).is_none();
        let before = is_first.then(|| resource.root().to_node());
        let revision = resource.identity_revision();
        let outcome = change(resource);
        let edit = Self {
            id,
            before,
            has_new_identity: resource.identity_revision() != revision,
        };
        (edit, outcome)
    }
}

impl Stream {
    /// Appends a resource, under the id that `next_id` returned.
    pub fn add(&mut self, resource: Resource) {
        let id = self.next_id();
        if let Some(names) = self.names.get_mut() {
            names.put(id, resource.identity());
            names.add_previous_names(id, &resource);
        }
        self.resources.push(resource);
        self.positions.push(Some(self.order.len() as u32));
        self.order.push(id);
        self.history.record(id, EditKind::Added);
    }

    /// Appends the resources `ids` of another stream, with the history of their edits. Call this
    /// only between steps.
    pub fn absorb(&mut self, other: Self, ids: &[ResourceId]) {
        let mut new_ids = HashMap::new();
        for &old in ids {
            let new = self.next_id();
            new_ids.insert(old, new);
            self.add(other[old].clone());
        }
        self.history.absorb(other.history, &new_ids);
        self.growth.absorb(other.growth, &new_ids);
    }

    pub fn remove(&mut self, id: ResourceId) {
        if self.positions[id.index()].take().is_some() {
            self.history.record(id, EditKind::Removed);
            lock(&self.indexes).tokens.unsettle_all();
        }
    }

    /// Puts the resources of `sorted` into that order, using only the positions that they already
    /// occupy. Other resources do not move.
    pub fn reorder(&mut self, sorted: &[ResourceId]) {
        let mut positions: Vec<_> = sorted.iter().filter_map(|&id| self.position(id)).collect();
        positions.sort_unstable();
        for (&id, position) in sorted.iter().zip(positions) {
            self.order[position as usize] = id;
            self.positions[id.index()] = Some(position);
        }
    }

    /// Runs `change` on a resource. Every change to a resource's value goes through here or through
    /// [`Self::edit_each`], so that the history and the indexes stay correct.
    pub fn edit<T>(&mut self, id: ResourceId, change: impl FnOnce(&mut Resource) -> T) -> T {
        let revision = self[id].identity_revision();
        let outcome = self.edit_and_keep_settled(id, change);
        if self[id].identity_revision() != revision {
            lock(&self.indexes).tokens.unsettle_all();
        }
        outcome
    }

    /// Like [`Self::edit`], but what [`Self::settle`] was told still holds afterwards.
    pub(super) fn edit_and_keep_settled<T>(
        &mut self,
        id: ResourceId,
        change: impl FnOnce(&mut Resource) -> T,
    ) -> T {
        let resource = &mut self.resources[id.index()];
        let (edit, outcome) = UnrecordedEdit::make(id, resource, &self.history, change);
        self.record(edit);
        outcome
    }

    /// Adds an edit to the history, and brings the search indexes up to date with it.
    pub(super) fn record(&mut self, edit: UnrecordedEdit) {
        let UnrecordedEdit {
            id,
            before,
            has_new_identity,
        } = edit;
        if let Some(before) = before {
            self.history.record(id, EditKind::Fields { before });
        }
        let indexes = self
            .indexes
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner);
        indexes.tokens.note_edit(id);
        indexes.metadata.note_edit(id);
        if has_new_identity {
            self.history.identity_changes.push(id);
        }
        if let Some(names) = self.names.get_mut() {
            let resource = &self.resources[id.index()];
            if has_new_identity {
                names.put(id, resource.identity());
            }
            names.add_previous_names(id, resource);
        }
    }

    pub fn set(&mut self, id: ResourceId, path: &[Segment], value: &Node) -> Result<()> {
        self.edit(id, |resource| resource.set(path, value))
    }

    pub fn set_text(&mut self, id: ResourceId, path: &[Segment], text: &str) -> Result<()> {
        self.set(id, path, &Node::string(text))
    }

    /// Like `set`, but fails if the resources grow past the size limits. For steps such as `copy`,
    /// which can multiply data when repeated.
    pub fn set_within_limits(
        &mut self,
        id: ResourceId,
        path: &[Segment],
        value: &Node,
    ) -> Result<()> {
        let added = value.value().size().beyond(self[id].root().at(path).size());
        self.count_growth(id, path, added)?;
        self.set(id, path, value)
    }

    /// Counts data that a step adds at `path`, and fails if that is over the size limits.
    pub fn count_growth(&mut self, id: ResourceId, path: &[Segment], added: Size) -> Result<()> {
        let outcome = self.growth.spend(id, added);
        outcome.map_err(|message| self[id].error(path, message))
    }

    /// Replaces a resource's whole value with that of `new`, which a source has loaded. The
    /// resource keeps its id, position and file.
    pub fn replace(&mut self, id: ResourceId, new: &Resource) -> Result<()> {
        self.set(id, &[], &new.standalone())?;
        self.resources[id.index()].author = new.author;
        self.history.replacements.insert(id, new.standalone());
        Ok(())
    }

    pub fn marks_mut(&mut self, id: ResourceId) -> &mut Marks {
        self.resources[id.index()].marks_mut()
    }

    pub fn remove_field(&mut self, id: ResourceId, path: &[Segment]) {
        self.edit(id, |resource| resource.remove(path));
    }

    /// Sets the resource's output file. `file` must be a name that `fs::names::problem` accepts.
    pub fn assign_file(&mut self, id: ResourceId, file: String) {
        let resource = &mut self.resources[id.index()];
        self.history.record(
            id,
            EditKind::File {
                before: resource.file().as_str().into(),
            },
        );
        resource.sliced = Some(Box::new(FileName::new(file)));
    }
}
