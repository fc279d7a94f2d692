//! The check after each step: what it renamed must still be a resource, must not have been pinned,
//! and must clash with no other.

use std::collections::HashSet;
use std::hash::BuildHasher;

use foldhash::HashSetExt;
use krm_kube::Identity;

use super::id::ResourceId;
use super::store::Stream;
use crate::diagnostic::{Diagnostic, Error, Frame, Result, Severity};

pub fn check_identities(stream: &Stream) -> Result<()> {
    let mut changed = stream.in_order(stream.reidentified_by_step().to_vec());
    changed.retain(|&id| stream[id].is_manifest());

    // If a step has renamed most of the stream, one pass over it costs less than a search for each.
    let is_most = changed.len() * 2 > stream.next_id().index();
    let may_clash = !is_most || may_have_duplicates(stream);

    let mut errors = Vec::new();
    // Each group of namesakes is looked at once.
    let mut settled = HashSet::new();
    for id in changed {
        let resource = &stream[id];
        if let Some(lost) = lost_part(stream, id) {
            errors.push(resource.diagnostic(
                Severity::Error,
                &[],
                format!("a resource must keep {lost}"),
            ));
        } else if let Some(error) = broken_pin(stream, id) {
            errors.push(error);
        } else if may_clash && !resource.identity().name().is_empty() && !settled.contains(&id) {
            let namesakes = same_kind_and_name(stream, id);
            errors.extend(clashes(stream, &namesakes));
            settled.extend(namesakes);
        }
    }
    Error::if_any(errors)
}

/// It compares hashes, so it can be wrong, but only by saying yes.
fn may_have_duplicates(stream: &Stream) -> bool {
    let hasher = foldhash::quality::RandomState::default();
    let mut seen = foldhash::HashSet::with_capacity(stream.next_id().index());
    !stream
        .manifests()
        .all(|(_, resource)| seen.insert(hasher.hash_one(resource.identity().key())))
}

fn identity_before_step(stream: &Stream, id: ResourceId) -> Identity {
    stream[id].identity_of(stream.root_before_step(id))
}

fn lost_part(stream: &Stream, id: ResourceId) -> Option<&'static str> {
    let resource = &stream[id];
    let identity = resource.identity();
    if identity.kind().is_empty() || identity.api_version().is_empty() {
        return Some("its `apiVersion` and `kind`");
    }
    let has_lost_name =
        identity.name().is_empty() && !identity_before_step(stream, id).name().is_empty();
    (has_lost_name && !resource.root().get("metadata").get("generateName").exists())
        .then_some("a `metadata.name` or `generateName`")
}

fn broken_pin(stream: &Stream, id: ResourceId) -> Option<Diagnostic> {
    let Frame { name, position } = stream[id].marks().pinned_by.as_ref()?;
    let before = identity_before_step(stream, id);
    if before.key() == stream[id].identity().key() {
        return None;
    }
    let place = position.as_ref().map(|position| format!(" at {position}"));
    let message = format!(
        "it was {} for `{name}`{}, which would never find it in the output; \
        move `{name}` after this step",
        before.with_namespace(),
        place.unwrap_or_default()
    );
    Some(stream[id].diagnostic(Severity::Error, &[], message))
}

/// All the manifests with one resource's identity, in order. Empty if it is the only one.
fn same_kind_and_name(stream: &Stream, id: ResourceId) -> Vec<ResourceId> {
    let key = stream[id].identity().key();
    let others = stream
        .named(key.name, Some(key.namespace))
        .filter(|&(other, resource)| {
            other != id && resource.is_manifest() && resource.identity().key() == key
        });
    let mut namesakes: Vec<_> = others.map(|(other, _)| other).collect();
    if !namesakes.is_empty() {
        namesakes.push(id);
        namesakes.sort_by_key(|&id| stream.position(id));
    }
    namesakes
}

/// Duplicates that the input had already are not the step's fault.
fn clashes(stream: &Stream, namesakes: &[ResourceId]) -> Vec<Diagnostic> {
    let mut errors = Vec::new();
    for &[first, second] in namesakes.array_windows() {
        if identity_before_step(stream, first).key() == identity_before_step(stream, second).key() {
            continue;
        }
        let other = match stream[first].root().position() {
            Some(position) => format!("the resource at {position}"),
            None => "another resource".to_owned(),
        };
        let identity = stream[first].identity().with_namespace();
        let message = format!(
            "it and {other} would both be {identity}; rename, drop or leave out one of them"
        );
        errors.push(stream[second].diagnostic(Severity::Error, &[], message));
    }
    errors
}
