//! Runs steps that `derive` is considering on copies of the resources, to see what they would do.
//!
//! They run as any overlay does, but their warnings are thrown away.

use std::path::Path;

use krm_yaml::Node;

use crate::config::escape_parameters;
use crate::diagnostic::{Result, Sink};
use crate::fs::Sandbox;
use crate::overlay::{Compiled, ConfigFile, MissingParams, Registry, overlay_of_steps};
use crate::process::Interrupt;
use crate::sources::ExecPermission;
use crate::stream::{Resource, Stream};

/// Compiles and runs trial overlays.
#[derive(Clone, Copy)]
pub struct Trial<'a> {
    pub registry: &'a Registry,
    /// Each trial reports to a fork of this sink, which is then dropped.
    pub sink: &'a Sink,
}

/// An overlay with these steps. Any `${{` in them is escaped, since their values come from
/// manifests.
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

    /// Runs a whole overlay and validates the result. The flag is true if `kubectl overlay run`
    /// would refuse that result.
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
