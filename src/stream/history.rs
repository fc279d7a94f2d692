//! The record of what each step did.
//!
//! Values share all that has not changed, so keeping a resource as it was before a step costs only
//! the maps on the way to the edits. Which fields changed is worked out from that when someone
//! asks.

use std::collections::HashMap;

use krm_yaml::Node;

use super::id::ResourceId;
use crate::diagnostic::Frame;

#[derive(Clone)]
pub struct StepRecord {
    /// Its name, and its line in the config.
    pub frame: Frame,
    /// What the user wrote for it: its part of the config, and any patch files.
    pub configs: Vec<Node>,
    /// Whether it mends the references to what it renames.
    pub follows_references: bool,
}

pub enum EditKind {
    Added,
    Removed,
    /// The step wrote to it, perhaps only what was there already.
    Fields {
        before: Node,
    },
    File {
        before: Box<str>,
    },
}

pub struct RecordedEdit {
    pub resource: ResourceId,
    pub change: EditKind,
    step: u32,
    /// The index of this resource's `Added` or `Fields` before this one.
    previous: Option<u32>,
}

#[derive(Default)]
pub struct EditHistory {
    steps: Vec<StepRecord>,
    edits: Vec<RecordedEdit>,
    /// For each resource, the index of its last `Added` or `Fields`.
    latest: Vec<Option<u32>>,
    /// None between steps, when nothing is recorded.
    start_of_step: Option<usize>,
    /// The resources whose identity the running step has changed. Some may be listed twice.
    pub identity_changes: Vec<ResourceId>,
    /// The value that a resource had when `add` last replaced it whole.
    pub replacements: HashMap<ResourceId, Node>,
}

impl EditHistory {
    pub fn begin_step(&mut self, step: StepRecord) {
        self.steps.push(step);
        self.identity_changes.clear();
        self.start_of_step = Some(self.edits.len());
    }

    pub fn end_step(&mut self) {
        self.start_of_step = None;
    }

    pub fn last_step(&self) -> Option<&StepRecord> {
        self.steps.last()
    }

    pub fn of_this_step(&self) -> &[RecordedEdit] {
        &self.edits[self.start_of_step.unwrap_or(self.edits.len())..]
    }

    fn latest(&self, id: ResourceId) -> Option<u32> {
        self.latest.get(id.index()).copied().flatten()
    }

    /// The resource's `Added` or `Fields` in the running step.
    pub fn in_this_step(&self, id: ResourceId) -> Option<&RecordedEdit> {
        let index = self.latest(id)? as usize;
        (index >= self.start_of_step?).then(|| &self.edits[index])
    }

    pub fn record(&mut self, id: ResourceId, change: EditKind) {
        if self.start_of_step.is_some() {
            self.push(id, change, self.steps.len() as u32 - 1);
        }
    }

    /// Appends another record, as far as it is about the resources that have a new id.
    pub fn absorb(&mut self, mut other: Self, new_ids: &HashMap<ResourceId, ResourceId>) {
        let earlier_steps = self.steps.len() as u32;
        self.steps.append(&mut other.steps);
        for (old_id, value) in other.replacements {
            self.replacements
                .extend(new_ids.get(&old_id).map(|&id| (id, value)));
        }
        for edit in other.edits {
            if let Some(&id) = new_ids.get(&edit.resource) {
                self.push(id, edit.change, earlier_steps + edit.step);
            }
        }
    }

    fn push(&mut self, id: ResourceId, change: EditKind, step: u32) {
        let previous = self.latest(id);
        if matches!(change, EditKind::Added | EditKind::Fields { .. }) {
            if self.latest.len() <= id.index() {
                self.latest.resize(id.index() + 1, None);
            }
            self.latest[id.index()] = Some(self.edits.len() as u32);
        }
        self.edits.push(RecordedEdit {
            resource: id,
            change,
            step,
            previous,
        });
    }

    /// A resource's `Added` and `Fields`, the last first.
    pub fn of_resource(&self, id: ResourceId) -> impl Iterator<Item = &RecordedEdit> {
        let edit_at = |index: Option<u32>| index.map(|index| &self.edits[index as usize]);
        std::iter::successors(edit_at(self.latest(id)), move |edit| edit_at(edit.previous))
    }

    pub fn step_of(&self, edit: &RecordedEdit) -> &StepRecord {
        &self.steps[edit.step as usize]
    }
}
