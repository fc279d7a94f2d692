//! Running a program on an input.

use super::input::Input;
use super::outcome::Outcome;
use super::{checks, old_names, written};
use crate::diagnostic::{Result, Sink};
use crate::overlay::{Explain, Program};
use crate::sources::Environment;
use crate::stream::Stream;

pub struct Pipeline<'a> {
    pub program: &'a Program,
    pub environment: &'a Environment<'a>,
    pub explain: Explain,
}

impl Pipeline<'_> {
    /// Runs the steps, and then the checks that hold in every mode.
    pub fn run(&self, input: Input, sink: &mut Sink) -> Result<Outcome> {
        let Input {
            resources,
            provenance,
        } = input;
        let mut stream = Stream::new(resources);
        let catalog = self
            .program
            .run(&mut stream, self.environment, self.explain, sink)?;
        if self.program.validation.checks_what_steps_wrote() {
            written::warn_about_new_faults(&stream, &catalog, sink);
        }
        old_names::warn_about_references_left_behind(&stream, &catalog, sink);
        checks::warn_about_sops(&stream, sink);
        checks::restore_host_annotations(&mut stream, &provenance)?;
        sink.fail_on_warnings()?;
        Ok(Outcome { stream, provenance })
    }
}
