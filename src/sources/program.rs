//! What the sources `helm` and `exec` share: a program that prints manifests.

use krm_kube::names::StringFormat;
use krm_yaml::Position;

use super::setup::{Environment, Setup};
use super::source::{ResourceSource, SourceConfig, resources_in_output};
use crate::config::Timeout;
use crate::config::names::checked_string;
use crate::diagnostic::{Result, Sink};
use crate::process::{Interrupt, Process};
use crate::stream::Resource;

checked_string!(
    /// A name or path.
    Operand,
    StringFormat {
        is_valid: |text| !text.is_empty() && !text.starts_with('-'),
        noun: "name here",
        advice: "a program would take it for a flag",
    }
);

#[derive(Clone)]
pub struct ProgramSource {
    pub process: Process,
    pub stdin: String,
    /// How many bytes of its output are notes that come before the manifests.
    pub length_of_notes: fn(&[u8]) -> usize,
    pub position: Option<Position>,
}

pub fn timeout(config: SourceConfig<'_>, setup: &Setup<'_>) -> Result<Option<Timeout>> {
    setup.read(config.map.get("timeout"))
}

impl ProgramSource {
    pub fn new(process: Process, position: Option<Position>) -> Self {
        Self {
            process,
            stdin: String::new(),
            length_of_notes: |_| 0,
            position,
        }
    }

    fn run(&self, interrupt: Interrupt, sink: &mut Sink) -> Result<Vec<Resource>> {
        let mut finished = self
            .process
            .run(self.stdin.clone().into_bytes(), interrupt)?;
        let mut manifests = std::mem::take(&mut finished.stdout);
        manifests.drain(..(self.length_of_notes)(&manifests));
        // Even what a failed program printed is read, as its stderr may quote the Secrets in it.
        let mut own_messages = sink.fork();
        let resources = resources_in_output(self.process.name(), manifests, &mut own_messages);
        self.process.check_success(&finished)?;
        sink.join(own_messages);

        let resources = resources?;
        let has_kinds = resources
            .iter()
            .any(|resource| !resource.identity().kind().is_empty());
        if !has_kinds && !resources.iter().all(Resource::is_blank) {
            return Err(self.process.error(
                "printed something, but no Kubernetes resources",
                &finished.stderr,
            ));
        }
        self.process.report_notes(&finished, sink);
        Ok(resources)
    }
}

/// The resources that a program prints, where no config names it.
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
