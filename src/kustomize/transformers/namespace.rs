//! The transformer for a kustomization's `namespace` and the `NamespaceTransformer` plugin.
//!
//! It sets `metadata.namespace` on namespaced resources, the namespace of some subjects of
//! RoleBindings and ClusterRoleBindings, and the fields in its fieldSpecs, such as a Namespace's
//! own name. `name_references` updates other references at the end of the build.

use std::cell::LazyCell;

use krm_kube::{Catalog, KubeVersion, Scope};
use krm_yaml::{Path, Value};

use super::transformer::{Transformer, scalar_at};
use crate::diagnostic::{Diagnostic, Result};
use crate::kustomize::field_specs::{FieldSpec, MissingField};
use crate::kustomize::settings::Settings;
use crate::kustomize::workspace::Workspace;
use crate::stream::ResourceId;
use crate::stream::StepRecord;

/// The plugin's `setRoleBindingSubjects`: which subjects of a role binding get the namespace.
#[derive(Clone, Copy)]
enum Subjects {
    /// Subjects named `default`, whatever their kind and current namespace.
    DefaultOnly,
    AllServiceAccounts,
    None,
}

pub struct NamespaceTransformer {
    record: StepRecord,
    /// The namespace to set. If it is empty, the transformer does nothing.
    name: String,
    specs: Vec<FieldSpec>,
    /// The plugin's `unsetOnly`: leave fields that already have a value.
    is_unset_only: bool,
    subjects: Subjects,
}

impl NamespaceTransformer {
    /// The transformer for a kustomization's `namespace` field.
    pub fn new(record: StepRecord, name: String, specs: Vec<FieldSpec>) -> Self {
        Self {
            record,
            name,
            specs,
            is_unset_only: false,
            subjects: Subjects::DefaultOnly,
        }
    }

    /// Reads a plugin config, whose own `metadata.namespace` is the namespace to set.
    pub fn of_plugin(record: StepRecord, config: Settings<'_>) -> Result<Self> {
        let subjects = match config.text("setRoleBindingSubjects")?.as_str() {
            "" | "defaultOnly" => Subjects::DefaultOnly,
            "allServiceAccounts" => Subjects::AllServiceAccounts,
            "none" => Subjects::None,
            _ => {
                let message = "expected `defaultOnly`, `allServiceAccounts` or `none`";
                return Err(config.error("setRoleBindingSubjects", message));
            }
        };
        Ok(Self {
            record,
            name: config
                .strictness
                .text(config.get("metadata").get("namespace"))?,
            specs: FieldSpec::read_list(config, "fieldSpecs")?,
            is_unset_only: config.flag("unsetOnly")?,
            subjects,
        })
    }

    /// Sets the namespace in one resource, without recording its previous id.
    pub fn set_fields(&self, id: ResourceId, workspace: &mut Workspace<'_>) -> Result<()> {
        let identity = workspace.stream[id].identity();
        let is_binding = matches!(identity.kind(), "RoleBinding" | "ClusterRoleBinding");
        let is_core = identity.api_version() == "v1";
        let mut fields = Vec::new();
        if !workspace.id(id).is_cluster_scoped() {
            fields.push(Path::of(&["metadata", "namespace"]));
        }
        if is_binding {
            let subjects = workspace.root(id).get("subjects").items().enumerate();
            let chosen = subjects.filter(|&(_, subject)| self.takes_namespace(subject));
            fields.extend(
                chosen.map(|(index, _)| Path::of(&["subjects"]).join(index).join("namespace")),
            );
        }
        for spec in &self.specs {
            // `metadata.namespace` and subjects are handled above. `metadata/name` is meant for
            // Namespace objects, so it applies only to `apiVersion: v1`.
            let is_skipped = match &*spec.path {
                "metadata/namespace" => true,
                "metadata/name" => !is_core,
                "subjects" | "subjects/namespace" => {
                    is_binding && spec.owner.kind.ends_with("RoleBinding")
                }
                _ => false,
            };
            if !is_skipped {
                fields.extend(spec.fields(id, MissingField::Create, workspace)?);
            }
        }
        for field in fields {
            let is_set = scalar_at(workspace, id, &field)?
                .text()
                .is_some_and(|old| !old.is_empty());
            if !(is_set && self.is_unset_only) {
                workspace.set_text(id, &field, &self.name)?;
            }
        }
        Ok(())
    }

    /// A warning if a chart has left one of its resources without a namespace, as the user then
    /// expects this transformer to give it one.
    fn chart_warning(
        &self,
        of_charts: &[ResourceId],
        workspace: &Workspace<'_>,
    ) -> Option<Diagnostic> {
        let catalog = LazyCell::new(|| Catalog::new([], KubeVersion::NEWEST));
        let mut identities = of_charts.iter().map(|&id| workspace.stream[id].identity());
        let first = identities.find(|identity| {
            identity.namespace().is_empty()
                && catalog.known_scope(identity) == Some(Scope::Namespaced)
        })?;
        let message = format!(
            "{first} stays without a namespace: the chart sets none, and, as in kustomize \
            5.8, `namespace` does not change a chart's resources; add it with a patch"
        );
        Some(Diagnostic::warning(message).at(self.record.frame.position.clone()))
    }

    fn takes_namespace(&self, subject: Value<'_>) -> bool {
        match self.subjects {
            Subjects::DefaultOnly => subject.get("name").raw_text() == "default",
            Subjects::AllServiceAccounts => subject.get("kind").raw_text() == "ServiceAccount",
            Subjects::None => false,
        }
    }
}

impl Transformer for NamespaceTransformer {
    fn apply(&self, ids: &mut Vec<ResourceId>, workspace: &mut Workspace<'_>) -> Result<()> {
        if self.name.is_empty() {
            return Ok(());
        }
        workspace.step(self.record.clone(), |workspace| {
            let (of_charts, others): (Vec<_>, Vec<_>) = ids
                .iter()
                .partition(|&&id| workspace.tracking(id).is_from_helm);
            let warning = self.chart_warning(&of_charts, workspace);
            workspace.warnings.add(warning);
            for id in others {
                workspace.remember_id(id);
                self.set_fields(id, workspace)?;
            }
            Ok(workspace.check_unique(ids)?)
        })
    }
}
