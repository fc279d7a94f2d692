//! Runs an external program and reads the manifests that it prints.
//!
//! The `helm` and `exec` sources are built on [`ProgramSource`], and the fallback to the kustomize
//! program uses [`resources_of_program`]. A program that fails is an error, and so is one that
//! prints something other than Kubernetes resources.

use krm_kube::names::StringFormat;
use krm_yaml::Position;

use super::setup::{Environment, Setup};
use super::source::{ResourceSource, SourceConfig, resources_in_output};
use crate::config::Timeout;
use crate::config::names::checked_string;
use crate::diagnostic::{Result, Sink};
use crate::process::{Finished, Interrupt, Process};
use crate::stream::Resource;

checked_string!(
    /// A name or path to pass to a program. It may not start with `-`.
    Operand,
    StringFormat {
        is_valid: |text| !text.is_empty() && !text.starts_with('-'),
        noun: "name here",
        advice: "it may not be empty or start with `-`, as a program would take it for a flag",
    }
);

/// A source that runs a program.
pub struct ProgramSource {
    pub process: Process,
    /// The position of the source in the config, for errors that have none of their own.
    pub position: Option<Position>,
}

/// Reads the `timeout` key beside the source's own key.
pub fn timeout(config: SourceConfig<'_>, setup: &Setup<'_>) -> Result<Option<Timeout>> {
    setup.read(config.map.get("timeout"))
}

impl ProgramSource {
    pub fn new(process: Process, position: Option<Position>) -> Self {
        Self { process, position }
    }

    fn run(&self, interrupt: Interrupt, sink: &mut Sink) -> Result<Vec<Resource>> {
        self.resources_of(self.process.run(Vec::new(), interrupt)?, sink)
    }

    /// Reads what the program has printed. Fails if the program did.
    pub fn resources_of(&self, mut finished: Finished, sink: &mut Sink) -> Result<Vec<Resource>> {
        let manifests = std::mem::take(&mut finished.stdout);
        // Parse stdout even if the program failed. That registers the Secrets in it for masking,
        // and stderr, which is part of the error, may quote them.
        let mut parse_messages = sink.fork();
        let resources = resources_in_output(self.process.name(), manifests, &mut parse_messages);
        self.process.check_success(&finished)?;
        sink.join(parse_messages);

        let resources = resources?;
        let has_kinds = resources
            .iter()
            .any(|resource| !resource.identity().kind().is_empty());
        if !has_kinds && !resources.iter().all(Resource::is_blank) {
            return Err(self.process.error(
                "printed something, but no Kubernetes resources; it must print manifests on \
                stdout",
                &finished.stderr,
            ));
        }
        self.process.report_notes(&finished, sink);
        Ok(resources)
    }
}

/// Runs a program that no config names, and returns the resources that it prints.
pub fn resources_of_program(
    process: Process,
    interrupt: Interrupt,
    sink: &mut Sink,
) -> Result<Vec<Resource>> {
    ProgramSource::new(process, None).run(interrupt, sink)
}

impl ResourceSource for ProgramSource {
    fn load(&self, environment: &Environment<'_>, sink: &mut Sink) -> Result<Vec<Resource>> {
        self.run(environment.interrupt, sink)
            .map_err(|error| error.or_at(self.position.clone()))
    }
}
