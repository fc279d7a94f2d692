//! Carries out planned [`FileChanges`] in an order in which a crash or a full disk loses nothing.
//!
//! 1. Stage: write each new content to a temporary file beside its target.
//! 2. Rename the staged files into place: first those that are new, then those that replace a file.
//! 3. Remove files.
//!
//! Each file is therefore always wholly old or wholly new.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::changes::{FileChange, FileChanges};
use super::lock::FolderLock;
use super::{permissions, staged_names};
use crate::diagnostic::{Error, Result};

/// Writes and removes the files. `check_interrupt` is called before each file is staged, and can
/// cancel the commit. Once all are staged, the commit runs to its end.
pub fn commit(changes: &FileChanges, check_interrupt: &dyn Fn() -> Result<()>) -> Result<()> {
    Commit {
        changes,
        check_interrupt,
        before_each_write: &mut || Ok(()),
        made_folders: Vec::new(),
    }
    .run()
}

struct Commit<'a> {
    changes: &'a FileChanges,
    check_interrupt: &'a dyn Fn() -> Result<()>,
    /// Lets a test make any change to the disk fail.
    before_each_write: &'a mut dyn FnMut() -> io::Result<()>,
    /// The folders that this commit has created, outermost first.
    made_folders: Vec<PathBuf>,
}

/// A change whose new content is in a temporary file, which is deleted if this is dropped.
struct Staged<'a> {
    change: &'a FileChange,
    file: TempPath,
}

impl<'a> Commit<'a> {
    fn run(&mut self) -> Result<()> {
        for folder in &self.changes.staging_folders {
            staged_names::remove_abandoned(folder);
        }
        let staged = self.stage_all()?;
        // Held to the end, so that no other run replaces a file between our check and our rename.
        let _lock = if self.changes.moves_content {
            let files = self
                .changes
                .list
                .iter()
                .map(|change| change.target.real.as_path());
            let lock = FolderLock::around(files, self.check_interrupt)?;
            self.check_unchanged()?;
            Some(lock)
        } else {
            None
        };
        // New files come first. If a resource moves from an old file to a new one, a crash in
        // between then leaves it in both, rather than in neither.
        let (added, replaced): (Vec<_>, Vec<_>) = staged
            .into_iter()
            .partition(|staged| staged.change.old.is_none());
        self.rename_all(added)?;
        self.rename_all(replaced)?;
        for change in self
            .changes
            .list
            .iter()
            .filter(|change| change.new.is_none())
        {
            self.remove(&change.target.real)
                .map_err(|error| Error::io("remove it", &change.target.shown, &error))?;
        }
        Ok(())
    }

    fn stage_all(&mut self) -> Result<Vec<Staged<'a>>> {
        let mut staged = Vec::new();
        for change in &self.changes.list {
            let Some(text) = &change.new else { continue };
            (self.check_interrupt)()?;
            let file = self.stage(change, text);
            let file = file.map_err(|error| {
                Error::io(
                    "write it, so nothing was changed",
                    &change.target.shown,
                    &error,
                )
            })?;
            staged.push(Staged { change, file });
        }
        Ok(staged)
    }

    /// Writes `text` to a temporary file in the target's folder, with the permissions that the
    /// target should have.
    fn stage(&mut self, change: &FileChange, text: &str) -> io::Result<TempPath> {
        let real = &change.target.real;
        let folder = real.parent().unwrap_or(real);
        self.make_folder(folder)?;
        let replaced = change.old.as_ref().map(|_| real);
        let permission_sources = replaced
            .into_iter()
            .chain(&change.readers.parts)
            .map(fs::metadata)
            .collect::<io::Result<Vec<_>>>()?;
        let mut file = tempfile::Builder::new()
            .prefix(&staged_names::prefix())
            .rand_bytes(staged_names::RANDOM_CHARACTERS)
            .make_in(folder, |path| {
                if change.readers.is_secret && change.old.is_none() {
                    permissions::create_private(path)
                } else {
                    permissions::create_like(path, &permission_sources)
                }
            })?;
        (self.before_each_write)()?;
        file.as_file_mut().write_all(text.as_bytes())?;
        // Syncing is slow, so it is skipped for new files that can be generated again after a power
        // cut.
        if change.old.is_some() || self.changes.moves_content {
            file.as_file().sync_data()?;
        }
        Ok(file.into_temp_path())
    }

    fn make_folder(&mut self, folder: &Path) -> io::Result<()> {
        let missing: Vec<_> = folder
            .ancestors()
            .take_while(|above| !above.exists())
            .collect();
        for above in missing.into_iter().rev() {
            (self.before_each_write)()?;
            match fs::create_dir(above) {
                Ok(()) => self.made_folders.push(above.to_owned()),
                // A parallel run, such as another `--shard` of the plan, has just created it.
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Fails if a target has changed since it was read. Staging many files takes long enough for an
    /// editor or another run to save one.
    fn check_unchanged(&self) -> Result<()> {
        for change in &self.changes.list {
            let real = &change.target.real;
            let has_changed = match fs::symlink_metadata(real) {
                Ok(metadata) => {
                    metadata.is_file()
                        && fs::read(real).is_ok_and(|bytes| Some(bytes) != change.old)
                }
                Err(_) => change.old.is_some(),
            };
            if has_changed {
                return Err(change.changed_meanwhile());
            }
        }
        Ok(())
    }

    fn rename_all(&mut self, staged: Vec<Staged<'_>>) -> Result<()> {
        let mut folders = BTreeSet::new();
        for Staged { change, file } in staged {
            let real = &change.target.real;
            let renamed = (self.before_each_write)().and_then(|()| Ok(file.persist(real)?));
            renamed.map_err(|error| {
                Error::io(
                    "replace it, so some files may be new and others still old (none is half \
                    written)",
                    &change.target.shown,
                    &error,
                )
            })?;
            folders.extend(real.parent());
        }
        if self.changes.moves_content {
            folders.extend(
                self.made_folders
                    .iter()
                    .filter_map(|folder| folder.parent()),
            );
            for folder in folders {
                // Windows and some network disks cannot sync a folder.
                let _ = fs::File::open(folder).and_then(|folder| folder.sync_all());
            }
        }
        Ok(())
    }

    /// Removes a file and, when pruning, the folders that this leaves empty.
    fn remove(&mut self, file: &Path) -> io::Result<()> {
        (self.before_each_write)()?;
        fs::remove_file(file)?;
        for folder in file.ancestors().skip(1) {
            let is_pruned = self
                .changes
                .pruned_roots
                .iter()
                .any(|root| folder.starts_with(root) && folder != root);
            // This fails, as it should, at the first folder that still holds something.
            if !is_pruned || fs::remove_dir(folder).is_err() {
                break;
            }
        }
        Ok(())
    }
}

/// Removes the folders that the commit created, if a failure has left them empty.
impl Drop for Commit<'_> {
    fn drop(&mut self) {
        for folder in self.made_folders.iter().rev() {
            let _ = fs::remove_dir(folder);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, HashSet};

    use super::*;
    use crate::fs::{Folder, Readers, TargetFile, names};

    const WRITTEN: [&str; 4] = ["a.yaml", "new/deep/b.yaml", "c.yaml", "d.yaml"];

    fn contents(root: &Path) -> BTreeMap<String, String> {
        let entries = walkdir::WalkDir::new(root)
            .min_depth(1)
            .into_iter()
            .map(Result::unwrap);
        entries
            .map(|entry| {
                (
                    names::below(root, entry.path()),
                    fs::read_to_string(entry.path()).unwrap_or("/".into()),
                )
            })
            .collect()
    }

    fn planned_changes(root: &Path) -> FileChanges {
        for name in ["a.yaml", "c.yaml", "stale.yaml"] {
            fs::write(root.join(name), "old").unwrap();
        }
        let mut folder = Folder::new(root).unwrap();
        let mut changes = FileChanges::default();
        changes.moves_content = true;
        for name in WRITTEN {
            let target = TargetFile {
                shown: name.into(),
                real: folder.resolve(name.as_ref()).unwrap(),
            };
            changes
                .put(target, Some("new".into()), Readers::default())
                .unwrap();
        }
        changes
            .prune(&folder, &HashSet::new(), |_, _| true)
            .unwrap();
        changes
    }

    fn commit_with(
        changes: &FileChanges,
        before_each_write: &mut dyn FnMut() -> io::Result<()>,
    ) -> Result<()> {
        Commit {
            changes,
            check_interrupt: &|| Ok(()),
            before_each_write,
            made_folders: Vec::new(),
        }
        .run()
    }

    #[test]
    fn whichever_write_fails_each_file_is_wholly_old_or_new() {
        let (mut untouched, mut partial) = (0, 0);
        for failing in 0.. {
            let root = tempfile::tempdir().unwrap();
            let changes = planned_changes(root.path());
            let before = contents(root.path());

            let mut calls = 0..;
            let outcome = commit_with(&changes, &mut || {
                if calls.next() == Some(failing) {
                    Err(io::ErrorKind::StorageFull.into())
                } else {
                    Ok(())
                }
            });

            let after = contents(root.path());
            for (name, text) in &after {
                let is_new = WRITTEN.contains(&name.as_str()) && text == "new";
                let is_needed_folder = text == "/" && after.contains_key(WRITTEN[1]);
                assert!(
                    is_new || is_needed_folder || before.get(name) == Some(text),
                    "write {failing} left {name}: {text}"
                );
            }
            if after["a.yaml"] == "new" || after["c.yaml"] == "new" {
                assert!(
                    WRITTEN.iter().all(|name| after.contains_key(*name)),
                    "new files come first"
                );
            }
            assert_eq!(
                after.contains_key("stale.yaml"),
                outcome.is_err(),
                "pruning comes last"
            );
            match outcome {
                Ok(()) => break,
                Err(error) if error.to_string().contains("nothing was changed") => {
                    assert_eq!(after, before);
                    untouched += 1;
                }
                Err(_) => partial += 1,
            }
        }
        assert_eq!(
            (untouched, partial),
            (6, 5),
            "two folders and four files staged; four renames and a removal"
        );
    }

    #[test]
    fn a_file_that_is_saved_during_staging_stops_the_commit() {
        let root = tempfile::tempdir().unwrap();
        let changes = planned_changes(root.path());
        let mut wanted = contents(root.path());
        wanted.insert("c.yaml".into(), "saved".into());
        let error = commit_with(&changes, &mut || {
            fs::write(root.path().join("c.yaml"), "saved")
        })
        .unwrap_err();
        assert!(
            error
                .to_string()
                .contains("c.yaml changed after it was read"),
            "{error}"
        );
        assert_eq!(contents(root.path()), wanted);
    }
}
