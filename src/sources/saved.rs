//! The resources that earlier runs have written to disk.

use std::path::PathBuf;
use std::sync::OnceLock;

use crate::diagnostic::{Error, Result, Sink};
use crate::fs::{self, ListedFile, Listing};
use crate::stream::read::{self, ResourceLists};
use crate::stream::{Resource, ResourceId, ResourceOrigin, Stream};

/// A resource of an earlier output.
#[derive(Clone)]
pub struct SavedResource {
    pub resource: Resource,
    /// The real path of its file.
    pub file: PathBuf,
}

impl SavedResource {
    /// Whether a stream has a resource of the same identity.
    pub fn is_in(&self, stream: &Stream) -> bool {
        let namespace = self.resource.identity().namespace();
        !stream
            .same_kind_and_name(&self.resource, Some(namespace))
            .is_empty()
    }

    /// What tells it from every other saved resource.
    pub fn key(&self) -> (PathBuf, String) {
        (self.file.clone(), self.resource.identity().with_namespace())
    }
}

/// Files and folders, which need not exist yet. They are read only if someone looks into them.
pub struct SavedFiles {
    paths: Vec<PathBuf>,
    content: OnceLock<SavedContent>,
}

#[derive(Default)]
struct SavedContent {
    resources: Stream,
    /// The real path of each resource's file, by the resource's id.
    files: Vec<PathBuf>,
    /// Why the first unreadable file could not be read.
    failure: Option<Error>,
}

impl SavedContent {
    fn get(&self, id: ResourceId) -> SavedResource {
        SavedResource {
            resource: self.resources[id].clone(),
            file: self.files[id.index()].clone(),
        }
    }
}

impl SavedFiles {
    pub fn new(paths: Vec<PathBuf>) -> Self {
        Self {
            paths,
            content: OnceLock::new(),
        }
    }

    pub fn with_identity_of(&self, resource: &Resource, sink: &Sink) -> Vec<SavedResource> {
        let content = self.content(sink);
        let namespace = resource.identity().namespace();
        let ids = content
            .resources
            .same_kind_and_name(resource, Some(namespace));
        ids.into_iter().map(|id| content.get(id)).collect()
    }

    pub fn secrets(&self, sink: &Sink) -> Vec<SavedResource> {
        let content = self.content(sink);
        let secrets = content
            .resources
            .manifests()
            .filter(|(_, resource)| resource.is_secret());
        secrets.map(|(id, _)| content.get(id)).collect()
    }

    pub fn check_all_readable(&self, sink: &Sink) -> Result<()> {
        self.content(sink).failure.clone().map_or(Ok(()), Err)
    }

    fn content(&self, sink: &Sink) -> &SavedContent {
        self.content.get_or_init(|| {
            let mut content = SavedContent::default();
            let paths = self.paths.iter().filter(|path| path.exists());
            for file in paths.flat_map(|path| Listing::manifests().files(path)) {
                // Warnings about what is being replaced would help nobody.
                if let Err(error) =
                    file.and_then(|file| add_file(&file, &mut content, &mut sink.fork()))
                {
                    content.failure.get_or_insert(error);
                }
            }
            content
        })
    }
}

fn add_file(file: &ListedFile, content: &mut SavedContent, sink: &mut Sink) -> Result<()> {
    // Reading a pipe or a device might never end.
    let Some(real) = &file.real else {
        return Ok(());
    };
    let documents = krm_yaml::parse(&fs::read::text(&file.path())?)?;
    for resource in read::resources(
        documents,
        ResourceOrigin::unnamed(),
        ResourceLists::Keep,
        sink,
    ) {
        content.resources.add(resource);
        content.files.push(real.clone());
    }
    Ok(())
}
