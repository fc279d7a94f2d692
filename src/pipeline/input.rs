//! Reads the input of a run: the files, folders and stdin that `-f` names, or a text that the
//! caller already has, such as a KRM function's ResourceList.
//!
//! The result is an [`Input`]: the resources, and a [`Provenance`] that records where they came
//! from. The output stage needs that record to edit files in place, to reply to a ResourceList, and
//! to avoid pruning an input.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use krm_kube::annotations::HELM_PREFIX;
use krm_kube::{ObjectRole, helm};
use krm_yaml::{Document, SourceText};

use crate::diagnostic::{Result, Sink};
use crate::fs::{self, ListedFile, Listing};
use crate::sources::{Environment, OnError};
use crate::stream::read::{self, ResourceLists};
use crate::stream::write::{JsonRule, Style};
use crate::stream::{Resource, ResourceOrigin, resource_list};

/// The text of one input: a file, stdin, or a string from the caller.
pub struct InputText {
    pub source: Arc<SourceText>,
    /// `None` for stdin, and for a caller's string.
    pub file: Option<ListedFile>,
    /// The canonical path. Stdin has one too if the shell has redirected it from a file.
    pub real_path: Option<PathBuf>,
}

impl InputText {
    /// Whether Helm sent this text to us as its post-renderer, going by the annotations it adds.
    pub fn is_from_helm(&self) -> bool {
        self.file.is_none()
            && memchr::memmem::find(self.source.text.as_bytes(), HELM_PREFIX.as_bytes()).is_some()
    }

    /// The text, with its byte order mark put back if it had one.
    pub fn with_bom(&self) -> String {
        [
            if self.source.has_bom { "\u{feff}" } else { "" },
            &self.source.text,
        ]
        .concat()
    }

    /// Whether writing `text` would change nothing. The decoded text is compared, so a UTF-16 file
    /// that no step changed is left as it is.
    pub fn has_content(&self, text: &str) -> bool {
        let content = if self.source.has_bom {
            text.strip_prefix('\u{feff}')
        } else {
            Some(text)
        };
        content == Some(&self.source.text)
    }
}

/// Where the resources of a run came from.
#[derive(Default)]
pub struct Provenance {
    /// Every input that was read. `ResourceOrigin::input` is an index into this list.
    pub texts: Vec<InputText>,
    /// The canonical paths of the files that `--keep-going` skipped after an error.
    pub failed: Vec<PathBuf>,
    /// The files that were read to build a kustomization, if the input is one.
    pub kustomization_files: Vec<PathBuf>,
    /// The ResourceList, if that is the whole input. The output is then a reply to it.
    pub request: Option<Document>,
    /// How many of `texts` are JSON.
    json_count: usize,
}

impl Provenance {
    pub fn of_kustomization(kustomization_files: Vec<PathBuf>) -> Self {
        Self {
            kustomization_files,
            ..Self::default()
        }
    }

    /// The output style to use without `--format`: JSON if every input is JSON, or else YAML.
    pub fn style(&self) -> Style {
        let is_json = self.json_count > 0 && self.json_count == self.texts.len();
        if is_json {
            Style::Json(JsonRule::KeepText)
        } else {
            Style::Yaml
        }
    }
}

/// The resources that a run starts with, and where they came from.
#[derive(Default)]
pub struct Input {
    pub(super) resources: Vec<Resource>,
    pub(super) provenance: Provenance,
}

impl Input {
    /// An input of resources that are already loaded, such as those from a plan's sources.
    pub fn of_resources(resources: Vec<Resource>) -> Self {
        Self {
            resources,
            provenance: Provenance::default(),
        }
    }

    /// An input of one parsed text. If the text is a ResourceList, the output is a reply to it.
    pub fn of_text(
        source: Arc<SourceText>,
        documents: Vec<Document>,
        environment: &Environment<'_>,
        sink: &mut Sink,
    ) -> Result<Self> {
        let mut input = Self::default();
        input.add(
            InputText {
                source,
                file: None,
                real_path: None,
            },
            documents,
            ResourceLists::TakeApart,
            sink,
        )?;
        input.pass_through_config_items(environment);
        Ok(input)
    }

    pub fn resources(&self) -> &[Resource] {
        &self.resources
    }

    pub fn into_resources(self) -> Vec<Resource> {
        self.resources
    }

    /// Whether writing to this `-o` would replace an input file, as `-f app -o app` does.
    pub fn is_replaced_by_output(&self, output: &Path) -> bool {
        let mut files = self
            .provenance
            .texts
            .iter()
            .filter_map(|text| text.file.as_ref());
        let real_output = output.canonicalize().ok();
        real_output.is_some_and(|output| {
            files.any(|file| {
                file.real
                    .as_ref()
                    .is_some_and(|real| *real == output || *real == output.join(&file.name))
            })
        })
    }

    /// How many inputs (files or stdin) were read.
    pub fn text_count(&self) -> usize {
        self.provenance.texts.len()
    }

    /// Adds the resources in `documents`, which were parsed from `text`.
    fn add(
        &mut self,
        text: InputText,
        documents: Vec<Document>,
        resource_lists: ResourceLists,
        sink: &mut Sink,
    ) -> Result<()> {
        let request = match resource_lists {
            ResourceLists::TakeApart => resource_list::find(&documents).cloned(),
            ResourceLists::Keep => None,
        };
        let mut origin = match &text.file {
            Some(file) if file.real.is_some() && request.is_none() => {
                ResourceOrigin::named(&file.name)
            }
            _ => ResourceOrigin::unnamed(),
        };
        origin.input = Some(self.provenance.texts.len());

        let mut resources;
        if let Some(request) = request {
            resource_list::check(request.root())?;
            resources = read::resources(
                vec![request.clone()],
                origin,
                ResourceLists::TakeApart,
                sink,
            );
            read::adopt_orchestrator_files(&mut resources);
            self.provenance.request = Some(request);
        } else {
            resources = read::resources(documents, origin, ResourceLists::Keep, sink);
        }
        self.provenance.json_count +=
            usize::from(resources.first().is_some_and(|first| first.origin.is_json));
        // There is usually only one input, and appending would copy all of its resources.
        if self.resources.is_empty() {
            self.resources = resources;
        } else {
            self.resources.append(&mut resources);
        }
        self.provenance.texts.push(text);
        Ok(())
    }

    /// Hides the config's own patch and template files from the steps. kpt sends every file of a
    /// package among the ResourceList's items, and those files look like manifests.
    fn pass_through_config_items(&mut self, environment: &Environment<'_>) {
        if self.provenance.request.is_none() {
            return;
        }
        let fragments = environment.fragments();
        for item in self
            .resources
            .iter_mut()
            .filter(|item| item.origin.is_named_by_orchestrator)
        {
            if fragments.contains_key(item.file().as_str()) {
                item.role = ObjectRole::PassThrough;
            }
        }
    }
}

/// Reads the files, folders and stdin that the user has named.
pub struct InputReader<'a> {
    /// Which files of a folder to read.
    pub listing: Listing,
    /// How to read a ResourceList that is the only input. One among several inputs is always kept.
    pub resource_lists: ResourceLists,
    /// The `-o` folder. If it is inside an input folder, its files are the last run's results, and
    /// are not read.
    pub output_folder: Option<&'a Path>,
    pub environment: &'a Environment<'a>,
}

enum InputLocation {
    Stdin,
    File(ListedFile),
}

impl InputReader<'_> {
    /// Reads the paths in order. `-` means stdin, and so does an empty list.
    pub fn read(&self, paths: &[PathBuf], sink: &mut Sink) -> Result<Input> {
        let locations = self.locations(paths);
        let resource_lists = if locations.len() == 1 {
            self.resource_lists
        } else {
            ResourceLists::Keep
        };
        let sandbox = self.environment.sandbox;
        // The config's patch and template files may be in an input folder. They look like
        // manifests, but must pass through to the output unchanged.
        let fragments = self.environment.fragments().into_keys();
        let fragments: HashSet<_> = fragments
            .filter_map(|name| sandbox.disk_path(&name).canonicalize().ok())
            .collect();

        let mut input = Input::default();
        for location in locations {
            let real = match &location {
                Ok(InputLocation::File(file)) => file.real.clone(),
                _ => None,
            };
            match location.and_then(parse) {
                Ok((text, documents))
                    if real.as_ref().is_some_and(|real| fragments.contains(real)) =>
                {
                    let first = input.resources.len();
                    input.add(text, documents, ResourceLists::Keep, &mut sink.fork())?;
                    for resource in &mut input.resources[first..] {
                        resource.role = ObjectRole::PassThrough;
                    }
                }
                Ok((text, documents)) => input.add(text, documents, resource_lists, sink)?,
                Err(error) if self.environment.on_error == OnError::KeepGoing => {
                    sink.report_error(error);
                    input.provenance.failed.extend(real);
                }
                Err(error) => return Err(error),
            }
        }
        input.pass_through_config_items(self.environment);
        Ok(input)
    }

    /// Expands folders to their files, keeping the order and dropping duplicates.
    fn locations(&self, paths: &[PathBuf]) -> Vec<Result<InputLocation>> {
        let mut locations = Vec::new();
        let mut seen = HashSet::new();
        let stdin = [PathBuf::from("-")];
        for path in if paths.is_empty() { &stdin } else { paths } {
            if *path == stdin[0] {
                if seen.insert(path.clone()) {
                    locations.push(Ok(InputLocation::Stdin));
                }
                continue;
            }
            let skipped_folder = self.output_folder_to_skip(path);
            for file in self.listing.files(path) {
                if let Ok(ListedFile {
                    real: Some(real), ..
                }) = &file
                {
                    let is_old_output = skipped_folder
                        .as_ref()
                        .is_some_and(|skipped_folder| real.starts_with(skipped_folder));
                    if is_old_output || !seen.insert(real.clone()) {
                        continue;
                    }
                }
                locations.push(file.map(InputLocation::File));
            }
        }
        locations
    }

    /// The canonical path of the output folder, whose files are skipped when `input` is listed.
    /// Returns `None` if `input` is itself in that folder, as the user then wants those files.
    fn output_folder_to_skip(&self, input: &Path) -> Option<PathBuf> {
        let output = self.output_folder?.canonicalize().ok()?;
        let is_asked_for = input
            .canonicalize()
            .is_ok_and(|input| input.starts_with(&output));
        (!is_asked_for).then_some(output)
    }
}

fn parse(location: InputLocation) -> Result<(InputText, Vec<Document>)> {
    let text = match location {
        InputLocation::Stdin => InputText {
            source: fs::read::stdin()?,
            real_path: fs::read::path_of_stdin(),
            file: None,
        },
        InputLocation::File(file) => InputText {
            source: fs::read::text(&file.path())?,
            real_path: file.real.clone(),
            file: Some(file),
        },
    };
    let documents = krm_yaml::parse(&text.source)?;
    if text.is_from_helm() {
        text.source
            .mark_as_rendered(helm::templates_by_annotation(&documents));
    }
    Ok((text, documents))
}
