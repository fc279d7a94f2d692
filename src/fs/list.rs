//! Expands an input path from the command line, as in `-f vendor/`, into the files to read.

use std::path::{Path, PathBuf};

use super::names;
use crate::diagnostic::{Error, Result};

/// One input file.
pub struct ListedFile {
    /// The folder that the user named, or else the one that holds the file.
    pub folder: PathBuf,
    /// Its path below that folder.
    pub name: PathBuf,
    /// The canonical path. `None` for a pipe, a device or a missing file.
    pub real: Option<PathBuf>,
    /// Whether the user named this very file, rather than a folder above it.
    pub is_named_by_user: bool,
}

impl ListedFile {
    fn new(folder: &Path, path: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            name: path.strip_prefix(folder).unwrap_or(path).to_owned(),
            real: path.canonicalize().ok().filter(|real| real.is_file()),
            is_named_by_user: false,
        }
    }

    pub fn path(&self) -> PathBuf {
        self.folder.join(&self.name)
    }
}

#[derive(Clone, Copy)]
pub enum Recursion {
    TopOnly,
    Subfolders,
}

/// Which files of a folder are inputs.
pub struct Listing {
    pub extensions: Vec<String>,
    pub recursion: Recursion,
}

impl Listing {
    /// The default: YAML and JSON files, at any depth.
    pub fn manifests() -> Self {
        Self {
            extensions: names::MANIFEST_EXTENSIONS.map(str::to_owned).into(),
            recursion: Recursion::Subfolders,
        }
    }

    /// Lists `path` itself if it is not a folder. Otherwise lists the folder's files, sorted by
    /// name and without hidden ones.
    pub fn files(&self, path: &Path) -> Vec<Result<ListedFile>> {
        if !path.is_dir() {
            let folder = path.parent().unwrap_or(path);
            return vec![Ok(ListedFile {
                is_named_by_user: true,
                ..ListedFile::new(folder, path)
            })];
        }
        let depth = match self.recursion {
            Recursion::TopOnly => 1,
            Recursion::Subfolders => usize::MAX,
        };
        let entries = walkdir::WalkDir::new(path)
            .max_depth(depth)
            .follow_links(true)
            .sort_by_file_name();
        let mut files = Vec::new();
        for entry in entries
            .into_iter()
            .filter_entry(|entry| !names::is_hidden(entry))
        {
            match entry {
                Ok(entry) if entry.file_type().is_file() && self.is_wanted(entry.path()) => {
                    files.push(Ok(ListedFile::new(path, entry.path())));
                }
                Ok(_) => {}
                Err(error) => files.extend(self.error_worth_reporting(error, path).map(Err)),
            }
        }
        files
    }

    fn is_wanted(&self, path: &Path) -> bool {
        names::has_extension(path, &self.extensions)
    }

    /// The error for an entry that cannot be listed. `None` for a symlink loop, and for a broken
    /// symlink that is not named like a manifest.
    fn error_worth_reporting(&self, error: walkdir::Error, folder: &Path) -> Option<Error> {
        let path = error.path().unwrap_or(folder).to_owned();
        if path.is_symlink() && !self.is_wanted(&path) {
            return None;
        }
        Some(Error::io("read it", &path, &error.into_io_error()?))
    }
}
