//! Keeping two runs from replacing the same files at the same moment.
//!
//! A run locks the deepest folder that holds all of its changes exclusively, and each folder above
//! that one as shared. Two runs that have a file in common therefore always meet at one folder,
//! and no lock file is left behind. Locks are taken from the root down, so runs cannot deadlock.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use crate::diagnostic::{Error, Result};

const LONGEST_WAIT: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(10);

/// The locks end when this is dropped, or when the process dies.
pub struct FolderLock {
    _open_folders: Vec<File>,
}

impl FolderLock {
    /// Waits until no other run is replacing any of these files, which are given by their canonical
    /// paths. `check_interrupt` can end the wait. A folder that cannot be locked, as on Windows and
    /// some network disks, is skipped.
    pub fn around<'a>(
        files: impl Iterator<Item = &'a Path>,
        check_interrupt: &dyn Fn() -> Result<()>,
    ) -> Result<Self> {
        let folders = files.filter_map(Path::parent);
        let deepest = folders.reduce(common_ancestor).unwrap_or(Path::new(""));
        let from_the_root: Vec<_> = deepest.ancestors().collect();
        let start = Instant::now();
        let mut open_folders = Vec::new();
        for folder in from_the_root.into_iter().rev() {
            let Ok(open) = File::open(folder) else {
                continue;
            };
            let try_lock = if folder == deepest {
                File::try_lock
            } else {
                File::try_lock_shared
            };
            while matches!(try_lock(&open), Err(TryLockError::WouldBlock)) {
                check_interrupt()?;
                if start.elapsed() > LONGEST_WAIT {
                    return Err(Error::new(format!(
                        "another process holds a lock on {}, so nothing was written; \
                        run the command again when that process has finished",
                        folder.display()
                    )));
                }
                std::thread::sleep(PAUSE);
            }
            open_folders.push(open);
        }
        Ok(Self {
            _open_folders: open_folders,
        })
    }
}

fn common_ancestor<'a>(first: &'a Path, second: &'a Path) -> &'a Path {
    let mut ancestors = first.ancestors();
    ancestors
        .find(|ancestor| second.starts_with(ancestor))
        .unwrap_or(first)
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    #[test]
    fn only_runs_that_may_share_a_file_wait_for_each_other() {
        let root = tempfile::tempdir().unwrap();
        for folder in ["a", "b"] {
            std::fs::create_dir(root.path().join(folder)).unwrap();
        }
        let lock = |names: &[&str]| {
            let files: Vec<_> = names.iter().map(|name| root.path().join(name)).collect();
            let refuse_to_wait = || Err(Error::new("it would wait"));
            FolderLock::around(files.iter().map(AsRef::as_ref), &refuse_to_wait)
        };
        let _held = lock(&["a/1.yaml"]).unwrap();
        assert!(lock(&["a/1.yaml"]).is_err());
        assert!(lock(&["a/1.yaml", "b/2.yaml"]).is_err());
        assert!(lock(&["b/2.yaml"]).is_ok());
    }
}
