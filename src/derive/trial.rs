//! Running steps to see what they do.

use std::path::Path;

use krm_yaml::Node;

use crate::config::escape_parameters;
use crate::diagnostic::{Result, Sink};
use crate::fs::Sandbox;
use crate::overlay::{Compiled, ConfigFile, MissingParams, Registry, overlay_of_steps};
use crate::process::Interrupt;
use crate::sources::ExecPermission;
use crate::stream::{Resource, Stream};

#[derive(Clone, Copy)]
pub struct Trial<'a> {
    pub registry: &'a Registry,
    /// It gets none of the messages.
    pub sink: &'a Sink,
}

/// The values in the steps are text, never parameters.
pub fn config_of(steps: &[Node]) -> Node {
    overlay_of_steps(steps.iter().map(|step| escape_parameters(step.value())))
}

impl Trial<'_> {
    pub fn run(&self, steps: &[Node], resources: Vec<Resource>) -> Result<Stream> {
        let mut sink = self.sink.fork();
        let compiled = self.compile(config_of(steps), &mut sink)?;
        Ok(compiled
            .run(resources, Interrupt::BySignal, &mut sink)?
            .stream)
    }

    /// Also checks the result as `run` does, and returns whether `run` would refuse it.
    pub fn run_and_check(&self, config: Node, resources: Vec<Resource>) -> Result<(Stream, bool)> {
        let mut sink = self.sink.fork();
        let compiled = self.compile(config, &mut sink)?;
        let result = compiled.run(resources, Interrupt::BySignal, &mut sink)?;
        let is_refused = compiled.program.check_result(&result, &mut sink).is_err();
        Ok((result.stream, is_refused))
    }

    fn compile(&self, config: Node, sink: &mut Sink) -> Result<Compiled> {
        let file = ConfigFile::new(config, Sandbox::new(Path::new(""), &[]));
        file.compile_overlay(
            self.registry,
            &[],
            MissingParams::Fail,
            ExecPermission::Denied,
            sink,
        )
    }
}
