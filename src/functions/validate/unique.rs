//! Finds resources with the same identity: group, kind, namespace and name.
//!
//! When two such resources are applied, the later overwrites the earlier. The step
//! `validate: {unique: true}` rejects every duplicate. The `validate` command is more lenient: it
//! only warns, and only if the two differ.

use foldhash::HashMap;
use krm_kube::{Catalog, Scope};

use crate::diagnostic::{Diagnostic, Severity, Sink, counted};
use crate::stream::Resource;

/// Returns a diagnostic for each resource that has the identity of an earlier one.
pub fn duplicates<'a>(resources: impl Iterator<Item = &'a Resource>) -> Vec<Diagnostic> {
    let mut first_by_identity = HashMap::default();
    let mut problems = Vec::new();
    for resource in resources.filter(|resource| has_name(resource)) {
        let first = *first_by_identity
            .entry(resource.identity().key())
            .or_insert(resource);
        if !std::ptr::eq(first, resource) {
            let message = format!(
                "is a duplicate of {}; drop or rename one of them",
                describe_other(first)
            );
            problems.push(resource.warning(&[], message));
        }
    }
    problems
}

/// Warns about each resource that has the identity of an earlier one in the same file, but
/// different content. Separate files are often meant for separate clusters, so all conflicts
/// between files share a single note.
pub fn report_overwritten<'a>(
    resources: impl Iterator<Item = &'a Resource>,
    catalog: &Catalog,
    sink: &mut Sink,
) {
    let mut latest_by_identity = HashMap::default();
    let mut across_files = Vec::new();
    for resource in resources.filter(|resource| has_name(resource)) {
        let mut key = resource.identity().key();
        // The API server ignores the namespace of a cluster-scoped resource.
        if !key.namespace.is_empty() && catalog.scope(resource.identity()) == Scope::Cluster {
            key.namespace = "";
        }
        let earlier = latest_by_identity.insert(key, resource);
        let Some(earlier) = earlier.filter(|earlier| !earlier.has_same_content(resource)) else {
            continue;
        };
        if earlier.origin.input == resource.origin.input {
            let message = format!(
                "overwrites {} when it is applied; drop or rename one of them",
                describe_other(earlier)
            );
            sink.report(resource.warning(&[], message));
        } else {
            across_files.push((earlier, resource));
        }
    }
    if let Some(((earlier, resource), others)) = across_files.split_first() {
        let mut message = format!(
            "overwrites {} if both files go to one cluster",
            describe_other(earlier)
        );
        if !others.is_empty() {
            message += &format!("; the same for {}", counted(others.len(), "more resource"));
        }
        sink.report(resource.diagnostic(Severity::Info, &[], message));
    }
}

/// A resource with only a `generateName` gets a new name each time, so it is never a duplicate.
fn has_name(resource: &Resource) -> bool {
    !resource.identity().name().is_empty()
}

/// Refers to the other resource in a message, by its file and line if those are known.
fn describe_other(other: &Resource) -> String {
    match other.root().position() {
        Some(position) => format!("the one at {position}"),
        None => "an earlier one".to_owned(),
    }
}
