//! Running a program on an input.

use super::input::Input;
use super::outcome::PipelineOutcome;
use super::{orchestrator_annotations, sops};
use crate::diagnostic::{Result, Sink};
use crate::overlay::{Explain, Program};
use crate::sources::Environment;

pub struct Pipeline<'a> {
    pub program: &'a Program,
    pub environment: &'a Environment<'a>,
    pub explain: Explain,
}

impl Pipeline<'_> {
    /// Runs the steps, and then the checks that hold in every mode.
    pub fn run(&self, input: Input, sink: &mut Sink) -> Result<PipelineOutcome> {
        let Input {
            resources,
            provenance,
        } = input;
        let result = self
            .program
            .run(resources, self.environment, self.explain, sink)?;
        self.program.check_result(&result, sink)?;
        let mut stream = result.stream;
        sops::check_edits(&stream, self.environment.input_files, sink)?;
        orchestrator_annotations::restore(&mut stream, &provenance)?;
        sink.fail_on_warnings()?;
        Ok(PipelineOutcome {
            stream,
            wants_kustomization: result.wants_kustomization,
            provenance,
        })
    }
}
