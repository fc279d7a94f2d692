//! The replacements that `namespace` or `rename` will make in one string.
//!
//! They are kept apart from the text until the end, so that the replacements of several parts of a
//! step, such as one for each new namespace, can be merged.

use std::ops::Range;

use indexmap::IndexMap;
use indexmap::map::Entry;
use krm_kube::base64;
use krm_kube::mentions::Mention;
use krm_yaml::Path;

use crate::diagnostic::Result;
use crate::stream::{EditJob, Resource, ResourceId};

pub struct StringEdit {
    pub id: ResourceId,
    pub path: Path,
    /// The old text, decoded if the field is base64.
    old: String,
    is_base64: bool,
    /// Ranges of `old`, from left to right, each with its new text.
    replacements: Vec<(Range<usize>, String)>,
}

impl EditJob for StringEdit {
    fn resource(&self) -> ResourceId {
        self.id
    }
}

impl StringEdit {
    /// The mentions must be in the same string, from left to right. Returns `None` if nothing changes.
    pub fn new(
        id: ResourceId,
        path: Path,
        replacements: &[(Mention<'_>, String)],
        is_base64: bool,
    ) -> Option<Self> {
        let mut changes = replacements
            .iter()
            .filter(|(mention, new)| mention.word != new)
            .peekable();
        let (first, _) = changes.peek()?;
        Some(Self {
            id,
            path,
            old: [first.before, first.word, first.after].concat(),
            is_base64,
            replacements: changes
                .map(|(mention, new)| (mention.start()..mention.end(), new.clone()))
                .collect(),
        })
    }

    /// Removes the replacements that overlap and disagree. Returns whether there were any.
    pub fn drop_conflicts(&mut self) -> bool {
        let mut all = std::mem::take(&mut self.replacements);
        all.sort_by_key(|(range, _)| range.start);
        all.dedup();
        let overlapping = all.chunk_by(|(left, _), (right, _)| right.start < left.end);
        let alone = overlapping.filter(|group| group.len() == 1);
        self.replacements = alone.flatten().cloned().collect();
        self.replacements.len() < all.len()
    }

    pub fn is_empty(&self) -> bool {
        self.replacements.is_empty()
    }

    pub fn apply(&self, resource: &mut Resource) -> Result<()> {
        let mut new = String::with_capacity(self.old.len());
        let mut copied_up_to = 0;
        for (range, text) in &self.replacements {
            new.extend([
                self.old.get(copied_up_to..range.start).unwrap_or_default(),
                text,
            ]);
            copied_up_to = range.end;
        }
        new += &self.old[copied_up_to..];
        if self.is_base64 {
            new = base64::encode(new);
        }
        resource.set_text(&self.path, &new)
    }
}

/// Joins the edits that are for the same string. Their replacements may then conflict.
pub fn merged(edits: Vec<StringEdit>) -> Vec<StringEdit> {
    let mut by_field: IndexMap<_, StringEdit> = IndexMap::new();
    for edit in edits {
        match by_field.entry((edit.id, edit.path.clone())) {
            Entry::Occupied(mut first) => first.get_mut().replacements.extend(edit.replacements),
            Entry::Vacant(slot) => _ = slot.insert(edit),
        }
    }
    by_field.into_values().collect()
}
