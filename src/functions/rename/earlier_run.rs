//! Keeping a second run over the same files from adding a prefix or suffix twice.
//!
//! `-i` and kpt write their result over their input, and nothing records that a run has happened.
//! The names themselves are the only evidence.

use foldhash::HashSet;
use krm_kube::annotations;
use krm_yaml::Path;

use super::names::Naming;
use crate::diagnostic::{Diagnostic, Severity};
use crate::functions::step::Run;
use crate::sources::InputFiles;
use crate::stream::{Resource, ResourceId, Stream};

/// The selected resources that an earlier run seems to have renamed, and that keep their names.
pub fn already_renamed(
    naming: &Naming,
    stream: &Stream,
    selected: &[ResourceId],
    run: &mut Run<'_>,
) -> HashSet<ResourceId> {
    let Naming::Affixes { prefix, suffix } = naming else {
        return HashSet::default();
    };
    let mut candidates = selected.to_vec();
    candidates.retain(|&id| {
        is_edited_in_place(&stream[id], run.environment.input_files)
            && !naming.spares(stream[id].identity())
    });
    if candidates.is_empty() || (prefix.is_empty() && suffix.is_empty()) {
        return HashSet::default();
    }

    let is_at_the_ends = |id: &ResourceId| {
        let (name, suffix) = name_as_read(stream, *id, suffix);
        name.strip_prefix(prefix.as_str())
            .is_some_and(|rest| rest.ends_with(suffix))
    };
    // Another `rename` step may have put its own affixes around these.
    let is_inside = |id: &ResourceId| {
        let (name, suffix) = name_as_read(stream, *id, suffix);
        name.contains(prefix.as_str()) && name.contains(suffix)
    };
    // `blueprint` starts with `blue` by chance, but `blue-print` hardly with `blue-`.
    let are_whole_words = (prefix.is_empty() || prefix.ends_with(['-', '.']))
        && (suffix.is_empty() || suffix.starts_with(['-', '.']));
    if are_whole_words && candidates.iter().all(is_at_the_ends) {
        let message = "the names have this prefix or suffix already, so they stay as they are";
        run.sink.report(Diagnostic::new(Severity::Info, message));
        return candidates.into_iter().collect();
    }
    if !are_whole_words || !candidates.iter().all(is_inside) {
        candidates.retain(is_at_the_ends);
    }
    for &id in &candidates {
        let message = "this name has the prefix or suffix already, perhaps from an earlier run in \
            place, so it stays; to add it all the same, give the whole `name`, or write the result \
            to another folder";
        run.sink
            .report(stream[id].warning(&Path::of(&["metadata", "name"]), message));
    }
    candidates.into_iter().collect()
}

fn is_edited_in_place(resource: &Resource, input_files: InputFiles) -> bool {
    // kustomize may send a file's path too, but never writes to it.
    let is_from_kpt = resource.origin.is_named_by_host
        && !annotations::of(resource.root())
            .get(annotations::KUSTOMIZE_ID)
            .exists();
    resource.origin.input.is_some() && (input_files == InputFiles::Replaced || is_from_kpt)
}

/// The name before any step of this run, and the suffix that the step would give it. A
/// `generateName` stands in for a missing name, and gets no suffix.
fn name_as_read<'a>(stream: &'a Stream, id: ResourceId, suffix: &'a str) -> (&'a str, &'a str) {
    let root = stream.root_before_edits(id).unwrap_or(stream[id].root());
    let metadata = root.get("metadata");
    match metadata.get("name").text() {
        Some(name) => (name, suffix),
        None => (metadata.get("generateName").raw_text(), ""),
    }
}
