//! The step that the `validate` command runs.

use krm_kube::ObjectRole;

use super::{references, schema, unique};
use crate::diagnostic::{Diagnostic, Error, Result, Severity};
use crate::functions::step::{Run, StreamStep};
use crate::stream::{Resource, ResourceId, Stream};

/// Unlike `validate: {schema: true}`, it also sees the documents that fall short of being
/// resources, which a config's steps never get.
pub struct ValidateInput {
    pub checks_references: bool,
}

impl StreamStep for ValidateInput {
    fn apply(&self, stream: &mut Stream, selected: &[ResourceId], run: &mut Run<'_>) -> Result<()> {
        let has_type = |resource: &Resource| {
            !resource.identity().kind().is_empty() && !resource.identity().api_version().is_empty()
        };
        let to_judge = stream.resources().filter(|resource| {
            resource.is_manifest() || (is_meant_as_resource(resource) && has_type(resource))
        });
        let mut offences = schema::errors(to_judge, stream, run.catalog, run.sink);
        let manifests = stream.manifests().map(|(_, resource)| resource);
        unique::report_overwritten(manifests, run.catalog, run.sink);
        for untyped in stream
            .resources()
            .filter(|resource| is_meant_as_resource(resource) && !has_type(resource))
        {
            offences.push(untyped.warning(&[], "a resource needs both `apiVersion` and `kind`"));
        }
        if self.checks_references {
            let resources = selected.iter().map(|&id| &stream[id]);
            offences.extend(references::dangling(
                resources,
                &[],
                "add it, or correct the name",
                stream,
                run,
            ));
        }
        if selected.is_empty() && offences.is_empty() {
            run.sink
                .report(Diagnostic::warning("the input holds no resources"));
        }
        Error::if_any(
            offences
                .into_iter()
                .map(|offence| Diagnostic {
                    severity: Severity::Error,
                    ..offence
                })
                .collect(),
        )
    }
}

/// A folder may also hold a chart's values, or a `Chart.yaml` with only an `apiVersion`.
fn is_meant_as_resource(document: &Resource) -> bool {
    let keys = ["apiVersion", "kind", "metadata"].into_iter();
    document.role == ObjectRole::PassThrough
        && !document.is_empty_list()
        && keys.filter(|key| document.root().get(key).exists()).count() >= 2
}
