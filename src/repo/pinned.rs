//! What to do about a source that is this repository at another branch, tag or commit.
//!
//! Only the files at hand are built. They usually stand for any branch, so they are taken, with a
//! note. But that they lack a path says nothing about the other revision.

use super::recipe::{NotFollowed, Obstacle};
use super::repository::{Repository, SourceTree};

/// The revisions that the files at hand are taken for without a note.
const DEFAULT_REVISIONS: [&str; 4] = ["", "HEAD", "main", "master"];

/// Returns the note for a source at `revision` whose `path` is to be built from `tree`.
pub fn check(
    revision: &str,
    path: &str,
    tree: &SourceTree,
    repository: &Repository<'_>,
) -> Result<Option<NotFollowed>, Obstacle> {
    let revision = revision.trim_start_matches("refs/heads/");
    if *tree != repository.tree || DEFAULT_REVISIONS.contains(&revision) {
        return Ok(None);
    }
    if !tree.has(path) {
        return Err(Obstacle::not_followed(format!(
            "the path is not here, and the source is at `{revision}`; give a checkout of that with --source"
        )));
    }
    Ok(Some(NotFollowed {
        reason: format!(
            "the source's revision `{revision}`; the files here were built in its place"
        ),
        ..NotFollowed::default()
    }))
}
