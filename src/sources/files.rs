//! The `files` source.

use schemars::SchemaGenerator;

use super::inputs::Usage;
use super::patterns::{self, FilePatterns};
use super::setup::Environment;
use super::source::{ResourceSource, SourceType};
use crate::diagnostic::{Result, Sink};
use crate::stream::Resource;

pub const FILES: SourceType = SourceType {
    key: "files",
    beside: &[],
    declare: |body, declarer| declarer.declare(body, Usage::Content),
    build: |config, setup| {
        Ok(Box::new(FilesSource {
            patterns: FilePatterns::read(config.body, setup)?,
        }))
    },
    schema: SchemaGenerator::subschema_for::<FilePatterns>,
};

struct FilesSource {
    patterns: FilePatterns,
}

impl ResourceSource for FilesSource {
    fn load(&self, environment: &Environment<'_>, sink: &mut Sink) -> Result<Vec<Resource>> {
        let mut errors = Vec::new();
        let mut files = self.patterns.expand(environment, &mut errors);
        if files.iter().any(|file| file.name != file.pattern.value) {
            // A glob passes over the patches and templates beside the manifests. A file that is
            // asked for by name, or by the very glob that also gives the templates, is meant.
            let fragments = environment.fragments();
            files.retain(|file| {
                let pattern = file.pattern.as_str();
                file.name == pattern
                    || fragments
                        .get(&file.name)
                        .is_none_or(|other| *other == pattern)
            });
        }
        let mut resources = Vec::new();
        for file in files {
            match file.resources(environment, sink) {
                Ok(read) => resources.extend(read),
                Err(error) => errors.extend(error.into_diagnostics()),
            }
        }
        patterns::settle(errors, environment, sink)?;
        Ok(resources)
    }
}
