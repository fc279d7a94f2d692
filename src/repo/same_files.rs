//! Compares files between two copies of a repository, to learn what a change cannot have reached.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

/// The canonical paths of the tops of two copies.
#[derive(Clone, Copy)]
pub struct TwoCopies<'a> {
    pub from: &'a Path,
    pub to: &'a Path,
}

impl TwoCopies<'_> {
    /// The counterpart of a path in the `from` copy. A path outside it is its own.
    pub fn counterpart(&self, path: &Path) -> PathBuf {
        path.strip_prefix(self.from)
            .map_or_else(|_| path.to_owned(), |inside| self.to.join(inside))
    }

    /// The files at or below `path`, in either copy, that differ. They are given as in `from`.
    pub fn differences(&self, path: &Path) -> Vec<PathBuf> {
        let other = self.counterpart(path);
        let mut names = BTreeSet::new();
        for start in [path, &other] {
            if start.is_dir() {
                // Helm follows the symlinks in a chart.
                let entries = WalkDir::new(start).follow_links(true).into_iter();
                let files = entries
                    .filter_entry(|entry| entry.file_name() != ".git")
                    .flatten()
                    .map(walkdir::DirEntry::into_path)
                    .filter(|file| file.is_file());
                names.extend(
                    files.filter_map(|file| Some(file.strip_prefix(start).ok()?.to_owned())),
                );
            } else {
                names.insert(PathBuf::new());
            }
        }
        let below = |start: &Path, name: &Path| start.join(name).components().collect::<PathBuf>();
        let content = |start: &Path, name: &Path| std::fs::read(below(start, name)).ok();
        names.retain(|name| content(path, name) != content(&other, name));
        names.iter().map(|name| below(path, name)).collect()
    }

    pub fn is_same(&self, path: &Path) -> bool {
        self.differences(path).is_empty()
    }
}
