//! Stops the `rename` step from adding a prefix or suffix twice, as in `blue-blue-web`.
//!
//! `-i` and kpt write their result over their input, so a second run reads names that are already
//! changed. Nothing records that a run has happened, so the names are the only evidence. Resources
//! whose files this run does not overwrite are always renamed.

use foldhash::HashSet;
use krm_yaml::{Path, Value};

use super::names::Naming;
use crate::diagnostic::{Diagnostic, Severity};
use crate::functions::step::Run;
use crate::stream::{ResourceId, Stream};

/// Returns the selected resources that an earlier run seems to have renamed, and reports that they
/// keep their names.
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
            && !naming.is_exempt(stream[id].identity())
    });
    if candidates.is_empty() || (prefix.is_empty() && suffix.is_empty()) {
        return HashSet::default();
    }

    let affixes = Affixes { prefix, suffix };
    let count = candidates.len();
    // An earlier step of this run may have added or removed the affix, so the name must have it
    // both now and as it was read.
    candidates.retain(|&id| {
        let now = stream[id].root();
        affixes.are_in_name(now)
            && stream
                .root_before_edits(id)
                .is_none_or(|as_read| affixes.are_in_name(as_read))
    });
    // One name may start with `db-` by chance, which deserves a warning. If all of several names
    // do, an earlier run is almost certain, and a note is enough.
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
    /// Whether the name of the resource `root` already has both affixes. Another `rename` step may
    /// have added its own around them, so an affix that is delimited by hyphens also counts inside
    /// the name. A `generateName` needs only the prefix, as it never gets the suffix.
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

#[cfg(test)]
mod tests {
    use krm_yaml::SourceText;

    use super::Affixes;

    #[test]
    fn recognises_a_name_that_already_has_the_affixes() {
        let cases = [
            ("blue-", "", "name: blue-web", true),
            ("blue-", "", "name: web", false),
            ("blue-", "", "name: eu-blue-web", true),
            ("blue-", "", "name: skyblue-web", false),
            ("blue", "", "name: eu-blueweb", false),
            ("", "-v2", "name: web-v2-eu", true),
            ("", "-v2", "name: web-v20", false),
            ("blue-", "-v2", "name: blue-web", false),
            ("blue-", "-v2", "name: blue-web-v2", true),
            ("blue-", "-v2", "generateName: blue-job-", true),
        ];
        for (prefix, suffix, metadata, expected) in cases {
            let source = SourceText::new("", format!("metadata:\n  {metadata}\n"));
            let documents = krm_yaml::parse(&source).unwrap();
            let found = Affixes { prefix, suffix }.are_in_name(documents[0].root());
            assert_eq!(found, expected, "{prefix}NAME{suffix} in {metadata}");
        }
    }
}
