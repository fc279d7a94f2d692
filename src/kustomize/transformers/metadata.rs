//! Labels and annotations.

use krm_yaml::Path;

use super::transformer::Transformer;
use crate::diagnostic::Result;
use crate::kustomize::field_specs::{FieldSpec, Missing};
use crate::kustomize::workspace::Workspace;
use crate::stream::ResourceId;
use crate::stream::StepRecord;

pub struct Metadata {
    pub record: StepRecord,
    pub pairs: Vec<(String, String)>,
    pub specs: Vec<FieldSpec>,
}

impl Transformer for Metadata {
    fn apply(&self, ids: &mut Vec<ResourceId>, work: &mut Workspace<'_>) -> Result<()> {
        if self.pairs.is_empty() {
            return Ok(());
        }
        work.step(self.record.clone(), |work| {
            for &id in ids.iter() {
                self.apply_to(id, work)?;
            }
            Ok(())
        })
    }
}

impl Metadata {
    fn apply_to(&self, id: ResourceId, work: &mut Workspace<'_>) -> Result<()> {
        // For each pair, the fields that it has been added as.
        let mut added = vec![Vec::new(); self.pairs.len()];
        for spec in &self.specs {
            for map in self.maps(spec, id, work)? {
                for ((key, value), added) in self.pairs.iter().zip(&mut added) {
                    let field = map.join(key.clone());
                    let is_new = !work.root(id).at(&field).exists();
                    work.set_text(id, &field, value)?;
                    if is_new {
                        added.push(field);
                    }
                }
            }
        }
        for fields in added {
            work.tracking_mut(id).shared.add(fields);
        }
        // With origins, kustomize writes the annotations anew after each transformer.
        if work.wants_origins {
            work.make_annotations_strings(id)?;
        }
        Ok(())
    }

    /// The maps of a spec that are there or may be made.
    fn maps(
        &self,
        spec: &FieldSpec,
        id: ResourceId,
        work: &mut Workspace<'_>,
    ) -> Result<Vec<Path>> {
        // kustomize's own annotations have made that map already.
        let is_made = &*spec.path == "metadata/annotations" && work.tracking(id).has_annotations();
        let spec = if is_made {
            &FieldSpec {
                create: true,
                ..spec.clone()
            }
        } else {
            spec
        };
        let mut maps = Vec::new();
        for map in spec.fields(id, Missing::Create, work)? {
            let old = work.root(id).at(&map);
            let is_null = old.exists() && old.is_unset();
            let hidden = &mut work.tracking_mut(id).hidden_entries;
            if is_null && !spec.create {
                hidden.extend(
                    self.pairs
                        .iter()
                        .map(|(key, value)| (map.join(key.clone()), value.clone())),
                );
                continue;
            }
            let shown: Vec<_> = hidden
                .extract_if(.., |(path, _)| path.starts_with(&map))
                .collect();
            for (path, value) in shown.into_iter().filter(|_| is_null) {
                work.set_text(id, &path, &value)?;
            }
            maps.push(map);
        }
        Ok(maps)
    }
}
