//! kustomize's built-in `ValueAddTransformer` plugin, which writes one value into selected fields.
//! The value defaults to the name of the kustomization's folder.
//!
//! It can also insert the value into a file path: with `filePathPosition: 2`, the value `prod`
//! turns `config/app.yaml` into `config/prod/app.yaml`.

use std::path::Path;

use super::namespace::NamespaceTransformer;
use super::transformer::{Transformer, scalar_at};
use crate::diagnostic::Result;
use crate::fs::names;
use crate::kustomize::field_specs::{FieldSpec, MissingField};
use crate::kustomize::settings::Settings;
use crate::kustomize::target::TargetSelector;
use crate::kustomize::workspace::{Workspace, step_record};
use crate::stream::ResourceId;
use crate::stream::StepRecord;

/// One entry of the plugin's `targets`.
struct ValueAddTarget {
    selector: TargetSelector,
    spec: FieldSpec,
    /// `filePathPosition`: the path component, counted from 1, that the value becomes. 0 replaces
    /// the whole field.
    position: usize,
}

pub struct ValueAddTransformer {
    record: StepRecord,
    value: String,
    targets: Vec<ValueAddTarget>,
}

impl ValueAddTransformer {
    /// Reads the plugin config. `root` is the kustomization's folder, which gives the default
    /// value.
    pub fn read(config: Settings<'_>, root: &Path) -> Result<Self> {
        let mut targets = Vec::new();
        for entry in config.each("targets", &["selector", "fieldPath", "filePathPosition"])? {
            let position = usize::try_from(entry.integer("filePathPosition")?);
            targets.push(ValueAddTarget {
                selector: TargetSelector::read(entry.settings("selector", &TargetSelector::KEYS)?)?,
                spec: FieldSpec::for_all_kinds(&entry.text("fieldPath")?),
                position: position
                    .map_err(|_| entry.error("filePathPosition", "this cannot be negative"))?,
            });
        }
        let value = match config.text("value")? {
            value if value.is_empty() => root
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
            value => value,
        };
        Ok(Self {
            record: step_record("ValueAddTransformer", config.map),
            value,
            targets,
        })
    }

    /// The field's new text: `old` with the value inserted as the path component at `position`.
    fn with_value_inserted(&self, old: &str, position: usize) -> String {
        if position == 0 {
            return self.value.clone();
        }
        let mut parts: Vec<_> = old.split('/').filter(|part| !part.is_empty()).collect();
        parts.insert(parts.len().min(position - 1), &self.value);
        let root = if old.starts_with('/') { "/" } else { "" };
        names::clean(&format!("{root}{}", parts.join("/")))
    }
}

impl Transformer for ValueAddTransformer {
    fn apply(&self, ids: &mut Vec<ResourceId>, workspace: &mut Workspace<'_>) -> Result<()> {
        for ValueAddTarget {
            selector,
            spec,
            position,
        } in &self.targets
        {
            let selected = selector.select(ids, workspace);
            workspace.step(self.record.clone(), |workspace| {
                // This path follows the namespace transformer's rules, such as skipping
                // cluster-scoped resources.
                if &*spec.path == "metadata/namespace" {
                    let namespace = NamespaceTransformer::new(
                        self.record.clone(),
                        self.value.clone(),
                        Vec::new(),
                    );
                    return selected
                        .iter()
                        .try_for_each(|&id| namespace.set_fields(id, workspace));
                }
                for &id in &selected {
                    for field in spec.fields(id, MissingField::Create, workspace)? {
                        let new = self.with_value_inserted(
                            scalar_at(workspace, id, &field)?.raw_text(),
                            *position,
                        );
                        workspace.set_text(id, &field, &new)?;
                    }
                }
                Ok(())
            })?;
        }
        Ok(())
    }
}
