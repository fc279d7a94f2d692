//! The `references` check of the `validate` step and command.
//!
//! It reports references to resources that are not in the stream, such as a `configMapKeyRef` to a
//! missing ConfigMap, and references to a key or port that the target lacks. Optional references
//! are skipped, as are targets that usually come from elsewhere or are created at run time.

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
    let namespaces: HashSet<&str> = stream
        .manifests()
        .map(|(_, resource)| resource.identity().namespace())
        .collect();
    let runtime_resources = RuntimeResources::in_stream(stream);
    let mut problems = Vec::new();
    for resource in resources {
        for reference in references::listed(resource.object()) {
            let wanted = TargetQuery::by(resource.identity(), &reference);
            let TargetQuery {
                kind,
                name,
                namespace,
                ..
            } = wanted;
            // A namespace in which the stream has no resources is deployed separately.
            let is_in_other_namespace = reference
                .namespace
                .is_some_and(|namespace| !namespaces.contains(namespace));
            let may_be_missing = reference.is_optional()
                || is_in_other_namespace
                || is_provided_by_cluster(&reference)
                || runtime_resources.contains(kind, name, namespace)
                || is_own_claim(resource.root(), &reference)
                || allowed
                    .iter()
                    .any(|glob| glob.matches(&format!("{kind}/{name}")));
            if may_be_missing {
                continue;
            }
            let Some(target) = targets.find(wanted) else {
                let message = format!("{kind}/{name} is not among the resources; {advice}");
                problems.push(resource.warning(&reference.path, message));
                continue;
            };
            for KeyOrPort { path, value } in reference.details() {
                let missing = missing_key_or_port(&stream[target], value, &mut run.sink.hints);
                problems.extend(missing.map(|message| resource.warning(&path, message)));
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

/// Returns a message if `target` lacks `wanted`, which is a port number or name for a Service, and
/// otherwise a data key. An `ExternalName` Service accepts any port.
fn missing_key_or_port(
    target: &Resource,
    wanted: Value<'_>,
    hints: &mut HintBudget,
) -> Option<String> {
    let (root, wanted) = (target.root(), wanted.raw_text());
    let mut message = |noun: &str, known: &mut dyn Iterator<Item = &str>| {
        let message = format!("{} has no {noun} `{wanted}`", target.identity());
        hints
            .take()
            .add_to(message, "; ", || suggestion(wanted, known))
    };
    if target.identity().kind() == "Service" {
        let spec = root.get("spec");
        let ports = || {
            let items = spec.get("ports").items();
            items
                .flat_map(|port| [port.get("port").text(), port.get("name").text()])
                .flatten()
        };
        if spec.get("type").text() == Some("ExternalName") || ports().any(|port| port == wanted) {
            return None;
        }
        return Some(message("port", &mut ports()));
    }
    let maps = ["data", "stringData", "binaryData"].map(|field| root.get(field));
    if maps.iter().any(|map| map.get(wanted).exists()) {
        return None;
    }
    let mut keys = maps
        .iter()
        .flat_map(|map| map.entries())
        .map(|(key, _)| key);
    Some(message("key", &mut keys))
}
