//! `namespace`. Other references to it follow at the end, with the names.

use krm_yaml::{Path, Value};

use super::transformer::{Transformer, scalar_at};
use crate::diagnostic::Result;
use crate::kustomize::field_specs::{FieldSpec, Missing};
use crate::kustomize::settings::Settings;
use crate::kustomize::workspace::Workspace;
use crate::stream::ResourceId;
use crate::stream::StepRecord;

/// Which subjects of a binding get the namespace.
#[derive(Clone, Copy)]
enum Subjects {
    /// Those called `default`, of whatever kind and in whatever namespace.
    DefaultOnly,
    AllServiceAccounts,
    None,
}

pub struct NamespaceTransformer {
    record: StepRecord,
    name: String,
    specs: Vec<FieldSpec>,
    is_unset_only: bool,
    subjects: Subjects,
}

impl NamespaceTransformer {
    pub fn new(record: StepRecord, name: String, specs: Vec<FieldSpec>) -> Self {
        Self {
            record,
            name,
            specs,
            is_unset_only: false,
            subjects: Subjects::DefaultOnly,
        }
    }

    pub fn of_plugin(record: StepRecord, config: Settings<'_>) -> Result<Self> {
        let subjects = match config.text("setRoleBindingSubjects")?.as_str() {
            "" | "defaultOnly" => Subjects::DefaultOnly,
            "allServiceAccounts" => Subjects::AllServiceAccounts,
            "none" => Subjects::None,
            _ => {
                let message = "this is `defaultOnly`, `allServiceAccounts` or `none`";
                return Err(config.error("setRoleBindingSubjects", message));
            }
        };
        Ok(Self {
            record,
            name: config
                .reading
                .text(config.get("metadata").get("namespace"))?,
            specs: FieldSpec::read_list(config, "fieldSpecs")?,
            is_unset_only: config.flag("unsetOnly")?,
            subjects,
        })
    }

    pub fn set_fields(&self, id: ResourceId, work: &mut Workspace<'_>) -> Result<()> {
        let identity = work.stream[id].identity();
        let is_binding = matches!(identity.kind(), "RoleBinding" | "ClusterRoleBinding");
        let is_core = identity.api_version() == "v1";
        let mut fields = Vec::new();
        if !work.id(id).is_cluster_scoped() {
            fields.push(Path::of(&["metadata", "namespace"]));
        }
        if is_binding {
            let subjects = work.root(id).get("subjects").items().enumerate();
            let chosen = subjects.filter(|&(_, subject)| self.takes_namespace(subject));
            fields.extend(
                chosen.map(|(index, _)| Path::of(&["subjects"]).join(index).join("namespace")),
            );
        }
        for spec in &self.specs {
            let is_left_out = match &*spec.path {
                "metadata/namespace" => true,
                "metadata/name" => !is_core,
                "subjects" | "subjects/namespace" => {
                    is_binding && spec.owner.kind.ends_with("RoleBinding")
                }
                _ => false,
            };
            if !is_left_out {
                fields.extend(spec.fields(id, Missing::Create, work)?);
            }
        }
        for field in fields {
            let is_set = scalar_at(work, id, &field)?
                .text()
                .is_some_and(|old| !old.is_empty());
            if !(is_set && self.is_unset_only) {
                work.set_text(id, &field, &self.name)?;
            }
        }
        Ok(())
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
    fn apply(&self, ids: &mut Vec<ResourceId>, work: &mut Workspace<'_>) -> Result<()> {
        if self.name.is_empty() {
            return Ok(());
        }
        work.step(self.record.clone(), |work| {
            for &id in ids.iter() {
                work.remember_id(id);
                self.set_fields(id, work)?;
            }
            Ok(work.check_unique(ids)?)
        })
    }
}
