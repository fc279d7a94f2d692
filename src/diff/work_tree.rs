//! Finds the git repository that a path belongs to, and the path's name within it, for `diff
//! --rev`.
//!
//! Symlinks are followed only until the path enters the repository. A link inside it may have
//! pointed elsewhere at the older revision, as when `current -> v1` has become `current -> v2`.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use crate::diagnostic::{Error, Result};
use crate::fetch::git::{Repository, SYMLINK};
use crate::fs::{self, names};
use crate::process::Interrupt;

/// Linux also gives up on a path after this many symlinks.
const MAX_SYMLINKS: usize = 40;

/// A path as git knows it.
pub struct PathInRepository {
    pub repository: Repository,
    /// The path relative to the top of the work tree. It may pass through symlinks.
    pub name: PathBuf,
}

impl PathInRepository {
    /// Locates `path`, which need not exist. Fails if it is not in a git repository.
    pub fn find(path: &Path, interrupt: Interrupt) -> Result<Self> {
        let absolute = working_folder()?.join(path);
        let mut canonical = PathBuf::new();
        let mut parts = absolute.components();
        while let Some(part) = parts.next() {
            let next = canonical.join(part);
            if next.is_symlink()
                && let Some(mut link) = Self::of_link(&canonical, &next, interrupt)
            {
                link.name.extend(parts);
                return Ok(link);
            }
            canonical = resolved(&next);
        }
        let folder = canonical.ancestors().find(|folder| folder.is_dir());
        let repository = Repository::around(folder.unwrap_or(&canonical), interrupt)?;
        Ok(Self::new(repository, &canonical))
    }

    fn new(repository: Repository, path: &Path) -> Self {
        let name = path.strip_prefix(&repository.top).unwrap_or(path).into();
        Self { repository, name }
    }

    /// Locates a symlink in `folder` without following it. `None` if the link should be followed
    /// instead: it is in no work tree, or it is untracked and points out of its repository.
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

    /// For a path in a submodule, switches to the enclosing repository that the user is working in,
    /// because `revision` refers to that one, as with `git diff`. A revision that only the
    /// submodule knows is still looked up in the submodule.
    pub fn relative_to_working_repository(mut self, revision: &str) -> Result<Self> {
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
    /// there. Those manifests would otherwise seem to have been removed.
    pub fn require_checked_out(&self) -> Result<()> {
        let top = &self.repository.top;
        // Each path to check, and whether it is read if it turns out to be a single file.
        let mut pending = vec![(resolved(&top.join(&self.name)), true)];
        let mut seen = HashSet::new();
        while let Some((canonical, is_read_as_file)) = pending.pop() {
            let Ok(name) = canonical.strip_prefix(top) else {
                continue;
            };
            if !seen.insert((canonical.clone(), is_read_as_file)) {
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

    /// The files in the user's git index at or below `name`.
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
    /// Whether a sparse checkout leaves the file out.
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

/// Follows the symlinks in an absolute path. Unlike `canonicalize`, this also works if the target
/// does not exist.
pub fn resolved(path: &Path) -> PathBuf {
    let mut links_left = MAX_SYMLINKS;
    resolve_from(PathBuf::new(), path, &mut links_left)
}

fn resolve_from(mut canonical: PathBuf, path: &Path, links_left: &mut usize) -> PathBuf {
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => _ = canonical.pop(),
            part => match canonical.join(part).read_link() {
                Ok(target) if *links_left > 0 => {
                    *links_left -= 1;
                    canonical = resolve_from(canonical, &target, links_left);
                }
                _ => canonical.push(part),
            },
        }
    }
    canonical
}
