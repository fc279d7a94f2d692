//! Calling another KRM function.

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

/// The specification tells functions to leave this annotation alone, so it finds an item again
/// after any edit.
pub const ID: &str = "internal.config.kubernetes.io/id";

/// Runs another KRM function on the selected resources. Needs --allow-exec.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Exec {
    /// The program and its arguments. For an image: `[docker, run, --rm, -i, IMAGE]`.
    pub command: Argv,
    /// Its `functionConfig`.
    pub config: Option<Node>,
    /// How long it may run. Default: 60s.
    pub timeout: Option<Timeout>,
}

pub struct ExecFunction {
    pub process: Process,
    config: Option<Node>,
}

/// What a function must print.
#[derive(Clone, Copy, PartialEq)]
pub enum Expect {
    Items,
    /// A validator may also print a ResourceList without items, or nothing.
    RewriteDecision,
}

/// Whether `Function::call` puts this annotation on the items that it sends.
pub fn is_mark(key: &str) -> bool {
    key == ID || PATH.contains(&key) || INDEX.contains(&key)
}

impl ExecFunction {
    pub fn new(exec: Exec, setup: &Setup<'_>) -> Result<Self> {
        Ok(Self {
            process: setup.exec_process(exec.command, exec.timeout)?,
            config: exec.config,
        })
    }

    /// Sends the selected resources, each with its index in `selected` as its `ID`, and returns the
    /// reply's items.
    pub fn call(
        &self,
        stream: &Stream,
        selected: &[ResourceId],
        expect: Expect,
        run: &mut Run<'_>,
    ) -> Result<Node> {
        let request = resource_list::request(marked_items(stream, selected)?, self.config.as_ref());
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

        let is_enough = match expect {
            Expect::Items => reply.get("items").exists(),
            Expect::RewriteDecision => is_silent || reply.exists(),
        };
        if !is_enough {
            let why = match &documents {
                Err(error) => format!(" (line {}: {})", error.position.line(), error.message),
                Ok(_) => String::new(),
            };
            return Err(self.process.error(
                &format!("did not answer with a ResourceList that has `items`{why}"),
                "",
            ));
        }
        if reply.exists() {
            resource_list::check(reply)?;
        }
        Ok(reply.get("items").to_node())
    }

    /// Passes on the function's results and notes, and fails with its errors.
    fn report(&self, reply: Value<'_>, finished: &Finished, sink: &mut Sink) -> Result<()> {
        // The reply may hold Secrets that the request did not.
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

fn marked_items(stream: &Stream, selected: &[ResourceId]) -> Result<Vec<Node>> {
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
