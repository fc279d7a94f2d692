//! Runs the real kustomize program for what only it can do: load a Go plugin, or hash a resource
//! that is neither a ConfigMap nor a Secret, which it does from its own data structures.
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

/// The flags that give kustomize the same options.
fn flags(options: &Options<'_>) -> Vec<String> {
    let Options { helm, plugins, .. } = options;
    let switches = [
        (
            "load-restrictor=LoadRestrictionsNone",
            options.restrictor == LoadRestrictor::None,
        ),
        ("enable-helm", helm.is_enabled),
        ("helm-debug", helm.is_debug),
        ("enable-alpha-plugins", plugins.are_enabled),
        ("enable-exec", plugins.allows_exec),
        ("network", plugins.allows_network),
        ("as-current-user", plugins.runs_as_current_user),
    ];
    let kube_version = options.kube_version_for_charts();
    let mut values = vec![
        ("helm-command", helm.command),
        ("helm-kube-version", &kube_version),
    ];
    values.retain(|(_, value)| helm.is_enabled && !value.is_empty());
    for (flag, list) in [
        ("helm-api-versions", helm.api_versions),
        ("mount", plugins.mounts),
        ("env", plugins.variables),
    ] {
        values.extend(list.iter().map(|value| (flag, value.as_str())));
    }
    let given = switches.iter().filter(|(_, is_on)| *is_on);
    given
        .map(|(flag, _)| format!("--{flag}"))
        .chain(
            values
                .iter()
                .map(|(flag, value)| format!("--{flag}={value}")),
        )
        .collect()
}

/// Runs `kustomize build` on `folder`, which may be a URL, and returns the resources that it prints.
///
/// `reason` comes from [`needed_for`]. It is reported as a note, or returned as the error if
/// kustomize is not installed.
pub fn run(
    folder: &Path,
    reason: Error,
    options: &Options<'_>,
    sink: &mut Sink,
) -> Result<Vec<Resource>> {
    let url = folder.to_str().filter(|_| !folder.exists());
    let folder = if url.is_some() {
        Path::new(".")
    } else {
        folder
    };
    let arguments = ["build", url.unwrap_or(".")]
        .map(str::to_owned)
        .into_iter()
        .chain(flags(options));
    let command = Argv::new("kustomize", arguments);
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
