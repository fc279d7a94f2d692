//! Resources with one identity: an offence for `validate: {unique}`, and a warning of the `validate`
//! command where one overwrites another.

use foldhash::HashMap;
use krm_kube::{Catalog, Scope};

use crate::diagnostic::{Diagnostic, Severity, Sink, counted};
use crate::stream::Resource;

pub fn duplicates<'a>(resources: impl Iterator<Item = &'a Resource>) -> Vec<Diagnostic> {
    let mut firsts = HashMap::default();
    let mut offences = Vec::new();
    for resource in resources.filter(|resource| has_name(resource)) {
        let first = *firsts.entry(resource.identity().key()).or_insert(resource);
        if !std::ptr::eq(first, resource) {
            let message = format!(
                "is a duplicate of {}; drop or rename one of them",
                place_of(first)
            );
            offences.push(resource.warning(&[], message));
        }
    }
    offences
}

/// Warns about each resource that has the identity of an earlier one in its file, and other content.
/// Separate files are often for separate clusters, so those together get one note.
pub fn report_overwritten<'a>(
    resources: impl Iterator<Item = &'a Resource>,
    catalog: &Catalog,
    sink: &mut Sink,
) {
    let mut latest = HashMap::default();
    let mut across_files = Vec::new();
    for resource in resources.filter(|resource| has_name(resource)) {
        let mut key = resource.identity().key();
        if !key.namespace.is_empty() && catalog.scope(resource.identity()) == Scope::Cluster {
            key.namespace = "";
        }
        let earlier = latest.insert(key, resource);
        let Some(earlier) = earlier.filter(|earlier| !earlier.has_same_content(resource)) else {
            continue;
        };
        if earlier.origin.input == resource.origin.input {
            let message = format!(
                "overwrites {} when it is applied; drop or rename one of them",
                place_of(earlier)
            );
            sink.report(resource.warning(&[], message));
        } else {
            across_files.push((earlier, resource));
        }
    }
    if let Some(((earlier, resource), others)) = across_files.split_first() {
        let mut message = format!(
            "overwrites {} if both files go to one cluster",
            place_of(earlier)
        );
        if !others.is_empty() {
            message += &format!("; the same for {}", counted(others.len(), "more resource"));
        }
        sink.report(resource.diagnostic(Severity::Info, &[], message));
    }
}

/// A resource with only a `generateName` is new each time.
fn has_name(resource: &Resource) -> bool {
    !resource.identity().name().is_empty()
}

fn place_of(other: &Resource) -> String {
    match other.root().position() {
        Some(position) => format!("the one at {position}"),
        None => "an earlier one".to_owned(),
    }
}
