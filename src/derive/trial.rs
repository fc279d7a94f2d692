//! Running steps to see what they do.

use std::path::Path;

use krm_kube::Catalog;
use krm_yaml::Node;

use crate::config::escape_parameters;
use crate::diagnostic::{Result, Sink};
use crate::fs::Sandbox;
use crate::overlay::{
    Compiled, ConfigFile, Explain, MissingParams, Program, Registry, overlay_of_steps,
};
use crate::process::Interrupt;
use crate::sources::{Environment, ExecPermission};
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
        let (stream, ..) = self.run_program(config_of(steps), resources)?;
        Ok(stream)
    }

    /// Also checks the result as `run` does, and returns whether `run` would refuse it.
    pub fn run_and_check(&self, config: Node, resources: Vec<Resource>) -> Result<(Stream, bool)> {
        let (stream, program, catalog) = self.run_program(config, resources)?;
        let is_refused = program
            .check_result(&stream, &catalog, &mut self.sink.fork())
            .is_err();
        Ok((stream, is_refused))
    }

    fn run_program(
        &self,
        config: Node,
        resources: Vec<Resource>,
    ) -> Result<(Stream, Program, Catalog)> {
        let mut sink = self.sink.fork();
        let mut file = ConfigFile::new(config, Sandbox::new(Path::new(""), &[]));
        let Compiled { program, inputs } = file.compile_overlay(
            self.registry,
            &[],
            MissingParams::Fail,
            ExecPermission::Denied,
            &mut sink,
        )?;
        let environment = Environment::new(&file.sandbox, &inputs, Interrupt::BySignal);
        let mut stream = Stream::new(resources);
        let catalog = program.run(&mut stream, &environment, Explain::Off, &mut sink)?;
        Ok((stream, program, catalog))
    }
}
