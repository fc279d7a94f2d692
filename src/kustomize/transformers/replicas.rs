//! `replicas`.

use krm_yaml::{Node, Number};

use super::transformer::{Transformer, scalar_at};
use crate::diagnostic::Error;
use crate::diagnostic::Result;
use crate::kustomize::field_specs::{FieldSpec, Missing};
use crate::kustomize::settings::Settings;
use crate::kustomize::workspace::{Workspace, step_record};
use crate::kustomize::{scalars, target};
use crate::stream::ResourceId;
use crate::stream::StepRecord;

pub struct Replicas {
    record: StepRecord,
    name: String,
    count: Node,
    specs: Vec<FieldSpec>,
}

impl Replicas {
    pub const KEYS: [&str; 2] = ["name", "count"];

    pub fn read(entry: Settings<'_>, specs: Vec<FieldSpec>) -> Result<Self> {
        Ok(Self {
            record: step_record("replicas", entry.map),
            name: entry.text("name")?,
            count: Node::number(Number::Int(entry.integer("count")?.into())),
            specs,
        })
    }

    /// Returns whether the resource is one that the entry names.
    fn scale(&self, spec: &FieldSpec, id: ResourceId, work: &mut Workspace<'_>) -> Result<bool> {
        if !work
            .all_ids(id)
            .any(|own| own.name == self.name && spec.is_for(own.gvk))
        {
            return Ok(false);
        }
        for field in spec.fields(id, Missing::Create, work)? {
            let old = scalar_at(work, id, &field)?;
            let count = scalars::written_over(old, self.count.value(), work.tracking(id).quotes);
            work.set(id, &field, &count)?;
        }
        Ok(true)
    }
}

impl Transformer for Replicas {
    fn apply(&self, ids: &mut Vec<ResourceId>, work: &mut Workspace<'_>) -> Result<()> {
        work.step(self.record.clone(), |work| {
            let mut has_matched = false;
            let candidates = work.narrowed(ids, &self.name);
            for spec in &self.specs {
                for &id in &candidates {
                    has_matched |= self.scale(spec, id, work)?;
                }
            }
            if has_matched {
                return Ok(());
            }
            let near = target::near_misses("Deployment", &self.name, ids, work);
            Err(Error::new(format!(
                "nothing that has replicas is called `{}`; {near}",
                self.name
            )))
        })
    }
}
