//! Runs an external KRM function, for the `exec` step and for the external validators of
//! `validate`.
//!
//! The selected resources go to the program's stdin as a ResourceList, and its stdout is parsed as
//! the reply. Each item that is sent gets *tracking annotations* with an ID, its file and its index
//! in that file. The `results` of the reply become this run's warnings and errors.

use std::collections::HashMap;

use krm_kube::annotations::{self, INDEX, PATH};
use krm_yaml::{Document, Node, SourceText, Value};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::{Argv, Timeout};
use crate::diagnostic::{Error, Result, Severity, Sink};
use crate::functions::step::Run;
use crate::process::{Finished, Process};
use crate::sources::Setup;
use crate::stream::{Resource, ResourceId, Stream, resource_list, results, secrets};

/// The annotation that identifies an item of the request. The KRM function specification tells
/// functions to leave it alone, so an item can be recognised in the reply after any edit.
pub const ID: &str = "internal.config.kubernetes.io/id";

/// Runs another KRM function on the selected resources. It needs `--allow-exec`.
///
/// ```yaml
/// - exec: {command: [docker, run, --rm, -i, example.com/my-function:v1]}
/// ```
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Exec {
    /// The program and its arguments. For an image: `[docker, run, --rm, -i, IMAGE]`.
    pub command: Argv,
    /// The `functionConfig` that the function gets.
    pub config: Option<Node>,
    /// How long it may run. Default: 60s.
    pub timeout: Option<Timeout>,
}

/// An external KRM function that is ready to be called.
pub struct ExecFunction {
    pub process: Process,
    /// The `functionConfig` to send.
    config: Option<Node>,
}

/// What a function must print for the call to succeed.
#[derive(Clone, Copy, PartialEq)]
pub enum Expect {
    /// A ResourceList with `items`, as a function that edits resources does.
    Items,
    /// Any ResourceList, even without `items`, or nothing at all. This is enough for a validator.
    RewriteDecision,
}

/// Whether `key` is one of the annotations that [`ExecFunction::call`] adds to the items it sends.
pub fn is_tracking_annotation(key: &str) -> bool {
    key == ID || PATH.contains(&key) || INDEX.contains(&key)
}

impl ExecFunction {
    pub fn new(exec: Exec, setup: &Setup<'_>) -> Result<Self> {
        Ok(Self {
            process: setup.exec_process(exec.command, exec.timeout)?,
            config: exec.config,
        })
    }

    /// Sends the selected resources to the function and returns the `items` of its reply. Each
    /// resource's [`ID`] annotation is its index in `selected`.
    pub fn call(
        &self,
        stream: &Stream,
        selected: &[ResourceId],
        expect: Expect,
        run: &mut Run<'_>,
    ) -> Result<Node> {
        let request =
            resource_list::request(items_with_tracking(stream, selected)?, self.config.as_ref());
        let mut finished = self
            .process
            .run(request.into_bytes(), run.environment.interrupt)?;
        let stdout = std::mem::take(&mut finished.stdout);
        let is_silent = stdout.trim_ascii().is_empty();
        let documents = SourceText::decode(format!("(reply of {})", self.process.name()), stdout)
            .and_then(|text| krm_yaml::parse(&text));
        let reply = documents
            .as_deref()
            .ok()
            .and_then(resource_list::find)
            .map_or(Value::MISSING, Document::root);
        self.report(reply, &finished, run.sink)?;

        let is_acceptable = match expect {
            Expect::Items => reply.get("items").exists(),
            Expect::RewriteDecision => is_silent || reply.exists(),
        };
        if !is_acceptable {
            let why = match &documents {
                Err(error) => format!(" (line {}: {})", error.position.line(), error.message),
                Ok(_) => String::new(),
            };
            return Err(self.process.error(
                &format!(
                    "did not answer with a ResourceList that has `items`{why}; a KRM \
                    function must print one on stdout"
                ),
                "",
            ));
        }
        if reply.exists() {
            resource_list::check(reply)?;
        }
        Ok(reply.get("items").to_node())
    }

    /// Reports the function's `results` and stderr. Fails if a result is an error or the process
    /// failed.
    fn report(&self, reply: Value<'_>, finished: &Finished, sink: &mut Sink) -> Result<()> {
        // The reply may contain new Secrets, whose values must be masked in the messages below.
        let items: Vec<_> = reply
            .get("items")
            .items()
            .map(|item| Resource::generated(item.to_node()))
            .collect();
        secrets::note_values(&items, sink);

        let mut errors = Vec::new();
        // Older functions reply with `results: {name, items}`.
        let results = reply.get("results");
        let results = if results.is_map() {
            results.get("items")
        } else {
            results
        };
        for result in results.items() {
            let diagnostic = results::to_diagnostic(result, self.process.name());
            if diagnostic.severity == Severity::Error {
                errors.push(diagnostic);
            } else {
                sink.report(diagnostic);
            }
        }
        match self.process.check_success(finished) {
            Ok(()) => self.process.report_notes(finished, sink),
            Err(error) => errors.extend(error.into_diagnostics()),
        }
        Error::if_any(errors)
    }
}

/// Returns copies of the selected resources with the tracking annotations added.
fn items_with_tracking(stream: &Stream, selected: &[ResourceId]) -> Result<Vec<Node>> {
    let mut counts_by_file: HashMap<&str, usize> = HashMap::new();
    let mut items = Vec::with_capacity(selected.len());
    for (number, &id) in selected.iter().enumerate() {
        let file = stream[id].file().as_str();
        let count = counts_by_file.entry(file).or_default();
        let mut item = stream[id].with_root(stream[id].standalone());
        item.set_text(&annotations::path(ID), &number.to_string())?;
        item.set_orchestrator_file(file, *count)?;
        *count += 1;
        items.push(item.root().to_node());
    }
    Ok(items)
}
