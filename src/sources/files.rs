//! The `files` and `templates` sources.

use indexmap::IndexMap;
use krm_yaml::{Node, Value};
use schemars::{JsonSchema, SchemaGenerator};
use serde::Deserialize;

use super::inputs::Usage;
use super::setup::{Environment, OnError, Setup};
use super::source::{ResourceSource, SourceConfig, SourceType};
use crate::config::{Located, OneOrMany, Params};
use crate::diagnostic::{Diagnostic, Error, Result, Sink};
use crate::fs::names;
use crate::stream::{Resource, ResourceAuthor, ResourceOrigin, read, secrets};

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
        settle(errors, environment, sink)?;
        Ok(resources)
    }
}

pub const TEMPLATES: SourceType = SourceType {
    key: "templates",
    beside: &["with"],
    declare: |body, declarer| declarer.declare(body, Usage::Template),
    build: build_templates,
    schema: SchemaGenerator::subschema_for::<FilePatterns>,
};

struct TemplatesSource {
    patterns: FilePatterns,
    /// The files are read once for each.
    copies: Vec<Params>,
}

fn build_templates(config: SourceConfig<'_>, setup: &Setup<'_>) -> Result<Box<dyn ResourceSource>> {
    let copies = match setup.read::<Option<OneOrMany<Node>>>(config.map.get("with"))? {
        Some(maps) => maps
            .iter()
            .map(|map| setup.params.with(map.value()))
            .collect::<Result<_>>()?,
        None => vec![setup.params.clone()],
    };
    Ok(Box::new(TemplatesSource {
        patterns: FilePatterns::read(config.body, setup)?,
        copies,
    }))
}

fn fill_in(
    file: &MatchedFile<'_>,
    params: &Params,
    environment: &Environment<'_>,
    sink: &mut Sink,
) -> Result<Vec<Resource>> {
    let mut resources = Vec::new();
    for template in file.resources(environment, sink)? {
        let root = params.substitute(template.root())?;
        resources.push(template.with_root(root).by(ResourceAuthor::Config));
    }
    secrets::note_new(&resources, sink);
    Ok(resources)
}

impl ResourceSource for TemplatesSource {
    fn load(&self, environment: &Environment<'_>, sink: &mut Sink) -> Result<Vec<Resource>> {
        let mut errors = Vec::new();
        let files = self.patterns.expand(environment, &mut errors);
        let mut resources = Vec::new();
        for params in &self.copies {
            for file in &files {
                match fill_in(file, params, environment, sink) {
                    Ok(filled) => resources.extend(filled),
                    Err(error) => errors.extend(error.into_diagnostics()),
                }
            }
        }
        settle(errors, environment, sink)?;
        Ok(resources)
    }
}

/// Files or globs, relative to this config. Templates see `${{ params.NAME }}`.
#[derive(Deserialize, JsonSchema)]
struct FilePatterns(OneOrMany<Located<String>>);

/// A file's name in the sandbox, and the pattern that gave it.
struct MatchedFile<'a> {
    name: String,
    pattern: &'a Located<String>,
}

impl FilePatterns {
    fn read(body: Value<'_>, setup: &Setup<'_>) -> Result<Self> {
        let Self(mut patterns) = setup.read(body)?;
        for pattern in &mut patterns.0 {
            pattern.value = setup.name_of(pattern);
        }
        Ok(Self(patterns))
    }

    /// Each file once, in order.
    fn expand(
        &self,
        environment: &Environment<'_>,
        errors: &mut Vec<Diagnostic>,
    ) -> Vec<MatchedFile<'_>> {
        let mut patterns_by_name = IndexMap::new();
        for pattern in self.0.iter() {
            match environment.sandbox.expand(pattern) {
                Ok(names) => {
                    for name in names {
                        patterns_by_name.entry(name).or_insert(pattern);
                    }
                }
                Err(error) => errors.extend(pattern.locate(error).into_diagnostics()),
            }
        }
        patterns_by_name
            .into_iter()
            .map(|(name, pattern)| MatchedFile { name, pattern })
            .collect()
    }
}

impl MatchedFile<'_> {
    fn resources(&self, environment: &Environment<'_>, sink: &mut Sink) -> Result<Vec<Resource>> {
        let documents = environment
            .sandbox
            .documents(&self.name)
            .map_err(|error| self.pattern.locate(error))?;
        Ok(read::of_source(
            documents,
            ResourceOrigin::named(names::last_part(&self.name)),
            sink,
        ))
    }
}

/// Fails with the errors of all files, or under `--keep-going` reports them.
fn settle(errors: Vec<Diagnostic>, environment: &Environment<'_>, sink: &mut Sink) -> Result<()> {
    match environment.on_error {
        OnError::Stop => Error::if_any(errors),
        OnError::KeepGoing => {
            sink.report_all(errors);
            Ok(())
        }
    }
}
