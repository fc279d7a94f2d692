//! Keeping a second run over the same files from adding a prefix or suffix twice.
//!
//! `-i` and kpt write their result over their input, and nothing records that a run has happened.
//! The names themselves are the only evidence.

use foldhash::HashSet;
use krm_yaml::{Path, Value};

use super::names::Naming;
use crate::diagnostic::{Diagnostic, Severity};
use crate::functions::step::Run;
use crate::stream::{ResourceId, Stream};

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
        run.environment.input_files.will_replace(&stream[id])
            && !naming.spares(stream[id].identity())
    });
    if candidates.is_empty() || (prefix.is_empty() && suffix.is_empty()) {
        return HashSet::default();
    }

    let affixes = Affixes { prefix, suffix };
    let count = candidates.len();
    // An earlier step of this run may have given the name its affix, or taken it away.
    candidates.retain(|&id| {
        let now = stream[id].root();
        affixes.are_in_name(now)
            && stream
                .root_before_edits(id)
                .is_none_or(|as_read| affixes.are_in_name(as_read))
    });
    // One name may start with `db-` by chance, but hardly all of several.
    if count > 1 && candidates.len() == count {
        let message = "the names have this prefix or suffix already, so they stay as they are";
        run.sink.report(Diagnostic::new(Severity::Info, message));
        return candidates.into_iter().collect();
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

struct Affixes<'a> {
    prefix: &'a str,
    suffix: &'a str,
}

impl Affixes<'_> {
    /// Another `rename` step may have put its own affixes around these, so an affix that is a whole
    /// word counts inside the name too. A `generateName` never gets the suffix.
    fn are_in_name(&self, root: Value<'_>) -> bool {
        let Self { prefix, suffix } = *self;
        let has_prefix = |name: &str| {
            name.starts_with(prefix)
                || (prefix.ends_with('-') && name.contains(&format!("-{prefix}")))
        };
        let has_suffix = |name: &str| {
            name.ends_with(suffix)
                || (suffix.starts_with('-') && name.contains(&format!("{suffix}-")))
        };
        let metadata = root.get("metadata");
        match metadata.get("name").text() {
            Some(name) => has_prefix(name) && has_suffix(name),
            None => has_prefix(metadata.get("generateName").raw_text()),
        }
    }
}
