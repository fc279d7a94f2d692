//! The references that were left behind when a step other than `rename` changed a name.

use krm_kube::references::Presence;
use krm_kube::{Catalog, Identity};

use crate::diagnostic::{Diagnostic, Frame, Severity};
use crate::stream::{ResourceId, Revision, Stream, Targets, Wanted, references_of};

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
    let now = Targets::new(stream, catalog);
    let identities = formers.iter().map(|former| (former.id, &former.identity));
    let before = Targets::of_former(identities, catalog);
    let steps: foldhash::HashMap<_, _> = formers
        .iter()
        .map(|former| (former.id, former.step))
        .collect();
    for (_, resource) in stream.manifests() {
        for reference in references_of(resource, stream) {
            let wanted = Wanted::by(resource.identity(), &reference);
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
