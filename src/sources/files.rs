//! The `files` and `templates` sources, which read manifests from files and globs.
//!
//! `files: [base/*.yaml]` reads the manifests as they are. `templates` also substitutes
//! `${{ params.NAME }}` in them, and with `with: [{team: a}, {team: b}]` makes a copy for each
//! entry. Both try every file before they fail, so that the user sees all errors at once.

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
            // A glob skips the config's patch and template files, which may be in the same folder
            // as the manifests. Such a file is still read if it is listed by name, or by the very
            // glob that also lists it as a patch or template.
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
        fail_or_report(errors, environment, sink)?;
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
    /// The parameters for each copy of the files: one set per entry of `with`, or else only the
    /// config's own.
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

/// Reads one template file, and substitutes `params` in its resources.
fn render_template(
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
                match render_template(file, params, environment, sink) {
                    Ok(rendered) => resources.extend(rendered),
                    Err(error) => errors.extend(error.into_diagnostics()),
                }
            }
        }
        fail_or_report(errors, environment, sink)?;
        Ok(resources)
    }
}

/// Files or globs, relative to this config. Templates see `${{ params.NAME }}`.
#[derive(Deserialize, JsonSchema)]
struct FilePatterns(OneOrMany<Located<String>>);

/// A file that one of the patterns matched.
struct MatchedFile<'a> {
    /// The file's name in the sandbox, the set of files that a config may read.
    name: String,
    pattern: &'a Located<String>,
}

impl FilePatterns {
    /// Reads the patterns, and resolves them against the folder of the config.
    fn read(body: Value<'_>, setup: &Setup<'_>) -> Result<Self> {
        let Self(mut patterns) = setup.read(body)?;
        for pattern in &mut patterns.0 {
            pattern.value = setup.name_of(pattern);
        }
        Ok(Self(patterns))
    }

    /// Returns the matching files in the order of the patterns, each file once. The errors of
    /// patterns that cannot be expanded are added to `errors`.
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

/// Fails if there are any `errors`. Under `--keep-going`, reports them and succeeds instead.
fn fail_or_report(
    errors: Vec<Diagnostic>,
    environment: &Environment<'_>,
    sink: &mut Sink,
) -> Result<()> {
    match environment.on_error {
        OnError::Stop => Error::if_any(errors),
        OnError::KeepGoing => {
            sink.report_all(errors);
            Ok(())
        }
    }
}
