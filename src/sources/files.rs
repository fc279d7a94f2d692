//! The `files` and `templates` sources, which read manifests from files and globs.
//!
//! `files: [base/*.yaml]` reads the manifests as they are. `templates` also substitutes
//! `${{ params.NAME }}` in them, and with `with: [{team: a}, {team: b}]` makes a copy for each
//! entry. Both try every file before they fail, so that the user sees all errors at once.

use indexmap::IndexMap;
use krm_yaml::{Node, Path, Value};
use schemars::{JsonSchema, SchemaGenerator};
use serde::Deserialize;

use super::inputs::Usage;
use super::setup::{Environment, OnError, Setup};
use super::source::{ResourceSource, SourceConfig, SourceType};
use crate::config::{Located, OneOrMany, Params, Substituted};
use crate::diagnostic::{Diagnostic, Error, Result, Sink};
use crate::fs::names;
use crate::stream::{ComputedValues, Resource, ResourceAuthor, ResourceOrigin, read, secrets};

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

pub struct FilesSource {
    patterns: FilePatterns,
}

impl FilesSource {
    /// `patterns` are relative to `folder`, which is a name in the sandbox.
    pub fn new(folder: &str, patterns: OneOrMany<Located<String>>) -> Self {
        Self {
            patterns: FilePatterns(patterns).below(folder),
        }
    }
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

/// A resource of a template file, with the parameters put in.
struct TemplateResource {
    resource: Resource,
    root: Substituted,
}

impl TemplateResource {
    /// Evaluates the expressions that read `object`, which is `subject`.
    fn for_subject(&self, subject: &Resource, sink: &Sink) -> Result<Resource> {
        let values = ComputedValues::new(&self.root.computed, subject, &Path::default())?;
        values.hide_secrets(sink);
        let mut resource = self.with_root(self.root.filled(&values.values)?);
        values.mark_secret_copies(&mut resource, self.root.node.value());
        Ok(resource)
    }

    fn with_root(&self, root: Node) -> Resource {
        self.resource.with_root(root).by(ResourceAuthor::Config)
    }
}

impl TemplatesSource {
    /// Reads the files once for each entry of `with`, and applies `substitute` to their resources.
    fn read(
        &self,
        substitute: impl Fn(&Params, Value<'_>) -> Result<Substituted>,
        environment: &Environment<'_>,
        sink: &mut Sink,
    ) -> Result<Vec<TemplateResource>> {
        let mut errors = Vec::new();
        let files = self.patterns.expand(environment, &mut errors);
        let mut templates = Vec::new();
        for params in &self.copies {
            let template = |resource: Resource| {
                let root = substitute(params, resource.root())?;
                Ok(TemplateResource { resource, root })
            };
            for file in &files {
                let of_file: Result<Vec<_>> = file
                    .resources(environment, sink)
                    .and_then(|resources| resources.into_iter().map(template).collect());
                match of_file {
                    Ok(of_file) => templates.extend(of_file),
                    Err(error) => errors.extend(error.into_diagnostics()),
                }
            }
        }
        fail_or_report(errors, environment, sink)?;
        Ok(templates)
    }
}

impl ResourceSource for TemplatesSource {
    fn load(&self, environment: &Environment<'_>, sink: &mut Sink) -> Result<Vec<Resource>> {
        let substitute =
            |params: &Params, root: Value<'_>| params.substitute(root).map(Substituted::constant);
        let resources: Vec<_> = self
            .read(substitute, environment, sink)?
            .iter()
            .map(|template| template.with_root(template.root.node.clone()))
            .collect();
        secrets::note_new(&resources, sink);
        Ok(resources)
    }

    fn load_for_each(
        &self,
        selected: &[&Resource],
        environment: &Environment<'_>,
        sink: &mut Sink,
    ) -> Result<Vec<Resource>> {
        let templates = self.read(Params::substitute_with_computed, environment, sink)?;
        let mut resources = Vec::new();
        for subject in selected {
            for template in &templates {
                resources.push(template.for_subject(subject, sink)?);
            }
        }
        secrets::note_new(&resources, sink);
        Ok(resources)
    }
}

/// Manifests from files or globs, relative to this config. Under `templates`, each `${{ … }}` in
/// them is filled in.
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
        Ok(setup.read::<Self>(body)?.below(setup.folder))
    }

    fn below(mut self, folder: &str) -> Self {
        for pattern in &mut self.0.0 {
            pattern.value = names::join(folder, pattern);
        }
        self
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
