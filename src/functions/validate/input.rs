//! The step that the `kubectl overlay validate` command runs on its input.
//!
//! It validates resources against their schemas, applies Pod Security and admission policies, warns
//! about resources that overwrite each other, and optionally checks references. Users cannot name
//! this step in a config; they use the `validate` step in `step.rs`.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use krm_kube::ObjectRole;
use krm_kube::admission::PodSecurityLevel;
use krm_yaml::parallel::lock;

use super::admission::{AdmissionCheck, PolicySet, report_warnings};
use super::{references, schema, unique};
use crate::diagnostic::{Diagnostic, Error, Result, Severity};
use crate::functions::step::{Run, StreamStep};
use crate::stream::{Resource, ResourceId, Stream};

/// Validates all input. Unlike `validate: {schema: true}`, it also checks documents that look like
/// resources but lack `apiVersion`, `kind` or `metadata`, which a config's steps never receive.
pub struct ValidateInput {
    /// Whether to also report references to resources that are not in the input.
    pub checks_references: bool,
    /// From `--pod-security`.
    pub pod_security: Option<PodSecurityLevel>,
    /// From `--policies`.
    pub policies: Arc<PolicySet>,
    /// Gets the kinds of which only the metadata could be validated.
    pub kinds_without_schema: Arc<Mutex<BTreeSet<String>>>,
}

impl StreamStep for ValidateInput {
    fn apply(&self, stream: &mut Stream, selected: &[ResourceId], run: &mut Run<'_>) -> Result<()> {
        let has_type = |resource: &Resource| {
            !resource.identity().kind().is_empty() && !resource.identity().api_version().is_empty()
        };
        let to_validate = stream.resources().filter(|resource| {
            resource.is_manifest() || (is_meant_as_resource(resource) && has_type(resource))
        });
        let mut kinds = BTreeSet::new();
        let mut problems = schema::errors(to_validate, stream, run.catalog, &mut kinds, run.sink);
        lock(&self.kinds_without_schema).extend(kinds);
        let manifests = Vec::from_iter(stream.manifests().map(|(_, resource)| resource));
        let admission = AdmissionCheck {
            stream,
            files: &self.policies,
            catalog: run.catalog,
        };
        let mut refusals = admission.pod_security(&manifests, self.pod_security);
        refusals.extend(admission.policies(&manifests, &problems, run.sink));
        problems.extend(report_warnings(refusals, run.sink));
        unique::report_overwritten(manifests.into_iter(), run.catalog, run.sink);
        for untyped in stream
            .resources()
            .filter(|resource| is_meant_as_resource(resource) && !has_type(resource))
        {
            if !untyped.marks().may_be_patch {
                problems
                    .push(untyped.warning(&[], "a resource needs both `apiVersion` and `kind`"));
            }
        }
        if self.checks_references {
            let resources = selected.iter().map(|&id| &stream[id]);
            problems.extend(references::dangling(
                resources,
                &[],
                "add it, or correct the name",
                stream,
                run,
            ));
        }
        if selected.is_empty() && problems.is_empty() && !run.sink.has_errors() {
            run.sink
                .report(Diagnostic::warning("the input holds no resources"));
        }
        Error::if_any(
            problems
                .into_iter()
                .map(|problem| Diagnostic {
                    severity: Severity::Error,
                    ..problem
                })
                .collect(),
        )
    }
}

/// Whether a document is an incomplete resource: it has at least two of `apiVersion`, `kind` and
/// `metadata`. One is not enough, as a folder may also hold a chart's values, or a `Chart.yaml`
/// with only an `apiVersion`.
fn is_meant_as_resource(document: &Resource) -> bool {
    let keys = ["apiVersion", "kind", "metadata"].into_iter();
    document.role == ObjectRole::PassThrough
        && !document.is_empty_list()
        && keys.filter(|key| document.root().get(key).exists()).count() >= 2
}
