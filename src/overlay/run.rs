//! Runs a compiled [`Program`] on resources, and checks the result.
//!
//! `runner.rs` applies the steps. The checks then look for what they have broken: fields that an API
//! server would refuse, references to old names, and SealedSecrets that would not decrypt.

use super::compile_overlay::Compiled;
use super::explain::Explain;
use super::program::Program;
use super::runner::{self, RunResult};
use super::{new_errors, old_names};
use crate::diagnostic::{Error, Result, Severity, Sink};
use crate::process::Interrupt;
use crate::sources::Environment;
use crate::stream::Resource;

const VALIDATION_HINT: &str =
    " (to write the result anyway, pass --validate=false or set `spec.validate: false`)";

impl Compiled {
    /// Runs the overlay in its default environment, without `--explain` or a previous output.
    pub fn run(
        &self,
        resources: Vec<Resource>,
        interrupt: Interrupt,
        sink: &mut Sink,
    ) -> Result<RunResult> {
        self.program
            .run(resources, &self.environment(interrupt), Explain::Off, sink)
    }
}

impl Program {
    /// Runs all the steps. The result is not validated until `check_result` is called.
    pub fn run(
        &self,
        resources: Vec<Resource>,
        environment: &Environment<'_>,
        explain: Explain,
        sink: &mut Sink,
    ) -> Result<RunResult> {
        runner::run(self, resources, environment, explain, sink)
    }

    /// Fails if the steps have written something that would not work in a cluster. With validation
    /// turned off, only stale references and broken SealedSecrets are reported, as warnings.
    pub fn check_result(&self, result: &RunResult, sink: &mut Sink) -> Result<()> {
        let RunResult {
            stream, catalog, ..
        } = result;
        let (mut reports, severity) = if self.validation.checks_what_steps_wrote() {
            (
                new_errors::introduced_errors(stream, catalog),
                Severity::Error,
            )
        } else {
            (Vec::new(), Severity::Warning)
        };
        reports.extend(old_names::references_left_behind(stream, catalog, severity));
        reports.extend(old_names::broken_seals(stream, severity));
        let (mut errors, warnings): (Vec<_>, Vec<_>) = reports
            .into_iter()
            .partition(|report| report.severity == Severity::Error);
        sink.report_all(warnings);
        if let Some(last) = errors.last_mut() {
            last.message = std::mem::take(&mut last.message).words(VALIDATION_HINT);
        }
        Error::if_any(errors)
    }
}
