//! What breaks when a step other than `rename` or `namespace` changes a resource's identity: the
//! references to its old name, and the seal of a SealedSecret.

use krm_kube::references::Presence;
use krm_kube::{Catalog, Identity, sealed_secrets};
use krm_yaml::Path;

use crate::diagnostic::{Diagnostic, Frame, Severity};
use crate::stream::{ReferenceTargets, ResourceId, Revision, Stream, TargetQuery, references_of};

/// What a resource was before a step changed its name.
struct Former<'a> {
    id: ResourceId,
    identity: Identity,
    step: &'a Frame,
}

/// A field that is known to be a reference gets `severity`. One that only has the shape of a
/// reference may name something else, and gets a warning.
pub fn references_left_behind(
    stream: &Stream,
    catalog: &Catalog,
    severity: Severity,
) -> Vec<Diagnostic> {
    let mut reports = Vec::new();
    let formers: Vec<_> = stream
        .manifests()
        .filter(|(_, resource)| !resource.has_at_most_moved())
        .filter_map(|(id, _)| former(stream, id))
        .collect();
    if formers.is_empty() {
        return reports;
    }
    let now = ReferenceTargets::new(stream, catalog);
    let identities = formers.iter().map(|former| (former.id, &former.identity));
    let before = ReferenceTargets::of_former(identities, catalog);
    let steps: foldhash::HashMap<_, _> = formers
        .iter()
        .map(|former| (former.id, former.step))
        .collect();
    for (_, resource) in stream.manifests() {
        for reference in references_of(resource, stream) {
            let wanted = TargetQuery::by(resource.identity(), &reference);
            if let (None, Some(id)) = (now.find(wanted), before.find(wanted)) {
                let message = format!(
                    "this still names `{}`, which `{}` has made {}; \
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

/// Reports each SealedSecret that such a step has given a name or namespace it was not sealed for.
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
                let was = before.at(&field);
                if was.exists()
                    && was != after.at(&field)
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

/// Before the first step that changed the name and left the references. Those have since moved with
/// the resource, so it keeps its namespace.
fn former(stream: &Stream, id: ResourceId) -> Option<Former<'_>> {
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
    Some(Former {
        id,
        identity,
        step: &step.frame,
    })
}
