//! Lays out the result of a run as files, for `-o`, `-i`, `slice` and a plan's outputs.
//!
//! This module decides which resources go into which file, and makes each file's text. For example,
//! with `-f vendor/ -o deploy/` the resources of `vendor/app.yaml` go to `deploy/app.yaml`. Nothing
//! is written here: `writes.rs` takes the [`OutputFiles`] and plans the changes to the disk.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::in_place;
use super::outcome::{PipelineOutcome, Results};
use super::output_file::{OutputFile, format_of_name, style_for, text_of_file};
use super::prune::{FolderToPrune, Prune};
use crate::diagnostic::{Error, Result, Sink};
use crate::fs::names;
use crate::stream::Resource;
use crate::stream::layout::{self, KUSTOMIZATION};
use crate::stream::write::{self, Grouping, OutputFormat, Style};

/// Where the resources of a run are to be written.
pub enum OutputDestination {
    /// `-o DIR`: each resource goes to its own file's name below `path`. A `format` also changes
    /// the extension of names that came from the input, so `app.yaml` may become `app.json`.
    Folder {
        path: PathBuf,
        format: Option<OutputFormat>,
        prune: Option<Prune>,
    },
    /// For the `slice` command: like `Folder`, but leaves out resources that were not given a file.
    Slices { path: PathBuf, prune: Option<Prune> },
    /// `-o FILE`: all resources go to that one file, as they would go to stdout.
    NamedFile {
        path: PathBuf,
        format: Option<OutputFormat>,
    },
    /// All resources go to one file below a folder.
    File { folder: PathBuf, name: PathBuf },
    /// `-i`: each resource goes back to the file that it was read from.
    InPlace,
}

/// The files of one outcome, with their text, before they are compared with the disk.
pub struct OutputFiles {
    pub list: Vec<OutputFile>,
    /// The folder to remove stale files from, if pruning was asked for.
    pub(super) prune: Option<FolderToPrune>,
    pub(super) are_in_place: bool,
}

impl PipelineOutcome {
    /// Assigns each resource to a file of the destination, and makes the text of each file.
    pub fn files(&self, destination: OutputDestination, sink: &mut Sink) -> Result<OutputFiles> {
        let mut files = OutputFiles {
            list: Vec::new(),
            prune: None,
            are_in_place: false,
        };
        match destination {
            OutputDestination::Folder {
                path,
                format,
                prune,
            } => {
                files.list = files_in_folder(
                    layout::arrange(&self.stream, self.wants_kustomization)?,
                    &path,
                    format,
                    sink,
                )?;
                files.prune = prune.map(|rule| FolderToPrune { path, rule });
            }
            OutputDestination::Slices { path, prune } => {
                let mut resources = layout::arrange(&self.stream, self.wants_kustomization)?;
                resources.retain(|resource| resource.sliced.is_some());
                files.list = files_in_folder(resources, &path, None, sink)?;
                files.prune = prune.map(|rule| FolderToPrune { path, rule });
            }
            OutputDestination::NamedFile { path, format } => {
                let is_named_json = format_of_name(&path) == OutputFormat::Json;
                let format = format.or(is_named_json.then_some(OutputFormat::Json));
                let text = if self.provenance.request.is_some() {
                    self.text(format, Results::WithoutNotes, sink, &mut |_| {})?
                } else {
                    write::text(
                        self.stream.resources(),
                        Grouping::AsRead,
                        style_for(&path, format, Style::Yaml),
                    )?
                };
                let mut file = OutputFile::new(
                    Path::new(""),
                    path,
                    text,
                    self.stream.resources().cloned().collect(),
                );
                file.is_named_by_user = true;
                files.list.push(file);
            }
            OutputDestination::File { folder, name } => {
                let text = write::text(
                    self.stream.resources(),
                    Grouping::AsRead,
                    style_for(&name, None, Style::Yaml),
                )?;
                let resources = self.stream.resources().cloned().collect();
                files
                    .list
                    .push(OutputFile::new(&folder, name, text, resources));
            }
            OutputDestination::InPlace => {
                files.list = in_place::files(self, sink)?;
                files.are_in_place = true;
            }
        }
        Ok(files)
    }

    /// Fails if an output file would overwrite an input file with only some of that input's
    /// resources. That can happen when `slice` writes into the folder that it reads from.
    pub fn check_inputs_stay_whole(&self, files: &OutputFiles) -> Result<()> {
        let input_index_of = |resource: &Resource| {
            if resource.is_blank() || resource.is_empty_list() {
                None
            } else {
                resource.origin.input
            }
        };
        let mut resource_counts = vec![0; self.provenance.texts.len()];
        for input in self.stream.resources().filter_map(input_index_of) {
            resource_counts[input] += 1;
        }
        let texts = self.provenance.texts.iter().enumerate();
        let inputs: HashMap<_, _> = texts
            .filter_map(|(index, text)| Some((text.real_path.as_ref()?, index)))
            .collect();
        for file in &files.list {
            let Some(&input) = file
                .path()
                .canonicalize()
                .ok()
                .and_then(|real| inputs.get(&real))
            else {
                continue;
            };
            let kept_count = file
                .resources
                .iter()
                .filter(|resource| input_index_of(resource) == Some(input))
                .count();
            if kept_count < resource_counts[input] {
                return Err(Error::new(format!(
                    "{} is an input, and would be replaced with only a part of it; \
                    choose another folder or template",
                    file.path().display()
                )));
            }
        }
        Ok(())
    }
}

/// Groups the resources by file name, and makes one output file below `folder` for each name.
fn files_in_folder(
    resources: Vec<Resource>,
    folder: &Path,
    format: Option<OutputFormat>,
    sink: &mut Sink,
) -> Result<Vec<OutputFile>> {
    let mut by_name: IndexMap<PathBuf, Vec<Resource>> = IndexMap::new();
    for resource in resources {
        check_orchestrator_file(&resource)?;
        by_name
            .entry(file_name(&resource, format))
            .or_default()
            .push(resource);
    }
    let mut files = Vec::with_capacity(by_name.len());
    for (name, resources) in by_name {
        let format = if name == Path::new(KUSTOMIZATION) {
            None
        } else {
            format
        };
        let text = text_of_file(&name, &resources, Grouping::Files, format, sink)?;
        files.push(OutputFile::new(folder, name, text, resources));
    }
    Ok(files)
}

/// Rejects an unsafe or hidden file name that came from the path annotation that kpt or kustomize
/// sets. The annotation is part of the resource, so it is trusted no more than a resource name that
/// a `slice` template puts into a path.
fn check_orchestrator_file(resource: &Resource) -> Result<()> {
    if resource.sliced.is_some() || !resource.origin.is_named_by_orchestrator {
        return Ok(());
    }
    let name = resource.file().as_str();
    let is_hidden = names::hidden_parts(name).next().is_some();
    match names::problem(name).or(is_hidden.then_some("a part of it is hidden")) {
        Some(problem) => Err(resource.error(
            &[],
            format!("cannot be written to `{name}`: {problem}; choose a file with `slice`"),
        )),
        None => Ok(()),
    }
}

/// The resource's file name below the output folder. A name that came from the input gets the
/// extension of `format`; a name that a `slice` step chose is kept.
fn file_name(resource: &Resource, format: Option<OutputFormat>) -> PathBuf {
    let name = resource.file().as_path();
    let is_from_input = resource.sliced.is_none() && name != Path::new(KUSTOMIZATION);
    match format {
        Some(format) if is_from_input && format != format_of_name(name) => {
            name.with_extension(if format == OutputFormat::Json {
                "json"
            } else {
                "yaml"
            })
        }
        _ => name.to_owned(),
    }
}
