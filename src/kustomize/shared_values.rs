//! The labels and annotations that are one value to kustomize.
//!
//! When a transformer adds a key in several places of a resource, such as its labels, its selector
//! and its template, they all get the same node. Whatever changes one of them later changes all.

use krm_yaml::{Node, Path, Segment, Value};

#[derive(Clone, Default)]
pub struct SharedValues {
    /// Each is sorted, as a merge goes through a resource in the order of its keys.
    groups: Vec<Vec<Path>>,
}

impl SharedValues {
    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    pub fn add(&mut self, mut fields: Vec<Path>) {
        if fields.len() > 1 {
            fields.sort();
            self.groups.push(fields);
        }
    }

    /// For fields that get a node of their own.
    pub fn separate(&mut self, is_separated: impl Fn(&Path) -> bool) {
        for group in &mut self.groups {
            group.retain(|field| !is_separated(field));
        }
        self.groups.retain(|group| group.len() > 1);
    }

    /// The edits that follow from one at `edited`, which has made `before` into `after`.
    pub fn echoes(
        &mut self,
        edited: &[Segment],
        before: Value<'_>,
        after: Value<'_>,
    ) -> Vec<(Path, Node)> {
        self.separate(|field| field.starts_with(edited) && !after.at(field).exists());
        let mut echoes = Vec::new();
        for group in &self.groups {
            let has_changed =
                |field: &&Path| field.starts_with(edited) && before.at(field) != after.at(field);
            if let Some(last) = group.iter().rfind(has_changed) {
                echoes.extend(
                    group
                        .iter()
                        .map(|field| (field.clone(), after.at(last).to_node())),
                );
            }
        }
        echoes
    }
}
