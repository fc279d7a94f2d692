//! The transformer for a kustomization's `replicas` and the `ReplicaCountTransformer` plugin.
//!
//! An entry such as `{name: web, count: 3}` sets the replica count of each resource that is or was
//! called `web`, if a fieldSpec covers its kind. An entry that matches nothing is an error.

use krm_yaml::{Node, Number};

use super::transformer::{Transformer, scalar_at};
use crate::diagnostic::Error;
use crate::diagnostic::Result;
use crate::kustomize::field_specs::{FieldSpec, MissingField};
use crate::kustomize::settings::Settings;
use crate::kustomize::workspace::{Workspace, step_record};
use crate::kustomize::{scalars, target};
use crate::stream::ResourceId;
use crate::stream::StepRecord;

/// One entry of `replicas`.
pub struct ReplicaCountTransformer {
    record: StepRecord,
    name: String,
    count: Node,
    specs: Vec<FieldSpec>,
}

impl ReplicaCountTransformer {
    pub const KEYS: [&str; 2] = ["name", "count"];

    pub fn read(entry: Settings<'_>, specs: Vec<FieldSpec>) -> Result<Self> {
        Ok(Self {
            record: step_record("replicas", entry.map),
            name: entry.text("name")?,
            count: Node::number(Number::Int(entry.integer("count")?.into())),
            specs,
        })
    }

    /// Sets the count in the fields of `spec`. Returns whether the resource has, or had, the
    /// entry's name and a kind that `spec` covers.
    fn scale(
        &self,
        spec: &FieldSpec,
        id: ResourceId,
        workspace: &mut Workspace<'_>,
    ) -> Result<bool> {
        if !workspace
            .all_ids(id)
            .any(|candidate| candidate.name == self.name && spec.applies_to(candidate.gvk))
        {
            return Ok(false);
        }
        for field in spec.fields(id, MissingField::Create, workspace)? {
            let old = scalar_at(workspace, id, &field)?;
            let count =
                scalars::written_over(old, self.count.value(), workspace.tracking(id).quotes);
            workspace.set(id, &field, &count)?;
        }
        Ok(true)
    }
}

impl Transformer for ReplicaCountTransformer {
    fn apply(&self, ids: &mut Vec<ResourceId>, workspace: &mut Workspace<'_>) -> Result<()> {
        workspace.step(self.record.clone(), |workspace| {
            let mut has_matched = false;
            let candidates = workspace.candidates_named(ids, &self.name);
            for spec in &self.specs {
                for &id in &candidates {
                    has_matched |= self.scale(spec, id, workspace)?;
                }
            }
            if has_matched {
                return Ok(());
            }
            let near = target::near_misses("Deployment", &self.name, ids, workspace);
            Err(Error::new(format!(
                "nothing that has replicas is called `{}`; {near}",
                self.name
            )))
        })
    }
}
