//! The checks that what goes to one cluster belongs there together.

use std::collections::HashMap;

use krm_kube::{Scope, kinds};
use krm_yaml::Path;

use super::artifact::ResolvedArtifact;
use crate::diagnostic::{Diagnostic, Result, Severity};
use crate::stream::{Resource, Stream};

/// Names the cluster that an artifact is applied to. Artifacts with the same `apply.exec`, or with
/// none, go to the same one. Different commands may well pass different contexts.
fn cluster_of(artifact: &ResolvedArtifact) -> Option<(&str, &[String])> {
    let command = artifact.spec.apply.as_ref()?.exec.as_ref()?;
    Some((command.program(), command.arguments()))
}

/// Fails if artifacts of several entries of `spec.each` would be applied to one cluster.
pub fn check_one_environment(artifacts: &[ResolvedArtifact]) -> Result<()> {
    let mut first_by_cluster = HashMap::new();
    for artifact in artifacts.iter().filter(|artifact| artifact.is_final) {
        let first = *first_by_cluster
            .entry(cluster_of(artifact))
            .or_insert(artifact);
        if first.environment != artifact.environment {
            return Err(artifact.spec.name.error(format!(
                "--apply would send several environments of `each` to one cluster, such as the \
                artifacts {} and {}; give the artifacts `labels`, and choose with -l those that \
                belong there",
                first.name(),
                artifact.name()
            )));
        }
    }
    Ok(())
}

/// Where the resources of final artifacts are sent.
#[derive(Clone, Copy, PartialEq)]
pub enum Recipient {
    /// One stream, whatever the artifacts' `apply` says.
    Stdout,
    Clusters,
}

fn is_same(first: &Resource, second: &Resource) -> bool {
    let without_namespace = |resource: &Resource| {
        let mut copy = resource.clone();
        copy.remove(&Path::of(&["metadata", "namespace"]));
        copy
    };
    without_namespace(first).has_same_content(&without_namespace(second))
}

/// Reports each resource that is there in two versions, as the later would overwrite the earlier.
/// For stdout that is a warning, since what is printed may never go to a cluster.
pub fn second_versions(
    artifacts: &[(&ResolvedArtifact, &Stream)],
    recipient: Recipient,
) -> Vec<Diagnostic> {
    let severity = match recipient {
        Recipient::Stdout => Severity::Warning,
        Recipient::Clusters => Severity::Error,
    };
    let mut first_versions = HashMap::new();
    let mut reports = Vec::new();
    for &(artifact, stream) in artifacts {
        let cluster = cluster_of(artifact).filter(|_| recipient == Recipient::Clusters);
        for (_, resource) in stream.manifests() {
            let mut key = resource.identity().key();
            // Charts often give a namespace to a cluster-scoped resource, and the server ignores it.
            if kinds::scope(resource.identity()) == Some(Scope::Cluster) {
                key.namespace = "";
            }
            let (owner, first) = *first_versions
                .entry((cluster, key))
                .or_insert((artifact.name(), resource));
            // Within one artifact, `--stdout` prints what its file would hold.
            let is_excused = recipient == Recipient::Stdout && owner == artifact.name();
            if key.name.is_empty()
                || is_excused
                || std::ptr::eq(first, resource)
                || is_same(first, resource)
            {
                continue;
            }
            let message = if owner == artifact.name() {
                format!(
                    "the artifact {owner} has it twice, with different values; drop one of them"
                )
            } else {
                format!(
                    "the artifacts {owner} and {} both have it, with different values; \
                    choose one with -l",
                    artifact.name()
                )
            };
            reports.push(resource.diagnostic(severity, &[], message));
        }
    }
    reports
}
