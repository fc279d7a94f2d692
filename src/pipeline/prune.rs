//! Which files pruning may remove.

use std::path::{Path, PathBuf};

use krm_kube::ObjectRole;

use super::existing_file;
use super::output_file::OutputFile;
use crate::config::Glob;
use crate::diagnostic::{Error, Result};
use crate::fs::{self, names};
use crate::kustomize;
use crate::stream::{Resource, layout};

#[derive(Clone, Copy)]
pub enum Stale {
    /// Only what can be shown to be manifests.
    Manifests,
    /// kubectl-slice's rule.
    Everything,
}

/// What to do if there are no resources, which usually means that the program before us in the pipe
/// has failed.
#[derive(Clone, Copy, PartialEq)]
pub enum IfEmpty {
    Refuse,
    Prune,
}

pub struct Prune {
    pub stale: Stale,
    pub if_empty: IfEmpty,
    /// A glob that names a folder keeps all that is in it.
    pub keep: Vec<Glob>,
}

pub(super) struct FolderToPrune {
    pub path: PathBuf,
    pub rule: Prune,
}

impl Prune {
    pub(super) fn check_not_empty(&self, files: &[OutputFile], folder: &Path) -> Result<()> {
        let counts = |resource: &Resource| match self.stale {
            Stale::Manifests => resource.is_manifest(),
            Stale::Everything => resource.role != ObjectRole::LocalConfig && !resource.is_blank(),
        };
        if self.if_empty == IfEmpty::Prune
            || files.iter().flat_map(|file| &file.resources).any(counts)
        {
            return Ok(());
        }
        Err(Error::new(format!(
            "there are no resources, so --prune would empty {}; \
            if that is right, add --allow-empty",
            folder.display()
        )))
    }

    /// `name` is the file's name below the pruned folder.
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

/// The real paths of what the kustomizations in a folder name, but for those that `slice` wrote.
pub(super) fn files_of_trees_in(folder: &Path) -> Vec<PathBuf> {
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

/// The files below a folder that a `keep` spares.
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

fn is_kept_by(glob: &Glob, name: &str) -> bool {
    let mut slashes = name.match_indices('/').map(|(at, _)| at);
    glob.matches(name)
        || slashes.any(|slash| glob.matches(&name[..slash]) || glob.matches(&name[..=slash]))
}
