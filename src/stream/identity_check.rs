//! Checks, after each step, the resources whose identity (group, kind, namespace and name) the step
//! changed.
//!
//! Such a resource must still have an `apiVersion`, a `kind` and a name, must not have been pinned
//! by an earlier `preserve` step, and must not collide with another resource. For example, it is an
//! error if `namespace` moves two ConfigMaps called `settings` into the same namespace.

use std::collections::HashSet;
use std::hash::BuildHasher;

use foldhash::HashSetExt;
use krm_kube::Identity;
use krm_yaml::parallel::Workers;

use super::id::ResourceId;
use super::store::Stream;
use crate::diagnostic::{Diagnostic, Error, Frame, Result, Severity};

/// Fails with an error for each problem that the running step's renames and moves have caused.
pub fn check_identities(stream: &Stream) -> Result<()> {
    let mut changed = stream.in_order(stream.identity_changes_of_step().to_vec());
    changed.retain(|&id| stream[id].is_manifest());

    // If a step has renamed most of the stream, one pass over it costs less than a search for each.
    let has_changed_most = changed.len() * 2 > stream.next_id().index();
    let may_collide = !has_changed_most || may_have_duplicates(stream);

    let mut errors = Vec::new();
    // Each group of duplicates is checked only once.
    let mut checked = HashSet::new();
    for id in changed {
        let resource = &stream[id];
        if let Some(lost) = lost_required_field(stream, id) {
            errors.push(resource.diagnostic(
                Severity::Error,
                &[],
                format!(
                    "a resource must keep {lost}; change the step, or remove the whole \
                    resource with `drop`"
                ),
            ));
        } else if let Some(error) = pinned_resource_error(stream, id) {
            errors.push(error);
        } else if may_collide && !resource.identity().name().is_empty() && !checked.contains(&id) {
            let duplicates = with_same_identity(stream, id);
            errors.extend(collision_errors(stream, &duplicates));
            checked.extend(duplicates);
        }
    }
    Error::if_any(errors)
}

/// Whether two manifests may share an identity. Only hashes are compared, so `true` can be a false
/// alarm, but `false` is certain.
fn may_have_duplicates(stream: &Stream) -> bool {
    let hasher = foldhash::quality::RandomState::default();
    let manifests: Vec<_> = stream.manifests().map(|(_, resource)| resource).collect();
    let hashes = Workers::for_resources(manifests.len()).map(&manifests, |resource| {
        hasher.hash_one(resource.identity().key())
    });
    let mut seen = foldhash::HashSet::with_capacity(hashes.len());
    !hashes.into_iter().all(|hash| seen.insert(hash))
}

fn identity_before_step(stream: &Stream, id: ResourceId) -> Identity {
    stream[id].identity_of(stream.root_before_step(id))
}

/// Names the identifying fields that the step has removed, if any, in words for the error message.
fn lost_required_field(stream: &Stream, id: ResourceId) -> Option<&'static str> {
    let resource = &stream[id];
    let identity = resource.identity();
    if !identity.has_type() {
        return Some("its `apiVersion` and `kind`");
    }
    let has_lost_name = !identity.has_name() && identity_before_step(stream, id).has_name();
    (has_lost_name && !resource.root().get("metadata").get("generateName").exists())
        .then_some("a `metadata.name` or `generateName`")
}

/// An error if the step renamed or moved a resource that `preserve` looks up by name in the
/// previous output.
fn pinned_resource_error(stream: &Stream, id: ResourceId) -> Option<Diagnostic> {
    let Frame { name, position } = stream[id].marks().pinned_by.as_ref()?;
    let before = identity_before_step(stream, id);
    if before.key() == stream[id].identity().key() {
        return None;
    }
    let location = position.as_ref().map(|position| format!(" at {position}"));
    let message = format!(
        "it was {} when `{name}`{} ran, and that step would not find it in the output under \
        its new name or namespace; move `{name}` after this step",
        before.with_namespace(),
        location.unwrap_or_default()
    );
    Some(stream[id].diagnostic(Severity::Error, &[], message))
}

/// All manifests with the same identity as `id`, itself included, in stream order. Empty if the
/// identity is unique.
fn with_same_identity(stream: &Stream, id: ResourceId) -> Vec<ResourceId> {
    let key = stream[id].identity().key();
    let others = stream
        .named(key.name, Some(key.namespace))
        .filter(|&(other, resource)| {
            other != id && resource.is_manifest() && resource.identity().key() == key
        });
    let mut duplicates: Vec<_> = others.map(|(other, _)| other).collect();
    if !duplicates.is_empty() {
        duplicates.push(id);
        duplicates.sort_by_key(|&id| stream.position(id));
    }
    duplicates
}

/// An error for each neighbouring pair of `duplicates` that the step has created. Resources that
/// already shared an identity before the step are not reported.
fn collision_errors(stream: &Stream, duplicates: &[ResourceId]) -> Vec<Diagnostic> {
    let mut errors = Vec::new();
    for &[first, second] in duplicates.array_windows() {
        if identity_before_step(stream, first).key() == identity_before_step(stream, second).key() {
            continue;
        }
        let other = match stream[first].root().position() {
            Some(position) => format!("the resource at {position}"),
            None => "another resource".to_owned(),
        };
        let identity = stream[first].identity().with_namespace();
        let message = format!(
            "this resource and {other} would both be {identity}; rename, drop or leave out one of them"
        );
        errors.push(stream[second].diagnostic(Severity::Error, &[], message));
    }
    errors
}
