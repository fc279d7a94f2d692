//! Lays out the files for `-i` (`--in-place`), which writes resources back to the files that they
//! were read from.
//!
//! Files that no step changed are left out, so they are not touched. Steps can also add, drop and
//! `slice` resources, so an in-place run may create and remove files too.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use indexmap::IndexMap;

use super::input::InputText;
use super::outcome::PipelineOutcome;
use super::output_file::{OutputFile, default_style, format_of_name, text_of_file};
use crate::diagnostic::{Error, Result, Sink};
use crate::fs::ListedFile;
use crate::stream::write::{self, Grouping, OutputFormat};
use crate::stream::{Resource, layout};

/// An input that is a file on disk, and so can be written back.
#[derive(Clone, Copy)]
struct InputFile<'a> {
    text: &'a InputText,
    file: &'a ListedFile,
}

/// An output file's path, as a folder and a name below that folder.
#[derive(PartialEq, Eq, Hash)]
struct FileLocation {
    folder: PathBuf,
    name: PathBuf,
}

/// The files that an in-place run must write or remove.
///
/// Each resource goes back to its file, and a sliced resource to a new file in its input's folder.
/// A resource that a step added is appended to the first input file, or gets a file of its own if
/// that input was found by listing a folder. A file that has no resources left is removed.
pub fn files(outcome: &PipelineOutcome, sink: &mut Sink) -> Result<Vec<OutputFile>> {
    let inputs = input_files(outcome)?;
    let mut by_location: IndexMap<FileLocation, Vec<Resource>> = IndexMap::new();
    for resource in layout::arrange(&outcome.stream, outcome.wants_kustomization)? {
        by_location
            .entry(location(&resource, &inputs))
            .or_default()
            .push(resource);
    }

    let mut inputs_without_resources: HashMap<_, _> = inputs
        .iter()
        .map(|input| (input.file.path(), *input))
        .collect();
    let mut files = Vec::new();
    for (location, resources) in by_location {
        let replaced = inputs_without_resources.remove(&location.folder.join(&location.name));
        files.extend(file_to_write(location, resources, replaced, &inputs, sink)?);
    }
    for input in &inputs {
        if inputs_without_resources.contains_key(&input.file.path())
            && !input.text.source.text.is_empty()
        {
            files.push(emptied_file(input.file));
        }
    }
    Ok(files)
}

/// The inputs, in the order of `ResourceOrigin::input`. Fails if there are none, or if one is not a
/// file, such as stdin.
fn input_files(outcome: &PipelineOutcome) -> Result<Vec<InputFile<'_>>> {
    let mut inputs = Vec::new();
    for text in &outcome.provenance.texts {
        match &text.file {
            Some(file) if file.real.is_some() => inputs.push(InputFile { text, file }),
            _ => {
                return Err(Error::new(format!(
                    "-i needs files, but {} is not a file; name files with -f, or use -o",
                    text.source.name
                )));
            }
        }
    }
    let first = inputs.first().ok_or_else(|| {
        Error::new(
            "-i needs files, but there are none; name files or a folder of \
            manifests with -f",
        )
    })?;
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

/// The file that a resource goes to, by the rules described at [`files`].
fn location(resource: &Resource, inputs: &[InputFile<'_>]) -> FileLocation {
    let is_added = resource.origin.input.is_none();
    let file = inputs[resource.origin.input.unwrap_or(0)].file;
    let joins_first_input =
        is_added && resource.sliced.is_none() && resource.is_manifest() && file.is_named_by_user;
    let name = if joins_first_input {
        &file.name
    } else {
        resource.file().as_path()
    };
    FileLocation {
        folder: file.folder.clone(),
        name: name.to_owned(),
    }
}

/// The file to write at `location`, or `None` if it is an input whose text would not change.
/// `replaced` is the input that is at that location, if any.
fn file_to_write(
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
    // A `.json` file that is not strictly JSON is converted only if it has changed anyway.
    if let Some(input) = replaced
        && format_of_name(&name) == OutputFormat::Json
        && input.text.has_content(&write::text(
            &resources,
            grouping,
            default_style(&resources),
        )?)
    {
        return Ok(None);
    }
    let text = text_of_file(&name, &resources, grouping, None, sink)?;
    if replaced.is_some_and(|input| input.text.has_content(&text)) {
        return Ok(None);
    }

    let sources: BTreeSet<usize> = resources
        .iter()
        .filter_map(|resource| resource.origin.input)
        .collect();
    let mut file = OutputFile::new(&folder, name, text, resources);
    file.source_files = sources
        .into_iter()
        .filter_map(|index| inputs[index].file.real.clone())
        .collect();
    file.is_named_by_user = replaced.is_some_and(|input| input.file.is_named_by_user);
    Ok(Some(file))
}

/// Removes an input that has no resources left, or empties it if it is a symlink.
fn emptied_file(input: &ListedFile) -> OutputFile {
    let mut file = OutputFile::new(&input.folder, input.name.clone(), String::new(), Vec::new());
    file.is_named_by_user = input.is_named_by_user;
    // Removing the target of a symlink would leave the link dangling.
    if !input.path().is_symlink() {
        file.text = None;
    }
    file
}
