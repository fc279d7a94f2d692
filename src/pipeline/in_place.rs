//! `-i`: sending resources back to the files that they came from.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use indexmap::IndexMap;

use super::input::InputText;
use super::outcome::PipelineOutcome;
use super::output_file::{OutputFile, format_of_name, text_of_file, usual_style};
use crate::diagnostic::{Error, Result, Sink};
use crate::fs::ListedFile;
use crate::stream::write::{self, Grouping, OutputFormat};
use crate::stream::{Resource, layout};

/// An input that can be written to.
#[derive(Clone, Copy)]
struct InputFile<'a> {
    text: &'a InputText,
    file: &'a ListedFile,
}

#[derive(PartialEq, Eq, Hash)]
struct FileLocation {
    folder: PathBuf,
    name: PathBuf,
}

/// Each resource goes back to its file. A slice goes beside its input, and an added resource to the
/// first input, or beside it if that came from a folder. A file whose resources are all gone is
/// removed.
pub fn files(outcome: &PipelineOutcome, sink: &mut Sink) -> Result<Vec<OutputFile>> {
    let inputs = input_files(outcome)?;
    let mut by_location: IndexMap<FileLocation, Vec<Resource>> = IndexMap::new();
    for resource in layout::arrange(&outcome.stream, outcome.wants_kustomization)? {
        by_location
            .entry(location(&resource, &inputs))
            .or_default()
            .push(resource);
    }

    let mut left_over: HashMap<_, _> = inputs
        .iter()
        .map(|input| (input.file.path(), *input))
        .collect();
    let mut files = Vec::new();
    for (location, resources) in by_location {
        let replaced = left_over.remove(&location.folder.join(&location.name));
        files.extend(written_file(location, resources, replaced, &inputs, sink)?);
    }
    for input in &inputs {
        if left_over.contains_key(&input.file.path()) && !input.text.source.text.is_empty() {
            files.push(emptied_file(input.file));
        }
    }
    Ok(files)
}

/// There is at least one.
fn input_files(outcome: &PipelineOutcome) -> Result<Vec<InputFile<'_>>> {
    let mut inputs = Vec::new();
    for text in &outcome.provenance.texts {
        match &text.file {
            Some(file) if file.real.is_some() => inputs.push(InputFile { text, file }),
            _ => {
                return Err(Error::new(format!(
                    "-i needs files, but {} is none",
                    text.source.name
                )));
            }
        }
    }
    let first = inputs
        .first()
        .ok_or_else(|| Error::new("-i needs files, but there are none"))?;
    if outcome.wants_kustomization
        && inputs
            .iter()
            .any(|input| input.file.folder != first.file.folder)
    {
        return Err(Error::new(
            "`kustomization: true` lists the files of one folder; give -i one folder, or use -o",
        ));
    }
    Ok(inputs)
}

fn location(resource: &Resource, inputs: &[InputFile<'_>]) -> FileLocation {
    let is_added = resource.origin.input.is_none();
    let file = inputs[resource.origin.input.unwrap_or(0)].file;
    let joins_first =
        is_added && resource.sliced.is_none() && resource.is_manifest() && file.is_named_by_user;
    let name = if joins_first {
        &file.name
    } else {
        resource.file().as_path()
    };
    FileLocation {
        folder: file.folder.clone(),
        name: name.to_owned(),
    }
}

/// None if it is an input that stays as it is.
fn written_file(
    location: FileLocation,
    resources: Vec<Resource>,
    replaced: Option<InputFile<'_>>,
    inputs: &[InputFile<'_>],
    sink: &mut Sink,
) -> Result<Option<OutputFile>> {
    let FileLocation { folder, name } = location;
    let path = folder.join(&name);
    if replaced.is_none() && path.exists() {
        return Err(Error::new(format!(
            "{} was not read, but would be overwritten; move it away, or use -o",
            path.display()
        )));
    }
    let has_slices = resources.iter().any(|resource| resource.sliced.is_some());
    let grouping = if has_slices {
        Grouping::Files
    } else {
        Grouping::AsRead
    };
    // A `.json` file that is not quite JSON is mended only when it has to be written anyway.
    if let Some(input) = replaced
        && format_of_name(&name) == OutputFormat::Json
        && input
            .text
            .is(&write::text(&resources, grouping, usual_style(&resources))?)
    {
        return Ok(None);
    }
    let text = text_of_file(&name, &resources, grouping, None, sink)?;
    if replaced.is_some_and(|input| input.text.is(&text)) {
        return Ok(None);
    }

    let sources: BTreeSet<usize> = resources
        .iter()
        .filter_map(|resource| resource.origin.input)
        .collect();
    let mut file = OutputFile::new(&folder, name, text, resources);
    file.parts = sources
        .into_iter()
        .filter_map(|index| inputs[index].file.real.clone())
        .collect();
    file.is_named_by_user = replaced.is_some_and(|input| input.file.is_named_by_user);
    Ok(Some(file))
}

fn emptied_file(input: &ListedFile) -> OutputFile {
    let mut file = OutputFile::new(&input.folder, input.name.clone(), String::new(), Vec::new());
    file.is_named_by_user = input.is_named_by_user;
    // Removing the target of a link would leave the link dangling.
    if !input.path().is_symlink() {
        file.text = None;
    }
    file
}
