//! `validate: {references}`.

use std::collections::HashSet;

use krm_kube::references::{self, KeyOrPort, Reference};
use krm_yaml::{Segment, Value};

use super::runtime_resources::MadeLater;
use crate::config::Glob;
use crate::diagnostic::{Diagnostic, HintBudget, suggestion};
use crate::functions::step::Run;
use crate::stream::{ReferenceTargets, Resource, Stream, TargetQuery};

/// `allowed` matches the `Kind/name` of what may be missing.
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
    let made_later = MadeLater::in_stream(stream);
    let mut offences = Vec::new();
    for resource in resources {
        for reference in references::listed(resource.object()) {
            let wanted = TargetQuery::by(resource.identity(), &reference);
            let TargetQuery {
                kind,
                name,
                namespace,
                ..
            } = wanted;
            let is_elsewhere = reference
                .namespace
                .is_some_and(|namespace| !namespaces.contains(namespace));
            let is_excused = reference.is_optional()
                || is_elsewhere
                || is_in_every_cluster(&reference)
                || made_later.contains(kind, name, namespace)
                || is_own_claim(resource.root(), &reference)
                || allowed
                    .iter()
                    .any(|glob| glob.matches(&format!("{kind}/{name}")));
            if is_excused {
                continue;
            }
            let Some(target) = targets.find(wanted) else {
                let message = format!("{kind}/{name} is not among the resources; {advice}");
                offences.push(resource.warning(&reference.path, message));
                continue;
            };
            for KeyOrPort { path, value } in reference.details() {
                let missing = missing_detail(&stream[target], value, &mut run.sink.hints);
                offences.extend(missing.map(|message| resource.warning(&path, message)));
            }
        }
    }
    offences
}

/// Or is no resource at all.
fn is_in_every_cluster(reference: &Reference<'_>) -> bool {
    let name = reference.name.word;
    match reference.kind {
        "User" | "Group" | "ClusterRole" => true,
        "ServiceAccount" => name == "default" || reference.namespace == Some("kube-system"),
        "ConfigMap" => name == "kube-root-ca.crt",
        "Role" => name == "extension-apiserver-authentication-reader",
        _ => false,
    }
}

/// A StatefulSet makes its claims itself, and each takes the place of the volume of its name.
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

/// What to say if the target lacks a key or a port.
fn missing_detail(target: &Resource, wanted: Value<'_>, hints: &mut HintBudget) -> Option<String> {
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
