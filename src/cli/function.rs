//! Runs as a KRM function, which is how kustomize and kpt call this program.
//!
//! The orchestrator sends a ResourceList on stdin, with the resources in `items` and the overlay in
//! `functionConfig`. The reply on stdout is that ResourceList with the edited items, and with
//! errors and warnings in `results`.

use std::path::Path;
use std::sync::Arc;

use krm_yaml::{Document, Value};

use super::exit::{self, Exit};
use super::flags::exec_permission_of_environment;
use super::{shorthand, stdout};
use crate::config::Numbers;
use crate::diagnostic::{Error, Result, Sink};
use crate::fs::{self, Sandbox};
use crate::overlay::{ConfigFile, Explain, MissingParams, Registry};
use crate::pipeline::{Input, Pipeline, Results};
use crate::process::Interrupt;
use crate::stream::resource_list::{self, ItemsAsFiles};

/// Answers one request. After a failure the reply has the items unchanged. Messages go into the
/// reply, and also stay in the sink to be printed on stderr, which is all that kustomize shows.
pub fn serve(registry: &Registry, sink: &mut Sink) -> Result<Exit> {
    let documents = krm_yaml::parse(&fs::read::stdin()?)?;
    let request = resource_list::find(&documents).ok_or_else(|| not_a_resource_list(&documents))?;
    resource_list::check(request.root())?;
    sink.request = Some(request.clone());
    match reply(request, registry, sink) {
        Ok(reply) => {
            stdout::print(&reply)?;
            Ok(Exit::Done)
        }
        Err(error) => {
            sink.report_error(error);
            stdout::print(&resource_list::reply(
                request,
                request.root().to_node(),
                &sink.peek(),
                None,
            ))?;
            Ok(Exit::Failed)
        }
    }
}

/// The error for stdin that is not a ResourceList, as when a user forgets to name a command.
fn not_a_resource_list(documents: &[Document]) -> Error {
    let first = documents
        .iter()
        .map(Document::root)
        .find(|root| root.exists());
    let found = if first.is_some() {
        "the input is something else"
    } else {
        "stdin is empty"
    };
    let message = format!(
        "with no arguments this is a KRM function and needs a ResourceList, but {found}; \
        see `kubectl overlay --help` for commands"
    );
    Error::at(first.unwrap_or(Value::MISSING), message)
}

/// Compiles and runs the request's overlay, and returns the text of the reply.
fn reply(request: &Document, registry: &Registry, sink: &mut Sink) -> Result<String> {
    let file = config_in(request.root())?;
    let exec = exec_permission_of_environment();
    let compiled = file.compile_overlay(registry, &[], MissingParams::Fail, exec, sink)?;
    let environment = &compiled.environment(Interrupt::BySignal);
    let input = Input::of_text(
        Arc::clone(&request.source),
        vec![request.clone()],
        environment,
        sink,
    )?;
    let pipeline = Pipeline {
        program: &compiled.program,
        environment,
        explain: Explain::Off,
    };
    let outcome = pipeline.run(input, sink)?;
    let reply = outcome.text(None, Results::All, sink, &mut |_| {});
    exit::skip_drop(outcome);
    reply
}

/// The overlay in the request's `functionConfig`, which may be a ConfigMap shorthand. The overlay
/// can read the request's items as files, because kpt sends a package's patches that way.
fn config_in(request: Value<'_>) -> Result<ConfigFile> {
    let function_config = request.get("functionConfig");
    if function_config.is_unset() {
        return Err(Error::new(
            "there is no functionConfig; give an Overlay, or with kpt `-- namespace=NAME`",
        ));
    }
    let root = if function_config.get("kind").text() == Some("ConfigMap") {
        shorthand::overlay(function_config)?
    } else {
        function_config.to_node()
    };
    let sandbox = Sandbox::new(Path::new(""), &[]).with_package(ItemsAsFiles {
        items: request.get("items").to_node(),
    });
    Ok(ConfigFile {
        numbers: Numbers::Respelled,
        ..ConfigFile::new(root, sandbox)
    })
}
