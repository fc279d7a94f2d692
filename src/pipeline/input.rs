//! Reading the input of a run.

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

/// One text that was read.
pub struct InputText {
    pub source: Arc<SourceText>,
    /// None for stdin, and for a caller's string.
    pub file: Option<ListedFile>,
    /// With symlinks resolved. Stdin has one if the shell has redirected it from a file.
    pub real_path: Option<PathBuf>,
}

impl InputText {
    /// Whether we are Helm's post-renderer, and this is what it has sent.
    pub fn is_from_helm(&self) -> bool {
        self.file.is_none()
            && memchr::memmem::find(self.source.text.as_bytes(), HELM_PREFIX.as_bytes()).is_some()
    }

    pub fn with_bom(&self) -> String {
        [
            if self.source.has_bom { "\u{feff}" } else { "" },
            &self.source.text,
        ]
        .concat()
    }

    /// Whether writing `text` would change nothing. UTF-16 that no step changed is left as it is.
    pub fn is(&self, text: &str) -> bool {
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
    /// `Origin::input` is an index into these.
    pub texts: Vec<InputText>,
    /// The real paths of the files that `--keep-going` passed over.
    pub failed: Vec<PathBuf>,
    /// The files of a kustomization that was built.
    pub tree_files: Vec<PathBuf>,
    /// The input, if it is one ResourceList.
    pub request: Option<Document>,
    json_count: usize,
}

impl Provenance {
    pub fn of_tree(tree_files: Vec<PathBuf>) -> Self {
        Self {
            tree_files,
            ..Self::default()
        }
    }

    /// JSON if all inputs are.
    pub fn style(&self) -> Style {
        let is_json = self.json_count > 0 && self.json_count == self.texts.len();
        if is_json {
            Style::Json(JsonRule::KeepText)
        } else {
            Style::Yaml
        }
    }
}

#[derive(Default)]
pub struct Input {
    pub(super) resources: Vec<Resource>,
    pub(super) provenance: Provenance,
}

impl Input {
    /// For resources that sources have loaded.
    pub fn of_resources(resources: Vec<Resource>) -> Self {
        Self {
            resources,
            provenance: Provenance::default(),
        }
    }

    /// For one text that is at hand. If it is a ResourceList, the output is a reply to it.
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
        input.set_aside_fragment_items(environment);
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

    pub fn text_count(&self) -> usize {
        self.provenance.texts.len()
    }

    fn add(
        &mut self,
        text: InputText,
        documents: Vec<Document>,
        wanted: ResourceLists,
        sink: &mut Sink,
    ) -> Result<()> {
        let request = match wanted {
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
        // Appending would copy the usual, only input.
        if self.resources.is_empty() {
            self.resources = resources;
        } else {
            self.resources.append(&mut resources);
        }
        self.provenance.texts.push(text);
        Ok(())
    }

    /// kpt sends a package's patches and templates among the items.
    fn set_aside_fragment_items(&mut self, environment: &Environment<'_>) {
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
    pub listing: Listing,
    /// For an only input. Among several, a ResourceList is always kept.
    pub resource_lists: ResourceLists,
    /// Inside an input folder, it holds the last run's results.
    pub output_folder: Option<&'a Path>,
    pub environment: &'a Environment<'a>,
}

enum InputLocation {
    Stdin,
    File(ListedFile),
}

impl InputReader<'_> {
    /// `-` is stdin, and so is no path at all.
    pub fn read(&self, paths: &[PathBuf], sink: &mut Sink) -> Result<Input> {
        let locations = self.locations(paths);
        let resource_lists = if locations.len() == 1 {
            self.resource_lists
        } else {
            ResourceLists::Keep
        };
        let sandbox = self.environment.sandbox;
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
        input.set_aside_fragment_items(self.environment);
        Ok(input)
    }

    /// Each input once, in order.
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
            let results = self.results_inside(path);
            for file in self.listing.files(path) {
                if let Ok(ListedFile {
                    real: Some(real), ..
                }) = &file
                {
                    let is_result = results
                        .as_ref()
                        .is_some_and(|results| real.starts_with(results));
                    if is_result || !seen.insert(real.clone()) {
                        continue;
                    }
                }
                locations.push(file.map(InputLocation::File));
            }
        }
        locations
    }

    /// The real path of the output folder, unless the user has asked for what is in it.
    fn results_inside(&self, input: &Path) -> Option<PathBuf> {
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
