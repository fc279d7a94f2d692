//! Reads the resources that an earlier run wrote to disk.
//!
//! `previous.rs` searches these for the `preserve` step, which copies values such as generated
//! passwords from the old output. The files are read on the first lookup, so a run that never looks
//! does not pay for them.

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
    /// The canonical path of the file that holds the resource.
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

    /// Returns the file and the identity, which together distinguish it from other saved resources.
    pub fn key(&self) -> (PathBuf, String) {
        (self.file.clone(), self.resource.identity().with_namespace())
    }
}

/// The manifests in some files and folders, which need not exist yet. They are read on first use.
pub struct SavedFiles {
    paths: Vec<PathBuf>,
    content: OnceLock<SavedContent>,
}

#[derive(Default)]
struct SavedContent {
    resources: Stream,
    /// The canonical path of each resource's file, indexed by the resource's id.
    files: Vec<PathBuf>,
    /// The error from the first file that could not be read. The other files are still read.
    first_error: Option<Error>,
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

    /// Returns the saved resources with the kind, name and namespace of `resource`.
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

    /// Fails if any file could not be read or parsed. The lookups skip such files silently.
    pub fn check_all_readable(&self, sink: &Sink) -> Result<()> {
        self.content(sink).first_error.clone().map_or(Ok(()), Err)
    }

    fn content(&self, sink: &Sink) -> &SavedContent {
        self.content.get_or_init(|| {
            let mut content = SavedContent::default();
            let paths = self.paths.iter().filter(|path| path.exists());
            for file in paths.flat_map(|path| Listing::manifests().files(path)) {
                // Discard warnings in a forked sink: these files are about to be replaced.
                if let Err(error) =
                    file.and_then(|file| add_file(&file, &mut content, &mut sink.fork()))
                {
                    content.first_error.get_or_insert(error);
                }
            }
            content
        })
    }
}

fn add_file(file: &ListedFile, content: &mut SavedContent, sink: &mut Sink) -> Result<()> {
    // A pipe or a device has no canonical path. Skip it, as reading it might never end.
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
