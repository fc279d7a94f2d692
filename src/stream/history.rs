//! Records which step added, removed, edited or moved each resource. `--explain` and the checks
//! after a run use the record to name the step that caused a change.
//!
//! An edit is stored as the resource's value before the step. That is cheap, because the old and
//! new values share everything except the maps on the path to an edited field. The changed fields
//! are worked out from the two values only when they are needed.

use std::collections::HashMap;

use krm_yaml::Node;

use super::id::ResourceId;
use crate::diagnostic::Frame;

/// A step that has run, as much of it as later messages need.
#[derive(Clone)]
pub struct StepRecord {
    /// The step's name, and its line in the config.
    pub frame: Frame,
    /// What the user wrote for the step: its part of the config, and any patch files.
    pub configs: Vec<Node>,
    /// Whether the step updates the references to resources that it renames or moves.
    pub follows_references: bool,
}

/// What a step did to a resource.
pub enum EditKind {
    Added,
    Removed,
    /// The step wrote to the resource, though perhaps only values that it already had.
    Fields {
        before: Node,
    },
    /// The step assigned the resource to an output file. `before` is the previous file name.
    File {
        before: Box<str>,
    },
}

/// One thing that one step did to one resource.
pub struct RecordedEdit {
    pub resource: ResourceId,
    pub change: EditKind,
    /// An index into `EditHistory::steps`.
    step: u32,
    /// The index of the same resource's previous `Added` or `Fields` edit.
    previous: Option<u32>,
}

/// All the steps and edits of a stream, oldest first.
#[derive(Default)]
pub struct EditHistory {
    steps: Vec<StepRecord>,
    edits: Vec<RecordedEdit>,
    /// By resource id, the index in `edits` of the resource's last `Added` or `Fields` edit.
    latest: Vec<Option<u32>>,
    /// The index in `edits` at which the running step's edits begin. `None` between steps, when
    /// nothing is recorded.
    start_of_step: Option<usize>,
    /// The resources whose identity the running step has changed. Some may be listed twice.
    pub identity_changes: Vec<ResourceId>,
    /// The resources whose identity was changed by a step that does not update references.
    pub may_have_stale_references: Vec<ResourceId>,
    /// For each resource that an `add` step replaced whole, the value of the last replacement.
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
        if self
            .last_step()
            .is_some_and(|step| !step.follows_references)
        {
            self.may_have_stale_references
                .extend(&self.identity_changes);
        }
    }

    pub fn last_step(&self) -> Option<&StepRecord> {
        self.steps.last()
    }

    /// The edits that the running step has made so far.
    pub fn of_this_step(&self) -> &[RecordedEdit] {
        &self.edits[self.start_of_step.unwrap_or(self.edits.len())..]
    }

    fn latest(&self, id: ResourceId) -> Option<u32> {
        self.latest.get(id.index()).copied().flatten()
    }

    /// The resource's `Added` or `Fields` edit in the running step, if it has one.
    pub fn in_this_step(&self, id: ResourceId) -> Option<&RecordedEdit> {
        let index = self.latest(id)? as usize;
        (index >= self.start_of_step?).then(|| &self.edits[index])
    }

    /// Records an edit by the running step. Does nothing between steps.
    pub fn record(&mut self, id: ResourceId, change: EditKind) {
        if self.start_of_step.is_some() {
            self.push(id, change, self.steps.len() as u32 - 1);
        }
    }

    /// Appends the history of another stream. `new_ids` maps that stream's ids to ids in this one;
    /// edits of resources that it does not list are dropped.
    pub fn absorb(&mut self, mut other: Self, new_ids: &HashMap<ResourceId, ResourceId>) {
        let earlier_steps = self.steps.len() as u32;
        self.steps.append(&mut other.steps);
        let changed = other.may_have_stale_references.iter();
        self.may_have_stale_references
            .extend(changed.filter_map(|old_id| new_ids.get(old_id)));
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

    /// A resource's `Added` and `Fields` edits, newest first.
    pub fn of_resource(&self, id: ResourceId) -> impl Iterator<Item = &RecordedEdit> {
        let edit_at = |index: Option<u32>| index.map(|index| &self.edits[index as usize]);
        std::iter::successors(edit_at(self.latest(id)), move |edit| edit_at(edit.previous))
    }

    pub fn step_of(&self, edit: &RecordedEdit) -> &StepRecord {
        &self.steps[edit.step as usize]
    }
}
