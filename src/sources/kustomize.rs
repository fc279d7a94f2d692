//! The `kustomize` source.

use schemars::{JsonSchema, SchemaGenerator};
use serde::Deserialize;

use super::inputs::Usage;
use super::program::{self, Operand, ProgramSource};
use super::setup::Setup;
use super::source::{Source, SourceConfig, SourceType};
use crate::config::Argv;
use crate::diagnostic::Result;

pub const KUSTOMIZE: SourceType = SourceType {
    key: "kustomize",
    beside: &["timeout"],
    declare: |body, declarer| declarer.declare(body, Usage::ForProgram),
    build,
    schema: SchemaGenerator::subschema_for::<Kustomize>,
};

/// A folder, relative to this config, built by the `kustomize` on the PATH.
#[derive(Deserialize, JsonSchema)]
struct Kustomize(Operand);

fn build(config: SourceConfig<'_>, setup: &Setup<'_>) -> Result<Box<dyn Source>> {
    let Kustomize(folder) = setup.read(config.body)?;
    let command = Argv::new("kustomize", ["build", folder.as_ref()].map(str::to_owned));
    let process = setup.process(command, program::timeout(config, setup)?);
    Ok(Box::new(ProgramSource::new(process, config.map.position())))
}
