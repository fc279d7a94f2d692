//! Walks a folder to find the files that match a glob in a config, such as `patches/**/*.yaml`.
//!
//! The sandbox compiles the glob. This module does the walk, and deals with symlinks.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::names;
use crate::diagnostic::{Error, Result};

/// The names below `root` of the files that `matches` accepts, without hidden ones. `depth` is
/// how many levels the glob reaches, or None for `**`.
///
/// Linked folders are followed, as a shell follows them, but not round a loop. A file that is
/// reached through several folders is listed once, by the name without a link if there is one.
pub fn files_below(
    root: &Path,
    depth: Option<usize>,
    matches: impl Fn(&str) -> bool,
) -> Result<Vec<String>> {
    let Ok(real_root) = root.canonicalize() else {
        return Ok(Vec::new());
    };
    // Links inside linked folders could multiply the work at each level of a `**`, so each of
    // their targets is entered once.
    let mut link_targets = HashSet::new();
    let mut is_worth_entering = |link: &Path| {
        let is_in_linked_folder = in_real_folder(link) != real_root.join(names::below(root, link));
        !is_in_linked_folder
            || link
                .canonicalize()
                .is_ok_and(|real| link_targets.insert(real))
    };
    let entries = walkdir::WalkDir::new(root)
        .max_depth(depth.unwrap_or(usize::MAX))
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| {
            let is_linked_folder = entry.path_is_symlink() && entry.file_type().is_dir();
            !names::is_hidden(entry)
                && (depth.is_some() || !is_linked_folder || is_worth_entering(entry.path()))
        });

    let mut found = Vec::new();
    for entry in entries {
        let path = match entry {
            Ok(entry) if entry.file_type().is_dir() => continue,
            Ok(entry) => entry.into_path(),
            Err(error) if error.loop_ancestor().is_some() => continue,
            Err(error) => match error.path().filter(|path| !path.exists()) {
                // An editor's lock file is a hidden link that leads nowhere.
                Some(link) if names::last_part(&names::of_path(link)).starts_with('.') => continue,
                // If the glob matches a link that leads nowhere, reading it gives the error.
                Some(link) => link.to_owned(),
                None => return Err(Error::io("list it", root, &error.into())),
            },
        };
        let name = names::below(root, &path);
        if matches(&name) {
            found.push((name, in_real_folder(&path)));
        }
    }

    // Put the names without a symlink first, so that they are the duplicates that are kept.
    found.sort_by_cached_key(|(name, real)| *real != real_root.join(name));
    let mut seen = HashSet::new();
    found.retain(|(_, real)| seen.insert(real.clone()));
    Ok(found.into_iter().map(|(name, _)| name).collect())
}

/// The path with the symlinks in its folder resolved. A symlink to a single file keeps its own
/// name, since that may become a key of a ConfigMap.
fn in_real_folder(file: &Path) -> PathBuf {
    let folder = file.parent().and_then(|folder| folder.canonicalize().ok());
    match (folder, file.file_name()) {
        (Some(folder), Some(name)) => folder.join(name),
        _ => file.to_owned(),
    }
}
