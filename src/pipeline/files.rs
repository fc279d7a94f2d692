//! The result of a run, as files.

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

pub enum OutputDestination {
    /// Each resource goes to its file below this folder. A format also changes the names that came
    /// from inputs.
    Folder {
        path: PathBuf,
        format: Option<OutputFormat>,
        prune: Option<Prune>,
    },
    /// Like a folder, but what has not been sliced is left out.
    Slices {
        path: PathBuf,
        prune: Option<Prune>,
    },
    /// All resources go to the one file that the user has named, as they would go to stdout.
    NamedFile {
        path: PathBuf,
        format: Option<OutputFormat>,
    },
    /// All resources go to one file below a folder.
    File {
        folder: PathBuf,
        name: PathBuf,
    },
    InPlace,
}

pub struct OutputFiles {
    pub list: Vec<OutputFile>,
    pub(super) prune: Option<FolderToPrune>,
    pub(super) are_in_place: bool,
}

impl PipelineOutcome {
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
                files.list = in_folder(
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
                files.list = in_folder(resources, &path, None, sink)?;
                files.prune = prune.map(|rule| FolderToPrune { path, rule });
            }
            OutputDestination::NamedFile { path, format } => {
                let format =
                    format
                        .or((format_of_name(&path) == OutputFormat::Json)
                            .then_some(OutputFormat::Json));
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

    /// Fails if a file would replace an input with only a part of it.
    pub fn check_inputs_stay_whole(&self, files: &OutputFiles) -> Result<()> {
        let counts_for = |resource: &Resource| {
            if resource.is_blank() || resource.is_empty_list() {
                None
            } else {
                resource.origin.input
            }
        };
        let mut sizes = vec![0; self.provenance.texts.len()];
        for input in self.stream.resources().filter_map(counts_for) {
            sizes[input] += 1;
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
            if file
                .resources
                .iter()
                .filter(|resource| counts_for(resource) == Some(input))
                .count()
                < sizes[input]
            {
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

fn in_folder(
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

/// An annotation is a value from a resource, as much as a name in a template is.
fn check_orchestrator_file(resource: &Resource) -> Result<()> {
    if resource.sliced.is_some() || !resource.origin.is_named_by_orchestrator {
        return Ok(());
    }
    let name = resource.file().as_str();
    let is_hidden = names::hidden_parts(name).next().is_some();
    match names::problem(name).or(is_hidden.then_some("a part of it is hidden")) {
        Some(fault) => Err(resource.error(
            &[],
            format!("cannot have the file `{name}`: {fault}; give it another with `slice`"),
        )),
        None => Ok(()),
    }
}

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
