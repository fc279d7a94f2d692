//! The `templates` source: manifests with parameters put in.

use krm_yaml::Node;
use schemars::SchemaGenerator;

use super::inputs::Usage;
use super::patterns::{self, FilePatterns, MatchedFile};
use super::setup::{Environment, Setup};
use super::source::{ResourceSource, SourceConfig, SourceType};
use crate::config::{OneOrMany, Params};
use crate::diagnostic::{Result, Sink};
use crate::stream::{Resource, ResourceAuthor, secrets};

pub const TEMPLATES: SourceType = SourceType {
    key: "templates",
    beside: &["with"],
    declare: |body, declarer| declarer.declare(body, Usage::Template),
    build,
    schema: SchemaGenerator::subschema_for::<FilePatterns>,
};

struct TemplatesSource {
    patterns: FilePatterns,
    /// The files are read once for each.
    copies: Vec<Params>,
}

fn build(config: SourceConfig<'_>, setup: &Setup<'_>) -> Result<Box<dyn ResourceSource>> {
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
        patterns::settle(errors, environment, sink)?;
        Ok(resources)
    }
}
