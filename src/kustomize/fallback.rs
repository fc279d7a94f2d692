//! What is left to the real program.

use std::path::Path;

use krm_yaml::Value;

use super::options::{LoadRestrictor, Options};
use crate::config::{Argv, Timeout};
use crate::diagnostic::{Error, ErrorKind, Result, Severity, Sink};
use crate::process::Process;
use crate::sources;
use crate::stream::Resource;

/// Ends our own build. `what` is the subject of "… needs the kustomize program".
pub fn needed_for(value: Value<'_>, what: &str) -> Error {
    let message = format!("{what} needs the kustomize program");
    Error::of_kind(ErrorKind::NeedsKustomize, message).or_at(value.position())
}

/// Builds the whole tree with the program. `reason` came from [`needed_for`].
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
            note.message = message.words(", so that builds the whole tree, without its comments");
        }
    }
    if is_missing {
        return Err(Error::from_diagnostics(notes));
    }
    sink.report_all(notes);
    outcome
}
