//! The `references` check of the `validate` step and command.
//!
//! It reports references to resources that are not in the stream, such as a `configMapKeyRef` to a
//! missing ConfigMap, and references to a key or port that the target lacks. Optional references
//! are skipped, as are targets that usually come from elsewhere or are created at run time.

use std::cell::LazyCell;
use std::collections::HashSet;

use krm_kube::references::{self, KeyOrPort, Reference};
use krm_yaml::{Segment, Value};

use super::runtime_resources::RuntimeResources;
use crate::config::Glob;
use crate::diagnostic::{Diagnostic, HintBudget, suggestion};
use crate::functions::step::Run;
use crate::stream::{ReferenceTargets, Resource, Stream, TargetQuery};

/// Returns a diagnostic for each reference in `resources` whose target is not in `stream`, or lacks
/// the key or port that is asked for.
///
/// `allowed` holds globs for the `Kind/name` of targets that may be missing. `advice` ends the
/// message about a missing target.
pub fn dangling<'a>(
    resources: impl Iterator<Item = &'a Resource>,
    allowed: &[Glob],
    advice: &str,
    stream: &'a Stream,
    run: &mut Run<'_>,
) -> Vec<Diagnostic> {
    let targets = ReferenceTargets::new(stream, run.catalog);
    let mut doubts = Vec::new();
    for resource in resources {
        for reference in references::listed(resource.object()) {
            let wanted = TargetQuery::by(resource.identity(), &reference);
            let is_allowed =
                |glob: &Glob| glob.matches(&format!("{}/{}", wanted.kind, wanted.name));
            if reference.is_optional()
                || is_provided_by_cluster(&reference)
                || is_own_claim(resource.root(), &reference)
                || allowed.iter().any(is_allowed)
            {
                continue;
            }
            let target = targets.find(wanted).map(|id| &stream[id]);
            let has_details = |target| {
                let mut details = reference.details().into_iter();
                details.all(|detail| has_key_or_port(target, detail.value.raw_text()))
            };
            if !target.is_some_and(has_details) {
                doubts.push((resource, reference, target));
            }
        }
    }
    if doubts.is_empty() {
        return Vec::new();
    }

    // Only now is the rest of the stream read, which would make each of many small steps slow.
    let namespaces = LazyCell::new(|| {
        let manifests = stream.manifests().map(|(_, resource)| resource);
        HashSet::<_>::from_iter(manifests.map(|resource| resource.identity().namespace()))
    });
    let names = doubts.iter().map(|(_, reference, _)| reference.name.word);
    let runtime_resources = RuntimeResources::named(names, stream);
    let mut problems = Vec::new();
    for (resource, reference, target) in &doubts {
        let TargetQuery {
            kind,
            name,
            namespace,
            ..
        } = TargetQuery::by(resource.identity(), reference);
        // A namespace in which the stream has no resources is deployed separately.
        let is_in_other_namespace =
            || namespace != resource.identity().namespace() && !namespaces.contains(namespace);
        if runtime_resources.contains(kind, name, namespace) || is_in_other_namespace() {
            continue;
        }
        let Some(target) = target else {
            let message = format!("{kind}/{name} is not among the resources; {advice}");
            problems.push(resource.warning(&reference.path, message));
            continue;
        };
        for KeyOrPort { path, value } in reference.details() {
            if !has_key_or_port(target, value.raw_text()) {
                let message = about_missing(target, value.raw_text(), &mut run.sink.hints);
                problems.push(resource.warning(&path, message));
            }
        }
    }
    problems
}

/// Whether the target is assumed to exist in the cluster already, or is a User or Group, which are
/// not resources at all.
fn is_provided_by_cluster(reference: &Reference<'_>) -> bool {
    let name = reference.name.word;
    match reference.kind {
        "User" | "Group" | "ClusterRole" => true,
        "ServiceAccount" => name == "default" || reference.namespace == Some("kube-system"),
        "ConfigMap" => name == "kube-root-ca.crt",
        "Role" => name == "extension-apiserver-authentication-reader",
        _ => false,
    }
}

/// Whether the reference is a volume's claim that the StatefulSet `root` provides itself. That is
/// so if one of its `volumeClaimTemplates` has the name of the claim, or that of the volume, which
/// it then replaces.
fn is_own_claim(root: Value<'_>, reference: &Reference<'_>) -> bool {
    let volume = match &reference.path[..] {
        [volume @ .., source, Segment::Key(_)] if source.key() == Some("persistentVolumeClaim") => {
            root.at(volume)
        }
        _ => return false,
    };
    let mut templates = root.get("spec").get("volumeClaimTemplates").items();
    templates.any(|claim| {
        [reference.name.word, volume.get("name").raw_text()]
            .contains(&claim.get("metadata").get("name").raw_text())
    })
}

/// The maps that hold the keys of a ConfigMap or Secret.
fn data_maps(target: &Resource) -> [Value<'_>; 3] {
    ["data", "stringData", "binaryData"].map(|field| target.root().get(field))
}

/// The numbers and names of a Service's ports.
fn ports(service: &Resource) -> impl Iterator<Item = &str> {
    let items = service.root().get("spec").get("ports").items();
    items
        .flat_map(|port| [port.get("port").text(), port.get("name").text()])
        .flatten()
}

/// `wanted` is a port number or name for a Service, and otherwise a data key. An `ExternalName`
/// Service accepts any port.
fn has_key_or_port(target: &Resource, wanted: &str) -> bool {
    if target.identity().kind() != "Service" {
        return data_maps(target).iter().any(|map| map.get(wanted).exists());
    }
    target.root().get("spec").get("type").text() == Some("ExternalName")
        || ports(target).any(|port| port == wanted)
}

fn about_missing(target: &Resource, wanted: &str, hints: &mut HintBudget) -> String {
    let is_service = target.identity().kind() == "Service";
    let noun = if is_service { "port" } else { "key" };
    let message = format!("{} has no {noun} `{wanted}`", target.identity());
    hints.take().add_to(message, "; ", || {
        if is_service {
            return suggestion(wanted, ports(target));
        }
        let entries = data_maps(target).into_iter().flat_map(Value::entries);
        suggestion(wanted, entries.map(|(key, _)| key))
    })
}
