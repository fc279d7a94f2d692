//! Runs `helm template`, once in a run for each chart with the same content, values and flags.
//!
//! Files count by their content and not by their path, so the two sides of a `diff` share a render.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Condvar, Mutex, PoisonError};

use krm_yaml::parallel::lock;

use super::cache::short_hash;
use super::chart::content_hash;
use super::outcomes::Outcomes;
use super::parallel::max_children;
use crate::config::Argv;
use crate::diagnostic::Result;
use crate::fs::names;
use crate::process::{Finished, Interrupt, Process};

pub enum TemplateArgument {
    Text(String),
    /// A path or a URL, which becomes a `--values` flag.
    ValuesFile(PathBuf),
    /// A folder, an archive, or the name of a remote chart.
    Chart(PathBuf),
}

/// One call of `helm template`.
pub struct TemplateCall<'a> {
    /// Helm, with its folder, variables and time limit. Its own arguments are not used.
    pub helm: &'a Process,
    /// Those after `template`.
    pub arguments: Vec<TemplateArgument>,
    pub stdin: Vec<u8>,
}

/// When an earlier render may stand in for an equal one.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum RenderReuse {
    /// For a library, whose caller may keep an overlay for longer than a remote chart stays the same.
    #[default]
    Never,
    /// For output that is deployed. A chart may generate a password or a key, and two clusters must
    /// not get the same one.
    UnlessSecret,
    /// For output that is only checked or compared.
    Always,
}

/// All that Helm's output depends on.
#[derive(PartialEq, Eq, Hash)]
struct RenderKey {
    program: String,
    variables: Vec<(String, OsString)>,
    /// Each with the hash of what it names on disk, in place of the path.
    arguments: Vec<String>,
    stdin_hash: String,
}

/// The renders of one run.
#[derive(Default)]
pub struct Renders {
    reuse: RenderReuse,
    finished: Outcomes<RenderKey, Finished>,
    running: Mutex<usize>,
    one_has_ended: Condvar,
}

impl Renders {
    pub fn new(reuse: RenderReuse) -> Self {
        Self {
            reuse,
            ..Self::default()
        }
    }

    pub fn render(&self, call: &TemplateCall<'_>, interrupt: Interrupt) -> Result<Finished> {
        if self.reuse == RenderReuse::Never {
            return self.run(call, interrupt);
        }
        let mut is_own = false;
        let outcome = self.finished.get(call.key(), || {
            is_own = true;
            self.run(call, interrupt)
        });
        // The message of a failure names the paths of the other call.
        let can_be_reused = |finished: &Finished| {
            finished.status.success()
                && (self.reuse == RenderReuse::Always || !may_hold_secret(&finished.stdout))
        };
        if is_own || outcome.as_ref().is_ok_and(can_be_reused) {
            return outcome;
        }
        self.run(call, interrupt)
    }

    /// Each of many roots may have many charts, and each Helm needs about 100 MB. So this waits if
    /// too many are running.
    fn run(&self, call: &TemplateCall<'_>, interrupt: Interrupt) -> Result<Finished> {
        let limit = max_children();
        let free = self
            .one_has_ended
            .wait_while(lock(&self.running), |running| *running >= limit);
        *free.unwrap_or_else(PoisonError::into_inner) += 1;
        let outcome = call.process().run(call.stdin.clone(), interrupt);
        *lock(&self.running) -= 1;
        self.one_has_ended.notify_one();
        outcome
    }
}

impl TemplateCall<'_> {
    /// The last part of the chart's path or address.
    pub(super) fn chart_name(&self) -> String {
        let chart = self.arguments.iter().find_map(|argument| match argument {
            TemplateArgument::Chart(chart) => chart.file_name(),
            _ => None,
        });
        chart.unwrap_or_default().display().to_string()
    }

    fn process(&self) -> Process {
        let arguments = self.arguments.iter().map(|argument| match argument {
            TemplateArgument::Text(text) => text.clone(),
            TemplateArgument::ValuesFile(file) => {
                format!("--values={}", csv_field(&names::of_path(file)))
            }
            TemplateArgument::Chart(chart) => chart.display().to_string(),
        });
        let arguments = std::iter::once("template".to_owned()).chain(arguments);
        Process {
            command: Argv::new(self.helm.name(), arguments),
            ..self.helm.clone()
        }
    }

    fn key(&self) -> RenderKey {
        let by_content = |role: &str, path: &PathBuf| {
            let on_disk = self.helm.folder.join(path);
            if !on_disk.exists() {
                return format!("remote {role} {}", path.display());
            }
            // With `--repo`, a bare name means a remote chart even if a folder has that name.
            let bare_name = Some(path).filter(|path| path.components().count() == 1);
            format!("local {role} {bare_name:?} {}", content_hash(&on_disk))
        };
        let arguments = self.arguments.iter().map(|argument| match argument {
            TemplateArgument::Text(text) => format!("text {text}"),
            TemplateArgument::ValuesFile(file) => by_content("values", file),
            TemplateArgument::Chart(chart) => by_content("chart", chart),
        });
        RenderKey {
            program: self.helm.name().to_owned(),
            variables: self.helm.variables.clone(),
            arguments: arguments.collect(),
            stdin_hash: short_hash(&self.stdin),
        }
    }
}

/// Quotes a value where needed, since Helm parses `--values` and `--api-versions` as CSV.
pub fn csv_field(text: &str) -> String {
    if text.contains([',', '"']) {
        format!("\"{}\"", text.replace('"', "\"\""))
    } else {
        text.to_owned()
    }
}

/// Whether the word `Secret` follows a `kind` key, in YAML or JSON.
fn may_hold_secret(manifests: &[u8]) -> bool {
    memchr::memmem::find_iter(manifests, b"kind").any(|start| {
        let rest = &manifests[start + b"kind".len()..];
        let mut words = rest.split(|byte| !byte.is_ascii_alphabetic());
        words.find(|word| !word.is_empty()) == Some(b"Secret")
    })
}

#[cfg(test)]
mod tests {
    use super::may_hold_secret;

    #[test]
    fn a_secret_is_found_however_its_kind_is_written() {
        for text in [
            "kind: Secret\n",
            "{\"kind\":\"Secret\"}",
            "kind:\n  'Secret'",
        ] {
            assert!(may_hold_secret(text.as_bytes()), "{text}");
        }
        for text in ["kind: ExternalSecret\n", "kind: Pod\nsecretName: Secret"] {
            assert!(!may_hold_secret(text.as_bytes()), "{text}");
        }
    }
}
