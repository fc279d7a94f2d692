//! Plans the changes to the disk for one or more outcomes, and refuses any that would lose data.
//!
//! A command first tells [`Writes`] which files to protect, such as the overlay and its patches,
//! and adds the output files of each outcome. [`Writes::finish`] then checks every overwrite, adds
//! the removals for pruning, and returns the changes. Nothing is touched until [`commit`], so
//! `--diff` and `--check` show exactly what a real run would do.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use krm_kube::secrets;
use krm_yaml::SourceText;

use super::existing_file::{self, Overwrite};
use super::files::OutputFiles;
use super::outcome::PipelineOutcome;
use super::output_file::OutputFile;
use super::prune::{self, FolderToPrune};
use super::sops;
use crate::diagnostic::{Diagnostic, Error, Result, Severity, Sink};
use crate::fs::{self, FileChange, FileChanges, Folder, Readers, Sandbox, TargetFile};
use crate::kustomize;
use crate::process::Interrupt;
use crate::sources::{DeclaredInputs, SavedResource, Usage};

/// Whether every input and artifact made it into the output. After a partial run nothing is pruned,
/// because a file that looks stale may belong to the part that failed.
#[derive(Clone, Copy, PartialEq)]
pub enum Completeness {
    Complete,
    Partial,
}

/// The planned changes of a run, and the files that they must not harm. Files are identified by
/// their canonical paths, so a symlink cannot get around a protection.
#[derive(Default)]
pub struct Writes {
    changes: FileChanges,
    /// A cache of the output folders, by the path that the user gave.
    folders: HashMap<PathBuf, Folder>,
    to_prune: Vec<FolderToPrune>,
    /// What each input held when it was read. An input may be replaced, but is never pruned.
    inputs: HashMap<PathBuf, Arc<SourceText>>,
    /// Files that may be neither replaced nor pruned, each with a description for the error.
    protected: HashMap<PathBuf, &'static str>,
    /// Files that may be replaced, but are never pruned.
    never_pruned: HashSet<PathBuf>,
    /// A plan's outputs. Each is pruned only by its own artifact, not as part of an owned folder.
    outputs: HashSet<PathBuf>,
    /// Folders that a plan owns, where manifests outside all of its outputs are pruned.
    owned_folders: Vec<PathBuf>,
    /// Secrets of the old output whose values a `preserve` step keeps, but which the new output
    /// lacks.
    missing_secrets: Vec<SavedResource>,
    /// Whether pruning an owned folder keeps the files that hold Secrets. An artifact that this run
    /// leaves out may still need them.
    pub spares_owned_secrets: bool,
    /// Whether a kustomization was built. A pruned folder may then hold other kustomizations, whose
    /// files must be kept too.
    has_kustomization: bool,
}

impl Writes {
    /// Protects the files that a config names from being overwritten or pruned. A file that is only
    /// an argument of a command is just kept from pruning. `description` is as for `protect_file`.
    pub fn protect_config(
        &mut self,
        inputs: &DeclaredInputs,
        sandbox: &Sandbox,
        description: &'static str,
    ) {
        let real_paths = |usage| {
            let names = inputs.files(usage, sandbox).into_keys();
            names.filter_map(|name| sandbox.disk_path(&name).canonicalize().ok())
        };
        for usage in [
            Usage::TopConfig,
            Usage::Patch,
            Usage::Template,
            Usage::Content,
            Usage::ForProgram,
        ] {
            self.protected
                .extend(real_paths(usage).map(|real| (real, description)));
        }
        self.never_pruned
            .extend(real_paths(Usage::Argument).filter(|real| real.is_file()));
        for folder in real_paths(Usage::Tree) {
            self.protect_kustomization(kustomize::named_files(&folder));
        }
    }

    fn protect_kustomization(&mut self, real_paths: impl IntoIterator<Item = PathBuf>) {
        self.has_kustomization = true;
        for real in real_paths {
            self.protect_file(real, "a file of the kustomization");
        }
    }

    /// Makes it an error to overwrite the file at the canonical path `real`, and keeps it from
    /// pruning. `description` completes the error "FILE is …", as in "a parameter file".
    pub fn protect_file(&mut self, real: PathBuf, description: &'static str) {
        self.protected.insert(real, description);
    }

    /// Makes it an error to replace or remove the files that hold these Secrets.
    pub fn protect_secrets(&mut self, secrets: impl IntoIterator<Item = SavedResource>) {
        self.missing_secrets.extend(secrets);
    }

    /// The canonical paths of the protected files and folders.
    pub fn protected_paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.protected.keys()
    }

    /// A protected file or folder that is inside the folder `real`, or that contains it.
    pub fn input_overlapping(&self, real: &Path) -> Option<&PathBuf> {
        let inputs = self.protected.keys();
        inputs
            .filter(|input| input.starts_with(real) || real.starts_with(input))
            .min()
    }

    /// Marks `folder` as owned by a plan: manifests in it that are outside all `outputs` are
    /// pruned.
    pub fn prune_around(&mut self, folder: PathBuf, outputs: &[PathBuf]) {
        self.outputs.extend(outputs.iter().cloned());
        self.owned_folders.push(folder);
    }

    /// Plans the writes for the files of one outcome, and remembers its inputs so that they are not
    /// pruned.
    pub fn add(
        &mut self,
        outcome: &PipelineOutcome,
        files: OutputFiles,
        sink: &mut Sink,
    ) -> Result<()> {
        for text in &outcome.provenance.texts {
            if let Some(real) = &text.real_path {
                self.inputs.insert(real.clone(), text.source.clone());
            }
        }
        for real in &outcome.provenance.failed {
            self.protect_file(real.clone(), "an input that failed");
        }
        for file in &outcome.provenance.kustomization_files {
            self.protect_kustomization([fs::real_path(file)?]);
        }
        if files.are_in_place {
            for real in self.inputs.keys() {
                self.changes.sweep_beside(real);
            }
        }
        if let Some(folder) = files.prune
            && !sink.has_errors()
        {
            folder.rule.check_not_empty(&files.list, &folder.path)?;
            self.to_prune.push(folder);
        }
        for file in files.list {
            let target = self.target(&file)?;
            if files.are_in_place || self.inputs.contains_key(&target.real) {
                sops::check_file_stays_whole(&file.resources, &outcome.provenance.texts)?;
            }
            let readers = Readers {
                parts: file.source_files,
                is_secret: file
                    .resources
                    .iter()
                    .any(|resource| secrets::holds_values(resource.object())),
            };
            self.changes.put(target, file.text, readers)?;
        }
        Ok(())
    }

    /// Resolves an output file to its canonical path. Unless the user named the file, that path
    /// must stay inside the file's folder.
    fn target(&mut self, file: &OutputFile) -> Result<TargetFile> {
        let shown = file.path();
        if file.is_named_by_user {
            return Ok(TargetFile {
                real: fs::real_path(&shown)?,
                shown,
            });
        }
        let folder = match self.folders.entry(file.folder.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(Folder::new(&file.folder)?),
        };
        Ok(TargetFile {
            real: folder.resolve(&file.name)?,
            shown,
        })
    }

    /// Checks the planned writes, adds the removals for pruning, and returns all the changes. This
    /// is the last point at which a run can fail with nothing touched.
    pub fn finish(mut self, completeness: Completeness, sink: &mut Sink) -> Result<FileChanges> {
        for change in &self.changes.list {
            self.check_change(change, sink)?;
        }
        self.changes.moves_content = self
            .changes
            .list
            .iter()
            .any(|change| self.inputs.contains_key(&change.target.real));
        if completeness == Completeness::Complete {
            self.prune()?;
        }
        self.check_no_secret_is_lost()?;
        self.changes
            .check_letter_case(|real| self.inputs.contains_key(real))?;
        sink.fail_on_warnings()?;
        Ok(self.changes)
    }

    /// Plans the removal of stale files, first from output folders and then from owned folders.
    fn prune(&mut self) -> Result<()> {
        let mut never_pruned = std::mem::take(&mut self.never_pruned);
        let inputs = self.inputs.keys().chain(self.protected.keys());
        never_pruned.extend(inputs.cloned());
        for FolderToPrune { path, rule } in &self.to_prune {
            if self.has_kustomization {
                never_pruned.extend(prune::files_of_kustomizations_in(path));
            }
            self.changes
                .prune(&Folder::new(path)?, &never_pruned, |name, file| {
                    rule.is_stale(name, file)
                })?;
        }
        never_pruned.extend(self.outputs.iter().cloned());
        for path in &self.owned_folders {
            let folder = Folder::new(path)?;
            if !folder
                .real
                .ancestors()
                .any(|outer| self.outputs.contains(outer))
            {
                self.changes.prune(&folder, &never_pruned, |_, file| {
                    existing_file::is_prunable(file)
                        && !(self.spares_owned_secrets && existing_file::holds_secret(file))
                })?;
            }
        }
        Ok(())
    }

    /// Fails if a file that holds one of `missing_secrets` would be replaced or removed.
    fn check_no_secret_is_lost(&self) -> Result<()> {
        let changed: HashSet<_> = self
            .changes
            .list
            .iter()
            .map(|change| &change.target.real)
            .collect();
        let mut reported = HashSet::new();
        let mut errors = Vec::new();
        for secret in &self.missing_secrets {
            if changed.contains(&secret.file) && reported.insert(secret.key()) {
                let message = "this Secret would leave the output, and the value that `preserve` \
                    keeps would be lost; if it has a new name or namespace, make the same change \
                    in this file, and if it is no longer needed, delete it from this file";
                errors.push(secret.resource.diagnostic(Severity::Error, &[], message));
            }
        }
        Error::if_any(errors)
    }

    /// Fails if a change would overwrite an input that has been edited since it was read, a
    /// protected file, or content that looks hand-written.
    fn check_change(&self, change: &FileChange, sink: &mut Sink) -> Result<()> {
        let TargetFile { shown, real } = &change.target;
        if let Some(read) = self.inputs.get(real) {
            let now = change
                .old
                .clone()
                .and_then(|bytes| SourceText::decode("", bytes).ok());
            return if now.is_some_and(|now| now.text == read.text) {
                Ok(())
            } else {
                Err(change.changed_meanwhile())
            };
        }
        if let Some(description) = self.protected.get(real) {
            return Err(Error::new(format!(
                "{} is {description}, and would be overwritten; choose another output",
                shown.display()
            )));
        }
        let (Some(old), Some(new)) = (&change.old, &change.new) else {
            return Ok(());
        };
        let shown = shown.display();
        match existing_file::check_overwrite(real, old, new) {
            Overwrite::Safe => {}
            Overwrite::LosesListItems => sink.report(Diagnostic::warning(format!(
                "overwriting {shown}, which is not a manifest, removes list items from it; \
                if you added them by hand, add them to the input"
            ))),
            Overwrite::LosesWork => {
                return Err(Error::new(format!(
                    "{shown} would be overwritten, but it is not a manifest and has content that \
                    this run does not write; move it away, or delete it if it is an old copy of \
                    an input"
                )));
            }
        }
        Ok(())
    }
}

/// Makes the planned changes on the disk. If there are any, a signal such as Ctrl-C is deferred
/// until the commit checks for it, so that the process does not die in the middle of a write.
pub fn commit(changes: &FileChanges, interrupt: Interrupt) -> Result<()> {
    if !changes.list.is_empty() {
        interrupt.defer();
    }
    fs::commit(changes, &|| interrupt.check())
}
