//! `ValueAddTransformer`, which puts a value, or its folder's name, into fields and file paths.

use std::path::Path;

use super::namespace::NamespaceTransformer;
use super::transformer::{Transformer, scalar_at};
use crate::diagnostic::Result;
use crate::fs::names;
use crate::kustomize::field_specs::{FieldSpec, Missing};
use crate::kustomize::settings::Settings;
use crate::kustomize::target::TargetSelector;
use crate::kustomize::workspace::{Workspace, step_record};
use crate::stream::ResourceId;
use crate::stream::StepRecord;

struct ValueAddTarget {
    target: TargetSelector,
    spec: FieldSpec,
    /// From 1, the place that the value gets in a file path. 0 replaces the whole value.
    position: usize,
}

pub struct ValueAdd {
    record: StepRecord,
    value: String,
    destinations: Vec<ValueAddTarget>,
}

impl ValueAdd {
    pub fn read(config: Settings<'_>, root: &Path) -> Result<Self> {
        let mut destinations = Vec::new();
        for entry in config.each("targets", &["selector", "fieldPath", "filePathPosition"])? {
            let position = usize::try_from(entry.integer("filePathPosition")?);
            destinations.push(ValueAddTarget {
                target: TargetSelector::read(entry.settings("selector", &TargetSelector::KEYS)?)?,
                spec: FieldSpec::everywhere(&entry.text("fieldPath")?),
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
            destinations,
        })
    }

    fn added(&self, old: &str, position: usize) -> String {
        if position == 0 {
            return self.value.clone();
        }
        let mut parts: Vec<_> = old.split('/').filter(|part| !part.is_empty()).collect();
        parts.insert(parts.len().min(position - 1), &self.value);
        let root = if old.starts_with('/') { "/" } else { "" };
        names::clean(&format!("{root}{}", parts.join("/")))
    }
}

impl Transformer for ValueAdd {
    fn apply(&self, ids: &mut Vec<ResourceId>, work: &mut Workspace<'_>) -> Result<()> {
        for ValueAddTarget {
            target,
            spec,
            position,
        } in &self.destinations
        {
            let selected = target.select(ids, work);
            work.step(self.record.clone(), |work| {
                if &*spec.path == "metadata/namespace" {
                    let namespace = NamespaceTransformer::new(
                        self.record.clone(),
                        self.value.clone(),
                        Vec::new(),
                    );
                    return selected
                        .iter()
                        .try_for_each(|&id| namespace.set_fields(id, work));
                }
                for &id in &selected {
                    for field in spec.fields(id, Missing::Create, work)? {
                        let new = self.added(scalar_at(work, id, &field)?.raw_text(), *position);
                        work.set_text(id, &field, &new)?;
                    }
                }
                Ok(())
            })?;
        }
        Ok(())
    }
}
