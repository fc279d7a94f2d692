//! The `exec` source, which runs a command and reads the manifests that it prints.
//!
//! An example is `exec: [./generate.sh, prod]`, optionally with a `timeout` beside it. Since the
//! config chooses the program, the user must pass `--allow-exec`. `program.rs` does the running.

use schemars::SchemaGenerator;

use super::inputs::Usage;
use super::program::{self, ProgramSource};
use super::setup::Setup;
use super::source::{ResourceSource, SourceConfig, SourceType};
use crate::config::Argv;
use crate::diagnostic::Result;

pub const EXEC: SourceType = SourceType {
    key: "exec",
    beside: &["timeout"],
    declare: |body, declarer| declarer.declare(body, Usage::Argument),
    build,
    schema: SchemaGenerator::subschema_for::<Argv>,
};

fn build(config: SourceConfig<'_>, setup: &Setup<'_>) -> Result<Box<dyn ResourceSource>> {
    let process = setup.exec_process(setup.read(config.body)?, program::timeout(config, setup)?)?;
    Ok(Box::new(ProgramSource::new(process, config.map.position())))
}
