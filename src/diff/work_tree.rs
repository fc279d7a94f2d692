//! Finds the git repository that a user's path belongs to, and the path's name in it.
//!
//! Today's symlinks are followed only as far as the repository. One inside it may have led
//! somewhere else at an older revision, as when `current -> v1` has become `current -> v2`.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use crate::diagnostic::{Error, Result};
use crate::fetch::git::{Repository, SYMLINK};
use crate::fs::{self, names};
use crate::process::Interrupt;

/// Linux gives up on a path after as many.
const MOST_LINKS: usize = 40;

pub struct PathInRepository {
    pub repository: Repository,
    /// From the top of the work tree. It may pass through symlinks.
    pub name: PathBuf,
}

impl PathInRepository {
    pub fn find(path: &Path, interrupt: Interrupt) -> Result<Self> {
        let absolute = working_folder()?.join(path);
        let mut real = PathBuf::new();
        let mut parts = absolute.components();
        while let Some(part) = parts.next() {
            let next = real.join(part);
            if next.is_symlink()
                && let Some(mut link) = Self::of_link(&real, &next, interrupt)
            {
                link.name.extend(parts);
                return Ok(link);
            }
            real = resolved(&next);
        }
        let folder = real.ancestors().find(|folder| folder.is_dir());
        let repository = Repository::around(folder.unwrap_or(&real), interrupt)?;
        Ok(Self::new(repository, &real))
    }

    fn new(repository: Repository, path: &Path) -> Self {
        let name = path.strip_prefix(&repository.top).unwrap_or(path).into();
        Self { repository, name }
    }

    /// None for a link that is only the way to a repository: one that is in no work tree, or that
    /// git does not track and that leaves its work tree.
    fn of_link(folder: &Path, link: &Path, interrupt: Interrupt) -> Option<Self> {
        let found = Self::new(Repository::around(folder, interrupt).ok()?, link);
        let is_tracked = || {
            found
                .tracked_files(&found.name)
                .is_ok_and(|all| !all.is_empty())
        };
        let is_in_same_repository = || {
            let target = resolved(link);
            let folder = target.ancestors().find(|folder| folder.is_dir());
            let other = folder.and_then(|folder| Repository::around(folder, interrupt).ok());
            other.is_some_and(|other| other.top == found.repository.top)
        };
        (is_tracked() || is_in_same_repository()).then_some(found)
    }

    /// As with `git diff`, a revision is one of the repository that the user works in, also for a
    /// path in one of its submodules. One that only the submodule knows is looked up there.
    pub fn seen_from_working_folder(mut self, revision: &str) -> Result<Self> {
        let working_folder = working_folder()?;
        while !working_folder.starts_with(&self.repository.top)
            && let Some(outer) = self.repository.superproject()
            && working_folder.starts_with(&outer.top)
            && outer.tree_of(revision).is_ok()
        {
            self = Self::new(outer, &self.repository.top.join(&self.name));
        }
        Ok(self)
    }

    /// Fails if a sparse checkout leaves out manifests at or below the path, or behind a symlink
    /// there. They would seem to have been removed.
    pub fn require_checked_out(&self) -> Result<()> {
        let top = &self.repository.top;
        // Each path to check, and whether it is read if it turns out to be a single file.
        let mut pending = vec![(resolved(&top.join(&self.name)), true)];
        let mut seen = HashSet::new();
        while let Some((real, is_read_as_file)) = pending.pop() {
            let Ok(name) = real.strip_prefix(top) else {
                continue;
            };
            if !seen.insert((real.clone(), is_read_as_file)) {
                continue;
            }
            for file in self.tracked_files(name)? {
                let path = top.join(&file.name);
                let is_read = if file.name == name {
                    is_read_as_file
                } else {
                    names::has_extension(&file.name, &names::MANIFEST_EXTENSIONS)
                };
                if path.is_symlink() {
                    pending.push((resolved(&path), is_read));
                } else if file.is_skipped && (is_read || file.is_symlink) && !path.exists() {
                    return Err(Error::new(format!(
                        "{} is outside the sparse checkout, so its present content is not known; \
                        bring it in with `git sparse-checkout add`, or compare a path that is checked out",
                        file.name.display()
                    )));
                }
            }
        }
        Ok(())
    }

    /// The files of the user's index at or below a name.
    fn tracked_files(&self, name: &Path) -> Result<Vec<TrackedFile>> {
        let pathspec = format!("./{}", names::of_path(name));
        let arguments = ["ls-files", "-t", "--stage", "-z", "--", &pathspec];
        let listing = self.repository.run(&arguments, Vec::new())?;
        let listing = String::from_utf8_lossy(&listing);
        Ok(listing.split('\0').filter_map(TrackedFile::parse).collect())
    }
}

/// A line of `git ls-files -t --stage`: `STATUS MODE HASH STAGE\tNAME`.
struct TrackedFile {
    name: PathBuf,
    /// Whether a sparse checkout leaves it out.
    is_skipped: bool,
    is_symlink: bool,
}

impl TrackedFile {
    fn parse(line: &str) -> Option<Self> {
        let (details, name) = line.split_once('\t')?;
        let mut words = details.split(' ');
        Some(Self {
            name: name.into(),
            is_skipped: words.next()? == "S",
            is_symlink: words.next()? == SYMLINK,
        })
    }
}

fn working_folder() -> Result<PathBuf> {
    fs::real_path(Path::new("."))
}

/// An absolute path with its symlinks followed. Unlike `canonicalize`, it also works where the
/// target is missing.
pub fn resolved(path: &Path) -> PathBuf {
    let mut links_left = MOST_LINKS;
    resolve_from(PathBuf::new(), path, &mut links_left)
}

fn resolve_from(mut real: PathBuf, path: &Path, links_left: &mut usize) -> PathBuf {
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => _ = real.pop(),
            part => match real.join(part).read_link() {
                Ok(target) if *links_left > 0 => {
                    *links_left -= 1;
                    real = resolve_from(real, &target, links_left);
                }
                _ => real.push(part),
            },
        }
    }
    real
}
