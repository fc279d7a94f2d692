//! Runs the real kustomize program for features that are not implemented here, such as
//! `helmCharts`, remote bases and third-party plugins.
//!
//! Code that meets such a feature returns the error made by [`needed_for`]. `build` catches that
//! error and calls [`run`], which builds the whole tree again with kustomize. Comments are lost.

use std::path::Path;

use krm_yaml::Value;

use super::options::{LoadRestrictor, Options};
use crate::config::{Argv, Timeout};
use crate::diagnostic::{Error, ErrorKind, Result, Severity, Sink};
use crate::process::Process;
use crate::sources;
use crate::stream::Resource;

/// Makes the error that aborts the in-process build and triggers the fallback. `what` names the
/// feature in the message "… needs the kustomize program", which points at `value`.
pub fn needed_for(value: Value<'_>, what: &str) -> Error {
    let message = format!("{what} needs the kustomize program");
    Error::of_kind(ErrorKind::NeedsKustomize, message).or_at(value.position())
}

/// Runs `kustomize build` in `folder` and returns the resources that it prints.
///
/// `reason` comes from [`needed_for`]. It is reported as a note, or returned as the error if
/// kustomize is not installed.
pub fn run(
    folder: &Path,
    reason: Error,
    options: &Options<'_>,
    sink: &mut Sink,
) -> Result<Vec<Resource>> {
    let mut arguments = vec!["build", "."];
    arguments.extend(options.program_flags);
    if options.restrictor == LoadRestrictor::None {
        arguments.push("--load-restrictor=LoadRestrictionsNone");
    }
    let command = Argv::new("kustomize", arguments.into_iter().map(str::to_owned));
    let process = Process::new(command, folder, Timeout::default());
    let outcome = sources::resources_of_program(process, options.interrupt, sink);
    let is_missing = outcome
        .as_ref()
        .is_err_and(|error| error.has_kind(ErrorKind::NoSuchProgram));

    let mut notes = reason.into_diagnostics();
    for note in &mut notes {
        let message = std::mem::take(&mut note.message);
        if is_missing {
            note.message = message.words(", which is not on the PATH; install it");
        } else {
            note.severity = Severity::Info;
            note.message =
                message.words(", so kustomize builds the whole tree, without its comments");
        }
    }
    if is_missing {
        return Err(Error::from_diagnostics(notes));
    }
    sink.report_all(notes);
    outcome
}
