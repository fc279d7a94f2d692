//! From the files of one or many outcomes to changes on the disk that lose nothing.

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

/// Whether every input and artifact made it into the output. If not, what looks stale may not be.
#[derive(Clone, Copy, PartialEq)]
pub enum Completeness {
    Complete,
    Partial,
}

/// All paths in here are real paths.
#[derive(Default)]
pub struct Writes {
    changes: FileChanges,
    folders: HashMap<PathBuf, Folder>,
    to_prune: Vec<FolderToPrune>,
    /// What each input held when it was read. It may be replaced, but is never pruned.
    inputs: HashMap<PathBuf, Arc<SourceText>>,
    /// What may be neither replaced nor pruned, and what it is.
    protected: HashMap<PathBuf, &'static str>,
    /// What is only never pruned.
    spared: HashSet<PathBuf>,
    /// The real paths of a plan's outputs, which only their own artifacts prune.
    outputs: HashSet<PathBuf>,
    owned_folders: Vec<PathBuf>,
    /// The preserved Secrets of the old output that the new one lacks.
    missing_secrets: Vec<SavedResource>,
    /// Whether owned folders keep their files with Secrets.
    pub spares_owned_secrets: bool,
    /// Whether a kustomization was built, whose siblings may lie in a pruned folder.
    has_tree: bool,
}

impl Writes {
    /// Keeps safe whatever a config names. `what` completes "this file is …".
    pub fn protect_config(
        &mut self,
        inputs: &DeclaredInputs,
        sandbox: &Sandbox,
        what: &'static str,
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
                .extend(real_paths(usage).map(|real| (real, what)));
        }
        self.spared
            .extend(real_paths(Usage::Argument).filter(|real| real.is_file()));
        for folder in real_paths(Usage::Tree) {
            self.protect_tree(kustomize::named_files(&folder));
        }
    }

    fn protect_tree(&mut self, real_paths: impl IntoIterator<Item = PathBuf>) {
        self.has_tree = true;
        for real in real_paths {
            self.protect_file(real, "a file of the kustomization");
        }
    }

    pub fn protect_file(&mut self, real: PathBuf, what: &'static str) {
        self.protected.insert(real, what);
    }

    /// Makes it an error to replace or remove the files that hold these Secrets.
    pub fn protect_secrets(&mut self, secrets: impl IntoIterator<Item = SavedResource>) {
        self.missing_secrets.extend(secrets);
    }

    /// A file or folder of the config that lies in this folder, or around it.
    pub fn input_overlapping(&self, real: &Path) -> Option<&PathBuf> {
        let inputs = self.protected.keys();
        inputs
            .filter(|input| input.starts_with(real) || real.starts_with(input))
            .min()
    }

    /// Has the manifests of a folder pruned that lie in none of these outputs.
    pub fn prune_around(&mut self, folder: PathBuf, outputs: &[PathBuf]) {
        self.outputs.extend(outputs.iter().cloned());
        self.owned_folders.push(folder);
    }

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
        for file in &outcome.provenance.tree_files {
            self.protect_tree([fs::real_path(file)?]);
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
                parts: file.parts,
                is_secret: file
                    .resources
                    .iter()
                    .any(|resource| secrets::holds_values(resource.object())),
            };
            self.changes.put(target, file.text, readers)?;
        }
        Ok(())
    }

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

    /// The last moment at which a run can fail with nothing touched.
    pub fn finish(mut self, completeness: Completeness, sink: &mut Sink) -> Result<FileChanges> {
        for change in &self.changes.list {
            self.check(change, sink)?;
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

    fn prune(&mut self) -> Result<()> {
        let mut spared = std::mem::take(&mut self.spared);
        let inputs = self.inputs.keys().chain(self.protected.keys());
        spared.extend(inputs.cloned());
        for FolderToPrune { path, rule } in &self.to_prune {
            if self.has_tree {
                spared.extend(prune::files_of_trees_in(path));
            }
            self.changes
                .prune(&Folder::new(path)?, &spared, |name, file| {
                    rule.is_stale(name, file)
                })?;
        }
        spared.extend(self.outputs.iter().cloned());
        for path in &self.owned_folders {
            let folder = Folder::new(path)?;
            if !folder
                .real
                .ancestors()
                .any(|outer| self.outputs.contains(outer))
            {
                self.changes.prune(&folder, &spared, |_, file| {
                    existing_file::is_prunable(file)
                        && !(self.spares_owned_secrets && existing_file::holds_secret(file))
                })?;
            }
        }
        Ok(())
    }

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

    fn check(&self, change: &FileChange, sink: &mut Sink) -> Result<()> {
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
        if let Some(what) = self.protected.get(real) {
            return Err(Error::new(format!(
                "{} is {what}, and would be overwritten; choose another output",
                shown.display()
            )));
        }
        let (Some(old), Some(new)) = (&change.old, &change.new) else {
            return Ok(());
        };
        let shown = shown.display();
        match existing_file::judge_overwrite(real, old, new) {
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

pub fn commit(changes: &FileChanges, interrupt: Interrupt) -> Result<()> {
    if !changes.list.is_empty() {
        interrupt.defer();
    }
    fs::commit(changes, &|| interrupt.check())
}
