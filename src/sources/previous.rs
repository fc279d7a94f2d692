//! The output that a run replaces.

use std::path::PathBuf;
use std::sync::OnceLock;

use crate::diagnostic::{Error, Result, Sink};
use crate::fs::{self, ListedFile, Listing};
use crate::stream::read::{self, ResourceLists};
use crate::stream::{Origin, Resource, Stream};
use crate::yaml;

/// It is read only if someone looks into it.
pub struct PreviousOutput {
    /// Files and folders, which need not exist yet.
    paths: Vec<PathBuf>,
    /// False if the run only looks at it, so that a new value is lost again.
    pub is_replaced: bool,
    content: OnceLock<Content>,
}

#[derive(Default)]
struct Content {
    resources: Stream,
    /// Why the first file that cannot be read cannot.
    failure: Option<Error>,
}

impl PreviousOutput {
    pub fn new(paths: Vec<PathBuf>) -> Self {
        Self {
            paths,
            is_replaced: true,
            content: OnceLock::new(),
        }
    }

    /// What it has under a resource's identity. If that is nothing, a file that cannot be read is
    /// an error, as it may be the one that was looked for.
    pub fn namesakes(&self, resource: &Resource, sink: &Sink) -> Result<Vec<&Resource>> {
        let content = self.content.get_or_init(|| self.read(sink));
        let namespace = resource.identity().namespace();
        let ids = content.resources.namesakes(resource, Some(namespace));
        if ids.is_empty()
            && let Some(failure) = &content.failure
        {
            return Err(failure.clone());
        }
        Ok(ids.into_iter().map(|id| &content.resources[id]).collect())
    }

    fn read(&self, sink: &Sink) -> Content {
        let mut content = Content::default();
        let paths = self.paths.iter().filter(|path| path.exists());
        for file in paths.flat_map(|path| Listing::manifests().files(path)) {
            // Warnings about what is being replaced would help nobody.
            match file.and_then(|file| resources_in(&file, &mut sink.fork())) {
                Ok(resources) => {
                    for resource in resources {
                        content.resources.add(resource);
                    }
                }
                Err(error) => _ = content.failure.get_or_insert(error),
            }
        }
        content
    }
}

fn resources_in(file: &ListedFile, sink: &mut Sink) -> Result<Vec<Resource>> {
    // Reading a pipe or a device might never end.
    if file.real.is_none() {
        return Ok(Vec::new());
    }
    let documents = yaml::parse(&fs::read::text(&file.path())?)?;
    Ok(read::resources(
        documents,
        Origin::unnamed(),
        ResourceLists::Keep,
        sink,
    ))
}
