//! Runs `helm template`, once in a run for each chart with the same content, values and flags.
//!
//! Files count by their content and not by their path, so the two sides of a `diff` share a render.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError};

use krm_yaml::parallel::lock;

use super::chart_inputs::ChartInputs;
use super::parallel::max_children;
use crate::config::Argv;
use crate::diagnostic::Result;
use crate::fs::names;
use crate::process::{Finished, Interrupt, Process};

pub enum TemplateArgument {
    Text(String),
    /// The URL of a Helm repository, which becomes a `--repo` flag.
    Repository(String),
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
    UnlessRandom,
    /// For output that is only checked or compared.
    Always,
}

/// All that Helm's output depends on.
#[derive(PartialEq, Eq, Hash)]
struct RenderKey {
    program: String,
    variables: Vec<(String, OsString)>,
    /// The hash of the arguments and of all that they name.
    inputs: Vec<u8>,
}

/// The calls that have one key.
#[derive(Default)]
struct EqualCalls {
    count: AtomicUsize,
    /// The outcomes of the first two calls. The second is rendered only if it may differ.
    outcomes: [OnceLock<Result<Finished>>; 2],
}

/// The renders of one run.
#[derive(Default)]
pub struct Renders {
    reuse: RenderReuse,
    calls: Mutex<HashMap<RenderKey, Arc<EqualCalls>>>,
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
        let inputs = (self.reuse != RenderReuse::Never).then(|| call.inputs());
        let Some(inputs) = inputs.flatten() else {
            return self.run(call, interrupt);
        };
        // Only two equal renders show that such a chart does not generate anything.
        let must_compare = self.reuse == RenderReuse::UnlessRandom && inputs.may_be_random;
        let key = RenderKey {
            program: call.helm.name().to_owned(),
            variables: call.helm.variables.clone(),
            inputs: inputs.into_hash(),
        };
        let equal = lock(&self.calls).entry(key).or_default().clone();
        let rendered = &equal.outcomes[..=usize::from(must_compare)];
        if let Some(own) = rendered.get(equal.count.fetch_add(1, Ordering::Relaxed)) {
            return own.get_or_init(|| self.run(call, interrupt)).clone();
        }
        match [&rendered[0], &rendered[rendered.len() - 1]].map(OnceLock::wait) {
            [Ok(first), Ok(last)] if first.stdout == last.stdout && self.can_reuse(first) => {
                Ok(first.clone())
            }
            _ => self.run(call, interrupt),
        }
    }

    /// Helm's messages name the paths of the other call. A command that only checks shows none but
    /// those of a failure.
    fn can_reuse(&self, finished: &Finished) -> bool {
        finished.status.success()
            && (finished.stderr.is_empty() || self.reuse == RenderReuse::Always)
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
            TemplateArgument::Repository(url) => format!("--repo={url}"),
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

    /// `None` if they cannot be read, or only at too high a cost.
    fn inputs(&self) -> Option<ChartInputs> {
        let mut inputs = ChartInputs::default();
        inputs.add(&self.stdin);
        for argument in &self.arguments {
            match argument {
                TemplateArgument::Text(text) => inputs.add(text.as_bytes()),
                TemplateArgument::Repository(url) => {
                    inputs.add(url.as_bytes());
                    // The templates of a remote chart cannot be searched for random functions.
                    inputs.may_be_random = true;
                }
                TemplateArgument::ValuesFile(path) | TemplateArgument::Chart(path) => {
                    inputs.add_path(&self.helm.folder, path)?;
                }
            }
        }
        Some(inputs)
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
