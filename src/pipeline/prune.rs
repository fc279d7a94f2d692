//! The rules for pruning: removing files from an output folder that this run did not write.
//!
//! `--prune` and a plan's outputs use it to clear away the files of resources that no longer exist.
//! This module says which files count as stale and which are kept; `writes.rs` applies the rules,
//! and also spares the run's own inputs.

use std::path::{Path, PathBuf};

use krm_kube::ObjectRole;

use super::existing_file;
use super::output_file::OutputFile;
use crate::config::Glob;
use crate::diagnostic::{Error, Result};
use crate::fs::{self, names};
use crate::kustomize;
use crate::stream::{Resource, layout};

/// Which of the files that the run did not write count as stale.
#[derive(Clone, Copy)]
pub enum Stale {
    /// Only files that are known to hold nothing but manifests.
    Manifests,
    /// Any file, as with kubectl-slice's `--prune`.
    Everything,
}

/// What to do if the run has no resources, so that pruning would empty the folder. That usually
/// means that the previous program in the pipe has failed.
#[derive(Clone, Copy, PartialEq)]
pub enum IfEmpty {
    Refuse,
    /// `--allow-empty`.
    Prune,
}

/// How to prune one output folder.
pub struct Prune {
    pub stale: Stale,
    pub if_empty: IfEmpty,
    /// Files that are never pruned. A glob that matches a folder keeps everything in it.
    pub keep: Vec<Glob>,
}

pub(super) struct FolderToPrune {
    pub path: PathBuf,
    pub rule: Prune,
}

impl Prune {
    /// Fails if `files` hold no resources, unless the user has allowed that.
    pub(super) fn check_not_empty(&self, files: &[OutputFile], folder: &Path) -> Result<()> {
        let is_content = |resource: &Resource| match self.stale {
            Stale::Manifests => resource.is_manifest(),
            Stale::Everything => resource.role != ObjectRole::LocalConfig && !resource.is_blank(),
        };
        if self.if_empty == IfEmpty::Prune
            || files
                .iter()
                .flat_map(|file| &file.resources)
                .any(is_content)
        {
            return Ok(());
        }
        Err(Error::new(format!(
            "there are no resources, so --prune would empty {}; \
            if that is right, add --allow-empty",
            folder.display()
        )))
    }

    /// Whether a file that the run did not write may be removed. `name` is the file's path relative
    /// to the pruned folder.
    pub(super) fn is_stale(&self, name: &str, path: &Path) -> bool {
        if self.keep.iter().any(|glob| is_kept_by(glob, name)) {
            return false;
        }
        match self.stale {
            Stale::Everything => true,
            Stale::Manifests => existing_file::is_prunable(path),
        }
    }
}

/// The canonical paths of the files that hand-written kustomizations in or below `folder` refer to.
/// A `kustomization.yaml` that `slice` generated does not count.
pub(super) fn files_of_kustomizations_in(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    let entries = walkdir::WalkDir::new(folder).into_iter();
    for entry in entries
        .filter_entry(|entry| !names::is_hidden(entry))
        .flatten()
    {
        let is_hand_written = |file: PathBuf| {
            fs::read::text(&file).is_ok_and(|text| !layout::is_generated_kustomization(&text))
        };
        if entry.file_type().is_dir()
            && kustomize::kustomization_files(entry.path()).any(is_hand_written)
        {
            files.extend(kustomize::named_files(entry.path()));
        }
    }
    files
}

/// The paths below `folder` that the `keep` globs protect from pruning.
pub fn kept_files(folder: &Path, keep: &[Glob]) -> Vec<PathBuf> {
    if keep.is_empty() {
        return Vec::new();
    }
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    entries
        .map(walkdir::DirEntry::into_path)
        .filter(|path| {
            keep.iter()
                .any(|glob| is_kept_by(glob, &names::below(folder, path)))
        })
        .collect()
}

/// Whether the glob matches the file, or a folder above it with or without a trailing `/`.
fn is_kept_by(glob: &Glob, name: &str) -> bool {
    let mut slashes = name.match_indices('/').map(|(at, _)| at);
    glob.matches(name)
        || slashes.any(|slash| glob.matches(&name[..slash]) || glob.matches(&name[..=slash]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_keep_glob_covers_a_file_or_a_whole_folder() {
        for (glob, name, is_kept) in [
            ("notes.yaml", "notes.yaml", true),
            ("notes.yaml", "app/notes.yaml", false),
            ("manual", "manual/a.yaml", true),
            ("manual/", "manual/deep/a.yaml", true),
            ("manual/", "manual", false),
            ("manual", "manual-old/a.yaml", false),
            ("app/manual", "app/manual/a.yaml", true),
            ("app/manual", "app/a.yaml", false),
            ("team-*", "team-red/a.yaml", true),
        ] {
            let compiled = Glob::try_from(glob.to_owned()).unwrap();
            assert_eq!(is_kept_by(&compiled, name), is_kept, "{glob} on {name}");
        }
    }
}
