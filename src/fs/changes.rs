//! Plans which files a run will write and remove, without touching the disk.
//!
//! Every conflict is found here, such as two outputs with the same path, so a run that fails
//! changes nothing. `--diff` and `--check` show the plan, and `commit.rs` carries it out.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::folder::Folder;
use super::names;
use super::permissions::Readers;
use crate::diagnostic::{Error, Result};

/// The path of a file to write or remove.
pub struct TargetFile {
    /// For messages: the path as the user would type it.
    pub shown: PathBuf,
    /// The canonical path, with every symlink resolved.
    pub real: PathBuf,
}

/// One file to create, replace or remove.
pub struct FileChange {
    pub target: TargetFile,
    /// The content when the change was planned, or `None` if the file does not exist yet.
    pub old: Option<Vec<u8>>,
    /// The content to write, or `None` to remove the file.
    pub new: Option<String>,
    pub readers: Readers,
}

impl FileChange {
    /// The error for a file that another process has changed since we read it.
    pub fn changed_meanwhile(&self) -> Error {
        Error::new(format!(
            "{} changed after it was read, so nothing was written; run the command again",
            self.target.shown.display()
        ))
    }
}

/// All the changes of one run.
#[derive(Default)]
pub struct FileChanges {
    pub list: Vec<FileChange>,
    /// Whether an input file is replaced or removed. The new files may then hold the only copy of a
    /// resource, so the commit takes a lock and syncs to disk.
    pub moves_content: bool,
    /// Every output file, changed or not: from its canonical path to its path for messages.
    claimed: HashMap<PathBuf, PathBuf>,
    /// Every folder above those files.
    claimed_folders: HashSet<PathBuf>,
    /// The canonical paths of the output files, grouped by their lower-case form.
    by_lower_case: BTreeMap<String, Vec<PathBuf>>,
    /// The folders that are pruned. Subfolders that become empty are removed, but not these.
    pub(super) pruned_roots: Vec<PathBuf>,
    /// The folders in which a killed run of the same command could have left staged files.
    pub(super) staging_folders: BTreeSet<PathBuf>,
}

fn lower_case(path: &Path) -> String {
    path.to_string_lossy().to_lowercase()
}

impl FileChanges {
    /// Plans to write a file, or to remove it if `new` is `None`. A file that already has that
    /// content is not rewritten.
    pub fn put(&mut self, target: TargetFile, new: Option<String>, readers: Readers) -> Result<()> {
        self.claim(&target)?;
        if new.is_some() {
            let spellings = self.by_lower_case.entry(lower_case(&target.real));
            spellings.or_default().push(target.real.clone());
        }
        let old = current_content(&target)?;
        if old.as_deref() != new.as_deref().map(str::as_bytes) {
            self.list.push(FileChange {
                target,
                old,
                new,
                readers,
            });
        }
        Ok(())
    }

    /// Makes the commit delete any staged files that a killed run left in this file's folder.
    pub fn sweep_beside(&mut self, real: &Path) {
        if let Some(folder) = real
            .parent()
            .filter(|folder| !self.staging_folders.contains(*folder))
        {
            self.staging_folders.insert(folder.to_owned());
        }
    }

    /// Reserves a path for the output. Fails if another output file has the same path, or if one of
    /// the two needs the other's path as a folder.
    fn claim(&mut self, target: &TargetFile) -> Result<()> {
        let shown = target.shown.display();
        if self.claimed_folders.contains(&target.real) {
            return Err(Error::new(format!(
                "cannot write {shown}: another file needs it as a folder; give one of them \
                another name"
            )));
        }
        let new_paths: Vec<_> = target
            .real
            .ancestors()
            .take_while(|path| !self.claimed_folders.contains(*path))
            .collect();
        if let Some(other) = new_paths.iter().find_map(|path| self.claimed.get(*path)) {
            return Err(Error::new(format!(
                "cannot write both {} and {shown}: one would replace the other; give one of \
                them another name",
                other.display()
            )));
        }
        self.claimed_folders
            .extend(new_paths.into_iter().skip(1).map(Path::to_owned));
        self.claimed
            .insert(target.real.clone(), target.shown.clone());
        self.sweep_beside(&target.real);
        Ok(())
    }

    /// Fails if two files would have names that differ only in letter case. Call it after pruning.
    /// Input files that already clash in this way are accepted.
    pub fn check_letter_case(&self, is_input: impl Fn(&Path) -> bool) -> Result<()> {
        for spellings in self.by_lower_case.values() {
            if let [first, second, ..] = &spellings[..]
                && !spellings.iter().all(|real| is_input(real))
            {
                return Err(case_clash(&self.claimed[first], &self.claimed[second]));
            }
        }

        // A new file may also clash with an existing file that is not part of the output.
        let mut added = HashMap::new();
        let mut removed = HashSet::new();
        for FileChange {
            target, old, new, ..
        } in &self.list
        {
            if old.is_none() {
                added.insert(lower_case(&target.real), target);
            } else if new.is_none() {
                removed.insert(&target.real);
            }
        }
        let folders: BTreeSet<_> = added.values().filter_map(|new| new.real.parent()).collect();
        for folder in folders {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                let existing = entry.path();
                if let Some(new) = added.get(&lower_case(&existing))
                    && existing != new.real
                    && !removed.contains(&existing)
                {
                    return Err(case_clash(
                        &new.shown.with_file_name(entry.file_name()),
                        &new.shown,
                    ));
                }
            }
        }
        Ok(())
    }

    /// Plans to remove the files below `folder` that are not part of the output, and for which
    /// `is_stale(name, path)` is true. Hidden files stay, and so does everything at or below a
    /// canonical path in `spared`.
    pub fn prune(
        &mut self,
        folder: &Folder,
        spared: &HashSet<PathBuf>,
        is_stale: impl Fn(&str, &Path) -> bool,
    ) -> Result<()> {
        if !folder.real.exists() {
            return Ok(());
        }
        let entries = walkdir::WalkDir::new(&folder.real)
            .sort_by_file_name()
            .into_iter();
        for entry in
            entries.filter_entry(|entry| !names::is_hidden(entry) && !spared.contains(entry.path()))
        {
            let entry =
                entry.map_err(|error| Error::io("list it", &folder.shown, &error.into()))?;
            if entry.file_type().is_dir() {
                self.staging_folders.insert(entry.into_path());
                continue;
            }
            let name = entry
                .path()
                .strip_prefix(&folder.real)
                .unwrap_or(entry.path());
            if self.is_in_use(entry.path(), spared)
                || !is_stale(&names::of_path(name), entry.path())
            {
                continue;
            }
            // The old content is needed only to show a diff.
            let old = if entry.file_type().is_file() {
                fs::read(entry.path()).unwrap_or_default()
            } else {
                Vec::new()
            };
            let target = TargetFile {
                shown: folder.shown.join(name),
                real: entry.path().to_owned(),
            };
            self.list.push(FileChange {
                target,
                old: Some(old),
                new: None,
                readers: Readers::default(),
            });
        }
        self.pruned_roots.push(folder.real.clone());
        Ok(())
    }

    /// Whether `path` is an output or spared file, perhaps under another name: through a symlink,
    /// or in another letter case on a case-insensitive disk.
    fn is_in_use(&self, path: &Path, spared: &HashSet<PathBuf>) -> bool {
        let is_ours = |path: &Path| {
            self.claimed.contains_key(path)
                || self.claimed_folders.contains(path)
                || spared.contains(path)
        };
        if is_ours(path) || path.canonicalize().is_ok_and(|real| is_ours(&real)) {
            return true;
        }
        let mut spellings = self
            .by_lower_case
            .get(&lower_case(path))
            .into_iter()
            .flatten();
        spellings.any(|other| same_file::is_same_file(other, path).unwrap_or(false))
    }
}

fn case_clash(first: &Path, second: &Path) -> Error {
    Error::new(format!(
        "{} and {} differ only in letter case, so on macOS and Windows one would replace the \
        other; give one of them another name, or delete the one that is out of date",
        first.display(),
        second.display()
    ))
}

/// The file's bytes, or `None` if it does not exist.
fn current_content(target: &TargetFile) -> Result<Option<Vec<u8>>> {
    let TargetFile { shown, real } = target;
    match fs::metadata(real) {
        Ok(metadata) if metadata.is_file() => fs::read(real)
            .map(Some)
            .map_err(|error| Error::io("read it", shown, &error)),
        Ok(_) => Err(Error::new(format!(
            "cannot write {}: a folder or a special file has that name; move it away, or \
            choose another output",
            shown.display()
        ))),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Error::io("write it", shown, &error)),
    }
}
