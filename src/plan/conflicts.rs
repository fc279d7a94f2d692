//! Checks that the artifacts which `render --apply` or `--stdout` sends together do not conflict.
//!
//! A plan often builds the same components for several environments, such as dev and prod. On disk
//! they are in separate folders, but in one cluster they would overwrite each other. `render.rs`
//! runs these checks before anything is written.

use std::collections::HashMap;

use krm_kube::{Scope, kinds};
use krm_yaml::Path;

use super::artifact::ResolvedArtifact;
use crate::diagnostic::{Diagnostic, Result, Severity};
use crate::stream::{Resource, Stream};

/// Returns a key for the cluster that an artifact is applied to: its `apply.exec` command, or
/// `None` for the default kubectl. Different commands are assumed to reach different clusters, as
/// they may pass different contexts.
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

/// Where the resources of the artifacts are sent.
#[derive(Clone, Copy, PartialEq)]
pub enum Recipient {
    /// `--stdout`: a single stream, whatever the artifacts' `apply` says.
    Stdout,
    /// `--apply`: the cluster of each artifact.
    Clusters,
}

/// Whether two resources with the same identity have the same content. The namespace is ignored,
/// because it can only differ for cluster-scoped resources, where it has no effect.
fn is_same_ignoring_namespace(first: &Resource, second: &Resource) -> bool {
    let without_namespace = |resource: &Resource| {
        let mut copy = resource.clone();
        copy.remove(&Path::of(&["metadata", "namespace"]));
        copy
    };
    without_namespace(first).has_same_content(&without_namespace(second))
}

/// Returns a diagnostic for each resource that is sent twice with different content, as the later
/// version would overwrite the earlier. It is an error for `--apply`, but only a warning for
/// `--stdout`, whose output may never go to a cluster.
pub fn conflicting_copies(
    artifacts: &[(&ResolvedArtifact, &Stream)],
    recipient: Recipient,
) -> Vec<Diagnostic> {
    let severity = match recipient {
        Recipient::Stdout => Severity::Warning,
        Recipient::Clusters => Severity::Error,
    };
    let mut first_versions = HashMap::new();
    let mut diagnostics = Vec::new();
    for &(artifact, stream) in artifacts {
        let cluster = cluster_of(artifact).filter(|_| recipient == Recipient::Clusters);
        for (_, resource) in stream.manifests() {
            let mut key = resource.identity().key();
            // Charts often give a cluster-scoped resource a namespace, which the API server
            // ignores.
            if kinds::scope(resource.identity()) == Some(Scope::Cluster) {
                key.namespace = "";
            }
            let (owner, first) = *first_versions
                .entry((cluster, key))
                .or_insert((artifact.name(), resource));
            // `--stdout` allows duplicates within one artifact, just as writing it to a file does.
            let is_allowed = recipient == Recipient::Stdout && owner == artifact.name();
            if key.name.is_empty()
                || is_allowed
                || std::ptr::eq(first, resource)
                || is_same_ignoring_namespace(first, resource)
            {
                continue;
            }
            let message = if owner == artifact.name() {
                format!("the artifact {owner} contains it twice, with different values; drop one")
            } else {
                format!(
                    "the artifacts {owner} and {} both contain it, with different values; \
                    choose one with -l",
                    artifact.name()
                )
            };
            diagnostics.push(resource.diagnostic(severity, &[], message));
        }
    }
    diagnostics
}
