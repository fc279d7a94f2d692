//! The transformer that adds labels or annotations, for `labels`, `commonLabels`,
//! `commonAnnotations` and the `LabelTransformer` and `AnnotationsTransformer` plugins.
//!
//! These differ only in their fieldSpecs, which name the maps to add to: `metadata/labels`, for
//! example, or a Service's `spec/selector`.

use krm_yaml::Path;

use super::transformer::Transformer;
use crate::diagnostic::Result;
use crate::kustomize::field_specs::{FieldSpec, MissingField};
use crate::kustomize::workspace::Workspace;
use crate::stream::ResourceId;
use crate::stream::StepRecord;

/// Sets each key and value of `pairs` in every map that `specs` selects.
pub struct MetadataTransformer {
    pub record: StepRecord,
    pub pairs: Vec<(String, String)>,
    pub specs: Vec<FieldSpec>,
}

impl Transformer for MetadataTransformer {
    fn apply(&self, ids: &mut Vec<ResourceId>, workspace: &mut Workspace<'_>) -> Result<()> {
        if self.pairs.is_empty() {
            return Ok(());
        }
        workspace.step(self.record.clone(), |workspace| {
            for &id in ids.iter() {
                self.apply_to(id, workspace)?;
            }
            Ok(())
        })
    }
}

impl MetadataTransformer {
    fn apply_to(&self, id: ResourceId, workspace: &mut Workspace<'_>) -> Result<()> {
        // For each pair, the fields that it creates. kustomize gives these one shared node, so a
        // later edit to one changes them all (see `shared_values`).
        let mut added = vec![Vec::new(); self.pairs.len()];
        for spec in &self.specs {
            for map in self.maps(spec, id, workspace)? {
                for ((key, value), added) in self.pairs.iter().zip(&mut added) {
                    let field = map.join(key.clone());
                    let is_new = !workspace.root(id).at(&field).exists();
                    workspace.set_text(id, &field, value)?;
                    if is_new {
                        added.push(field);
                    }
                }
            }
        }
        for fields in added {
            workspace.tracking_mut(id).shared.add(fields);
        }
        // With origin annotations on, kustomize rebuilds the annotations after each transformer.
        if workspace.build_metadata.tracks_origins() {
            workspace.make_annotations_strings(id)?;
        }
        Ok(())
    }

    /// The paths of the maps that `spec` selects, whether they exist or may be created.
    ///
    /// If a field is null and `spec` may not create it, the pairs are remembered as hidden entries.
    /// They are written once a later fieldSpec does create the map, as in kustomize.
    fn maps(
        &self,
        spec: &FieldSpec,
        id: ResourceId,
        workspace: &mut Workspace<'_>,
    ) -> Result<Vec<Path>> {
        // In kustomize the map already exists, because it holds internal annotations.
        let exists_in_kustomize = &*spec.path == "metadata/annotations"
            && workspace.tracking(id).has_internal_annotations();
        let spec = if exists_in_kustomize {
            &FieldSpec {
                create: true,
                ..spec.clone()
            }
        } else {
            spec
        };
        let mut maps = Vec::new();
        for map in spec.fields(id, MissingField::Create, workspace)? {
            let old = workspace.root(id).at(&map);
            let is_null = old.exists() && old.is_unset();
            let hidden = &mut workspace.tracking_mut(id).hidden_entries;
            if is_null && !spec.create {
                hidden.extend(
                    self.pairs
                        .iter()
                        .map(|(key, value)| (map.join(key.clone()), value.clone())),
                );
                continue;
            }
            let revealed: Vec<_> = hidden
                .extract_if(.., |(path, _)| path.starts_with(&map))
                .collect();
            for (path, value) in revealed.into_iter().filter(|_| is_null) {
                workspace.set_text(id, &path, &value)?;
            }
            maps.push(map);
        }
        Ok(maps)
    }
}
