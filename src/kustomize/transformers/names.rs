//! The transformer for `namePrefix`, `nameSuffix` and the equivalent built-in plugins. With
//! `namePrefix: prod-`, `web` becomes `prod-web`.
//!
//! It records each old name, so that `name_references` can update references at the end of the
//! build. As in kustomize, CRDs, Namespaces and APIServices are not renamed.

use super::transformer::{Transformer, scalar_at};
use crate::diagnostic::Result;
use crate::kustomize::field_specs::{FieldSpec, MissingField};
use crate::kustomize::workspace::Workspace;
use crate::stream::ResourceId;
use crate::stream::StepRecord;

#[derive(Clone, Copy)]
pub enum Affix {
    Prefix,
    Suffix,
}

/// Adds `text` to the start or end of every field that `specs` selects.
pub struct PrefixSuffixTransformer {
    pub record: StepRecord,
    pub affix: Affix,
    pub text: String,
    pub specs: Vec<FieldSpec>,
}

impl Transformer for PrefixSuffixTransformer {
    fn apply(&self, ids: &mut Vec<ResourceId>, workspace: &mut Workspace<'_>) -> Result<()> {
        if self.text.is_empty() {
            return Ok(());
        }
        workspace.step(self.record.clone(), |workspace| {
            ids.iter().try_for_each(|&id| self.rename(id, workspace))
        })
    }
}

impl PrefixSuffixTransformer {
    fn rename(&self, id: ResourceId, workspace: &mut Workspace<'_>) -> Result<()> {
        let gvk = workspace.original_id(id).gvk;
        if matches!(
            (gvk.kind, gvk.group),
            ("CustomResourceDefinition" | "Namespace", _)
                | ("APIService", "apiregistration.k8s.io")
        ) {
            return Ok(());
        }
        let specs: Vec<_> = self
            .specs
            .iter()
            .filter(|spec| spec.applies_to(gvk))
            .collect();
        for spec in specs {
            if &*spec.path == "metadata/name" {
                workspace.remember_id(id);
                let history = &mut workspace.tracking_mut(id).history;
                match self.affix {
                    Affix::Prefix => history.prefixes.push(self.text.clone()),
                    Affix::Suffix => history.suffixes.push(self.text.clone()),
                }
            }
            for field in spec.fields(id, MissingField::Create, workspace)? {
                let old = scalar_at(workspace, id, &field)?.raw_text();
                let new = match self.affix {
                    Affix::Prefix => [&self.text, old].concat(),
                    Affix::Suffix => [old, &self.text].concat(),
                };
                workspace.set_text(id, &field, &new)?;
            }
        }
        Ok(())
    }
}
