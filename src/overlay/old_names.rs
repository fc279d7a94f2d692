//! Reports what breaks when a step other than `rename` or `namespace` changes a resource's name or
//! namespace.
//!
//! Those two steps update references, but a `patch` or `set` does not. If one renames a ConfigMap,
//! a Deployment that mounts it still has the old name. A SealedSecret that is renamed or moved may
//! also no longer decrypt. `Program::check_result` runs both checks after the last step.

use krm_kube::references::Presence;
use krm_kube::{Catalog, Identity, sealed_secrets};
use krm_yaml::Path;

use crate::diagnostic::{Diagnostic, Frame, Severity};
use crate::stream::{ReferenceTargets, ResourceId, Revision, Stream, TargetQuery, references_of};

/// The identity that a resource had before a step renamed it without updating references.
struct FormerIdentity<'a> {
    id: ResourceId,
    identity: Identity,
    /// The step that renamed it.
    step: &'a Frame,
}

/// Reports each reference that matches no resource now, but matches the old name of a renamed one.
/// A field that is known to be a reference gets `severity`. A field that only looks like a
/// reference may mean something else, and gets a warning.
pub fn references_left_behind(
    stream: &Stream,
    catalog: &Catalog,
    severity: Severity,
) -> Vec<Diagnostic> {
    let mut reports = Vec::new();
    let renamed: Vec<_> = stream
        .may_have_stale_references()
        .into_iter()
        .filter(|&id| stream[id].is_manifest())
        .filter_map(|id| former_identity(stream, id))
        .collect();
    if renamed.is_empty() {
        return reports;
    }
    let now = ReferenceTargets::new(stream, catalog);
    let identities = renamed.iter().map(|former| (former.id, &former.identity));
    let before = ReferenceTargets::of_former(identities, catalog);
    let steps: foldhash::HashMap<_, _> = renamed
        .iter()
        .map(|former| (former.id, former.step))
        .collect();
    for (_, resource) in stream.manifests() {
        for reference in references_of(resource, stream) {
            let wanted = TargetQuery::by(resource.identity(), &reference);
            if let (None, Some(id)) = (now.find(wanted), before.find(wanted)) {
                let message = format!(
                    "this still names `{}`, which `{}` has renamed to {}; \
                    change the name with `rename`, which also changes the references to it",
                    wanted.name,
                    steps[&id].name,
                    stream[id].identity()
                );
                let severity = if reference.presence == Presence::Unknown {
                    Severity::Warning
                } else {
                    severity
                };
                reports.push(resource.diagnostic(severity, &reference.path, message));
            }
        }
    }
    reports
}

/// Reports each SealedSecret that a step gave a name or namespace that it was not sealed for. Steps
/// that update references are not checked, and nor is a secret whose encrypted data changed too.
pub fn broken_seals(stream: &Stream, severity: Severity) -> Vec<Diagnostic> {
    let mut reports = Vec::new();
    for (id, resource) in stream.manifests() {
        let sealed_fields: &[_] = if sealed_secrets::is_sealed_for_name(resource.object()) {
            &["name", "namespace"]
        } else if sealed_secrets::is_sealed_for_namespace(resource.object()) {
            &["namespace"]
        } else {
            continue;
        };
        let mut after = resource.root();
        for Revision { step, before } in stream.revisions(id) {
            let is_resealed = before.at(&sealed_secrets::encrypted_field())
                != resource.root().at(&sealed_secrets::encrypted_field());
            for &key in sealed_fields {
                let field = Path::of(&["metadata", key]);
                let old_value = before.at(&field);
                if old_value.exists()
                    && old_value != after.at(&field)
                    && !step.follows_references
                    && !is_resealed
                {
                    let message = format!(
                        "`{}` changes the {key} that it was sealed for, so it will not decrypt; \
                        seal it again, or leave it out with `except`",
                        step.frame.name
                    );
                    reports.push(resource.diagnostic(severity, &field, message));
                }
            }
            after = before;
        }
    }
    reports
}

/// The resource's identity before the first step that renamed it without updating references, if
/// there was one. It has the resource's current namespace, because the stale references will have
/// moved between namespaces along with the resource.
fn former_identity(stream: &Stream, id: ResourceId) -> Option<FormerIdentity<'_>> {
    let resource = &stream[id];
    let mut name_after = resource.identity().name();
    let mut first = None;
    for Revision { step, before } in stream.revisions(id) {
        let name = before.get("metadata").get("name").raw_text();
        if name != name_after && !step.follows_references {
            first = Some((step, before));
        }
        name_after = name;
    }
    let (step, before) = first?;
    let identity = resource
        .identity_of(before)
        .in_namespace(resource.identity().namespace());
    Some(FormerIdentity {
        id,
        identity,
        step: &step.frame,
    })
}
