//! Reproduces the aliasing of label and annotation values in kustomize.
//!
//! When a transformer adds a key to several fields of a resource, such as `app: web` to its labels,
//! selector and pod template, kustomize puts the same YAML node into all of them. A later patch or
//! replacement that changes one therefore changes all. `Workspace::set` copies each edit to the
//! other fields of the group.

use krm_yaml::{Node, Path, Segment, Value};

/// The groups of fields in one resource that share a node in kustomize.
#[derive(Clone, Default)]
pub struct SharedValues {
    /// Each group is sorted, because a merge visits keys in sorted order and the last write wins.
    groups: Vec<Vec<Path>>,
}

impl SharedValues {
    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    /// Records that `fields` share one node.
    pub fn add(&mut self, mut fields: Vec<Path>) {
        if fields.len() > 1 {
            fields.sort();
            self.groups.push(fields);
        }
    }

    /// Removes the fields that match the predicate from their groups, because they get their own
    /// node.
    pub fn unshare(&mut self, is_unshared: impl Fn(&Path) -> bool) {
        for group in &mut self.groups {
            group.retain(|field| !is_unshared(field));
        }
        self.groups.retain(|group| group.len() > 1);
    }

    /// Returns the further writes that keep each group equal after an edit at the path `edited`.
    /// `before` and `after` are the whole resource. Fields that the edit removed leave their group.
    pub fn propagated_edits(
        &mut self,
        edited: &[Segment],
        before: Value<'_>,
        after: Value<'_>,
    ) -> Vec<(Path, Node)> {
        self.unshare(|field| field.starts_with(edited) && !after.at(field).exists());
        let mut propagated_edits = Vec::new();
        for group in &self.groups {
            let has_changed =
                |field: &&Path| field.starts_with(edited) && before.at(field) != after.at(field);
            if let Some(last) = group.iter().rfind(has_changed) {
                propagated_edits.extend(
                    group
                        .iter()
                        .map(|field| (field.clone(), after.at(last).to_node())),
                );
            }
        }
        propagated_edits
    }
}
