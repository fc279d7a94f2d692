//! The program's entry point: picks a command from the arguments, runs it and prints its messages.
//!
//! The name that the program was called by matters too. As `kubectl-slice` it runs `slice`, and as
//! `kubectl_complete-overlay` it answers kubectl's completion requests. With no arguments and a
//! pipe on stdin, it is a KRM function.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use super::args::{Cli, CliCommand};
use super::exit::Exit;
use super::one_step::OneStep;
use super::terminal::{self, Verbosity};
use super::{
    build, completion, derive, diff, explain, function, one_step, render, run, show, slice, stdout,
    validate,
};
use crate::diagnostic::{Result, Sink};
use crate::overlay::{self, Explain, Registry};
use crate::plan::{Extension, PlanSpec};

/// Runs the command line with the given steps and sources. `extensions` are used only by `render`.
pub fn main(registry: &Registry, extensions: &mut [Box<dyn Extension>]) -> ExitCode {
    let mut arguments: Vec<OsString> = std::env::args_os().collect();
    let called_as = arguments
        .first()
        .and_then(|name| Path::new(name).file_stem())
        .unwrap_or_default()
        .to_owned();
    if called_as == "kubectl-slice" {
        arguments.insert(1, "slice".into());
    }

    let mut sink = Sink::default();
    sink.wants_excerpts = std::io::stderr().is_terminal();
    let mut verbosity = Verbosity::Normal;
    let outcome = if called_as == "kubectl_complete-overlay" {
        print(&completion::for_kubectl(&arguments[1..], registry))
    } else if arguments.len() < 2 && !std::io::stdin().is_terminal() {
        // Orchestrators such as kpt and kustomize pass no arguments. Skipping the argument parser
        // saves them the time that it takes to build.
        function::serve(registry, &mut sink)
    } else if let Some(command) = Cli::parse_from(arguments).command {
        if let Some(messages) = command.message_args() {
            sink.strictness = messages.strictness();
            verbosity = messages.verbosity(Explain::Off);
        }
        run_command(command, registry, extensions, &mut sink)
    } else {
        print(&Cli::command().render_help().to_string())
    };

    let exit = outcome.unwrap_or_else(|error| {
        sink.report_error(error);
        Exit::Failed
    });
    terminal::print(&sink.take(), verbosity);
    super::exit::skip_drop(sink);
    exit.into()
}

fn run_command(
    command: CliCommand,
    registry: &Registry,
    extensions: &mut [Box<dyn Extension>],
    sink: &mut Sink,
) -> Result<Exit> {
    match command {
        CliCommand::Run {
            overlay,
            config,
            stream,
        } => {
            let file = config.load(&overlay, sink)?;
            run::run(file, registry, &config, &stream, sink)
        }
        CliCommand::OneStep(OneStep::Image {
            list: true, args, ..
        }) => one_step::list_images(&args, registry, sink),
        CliCommand::OneStep(step) => {
            let args = step.args();
            run::run(
                one_step::config(&step)?,
                registry,
                &args.config,
                &args.stream,
                sink,
            )
        }
        CliCommand::Build(args) => build::run(&args, registry, sink),
        CliCommand::Validate(args) => validate::run(&args, registry, sink),
        CliCommand::Diff(args) => diff::run(&args, registry, sink),
        CliCommand::Derive(args) => derive::run(&args, registry, sink),
        CliCommand::Slice(args) => slice::run(*args, sink),
        CliCommand::Render(args) => render::render(&args, registry, extensions, sink),
        CliCommand::Show(args) => print(&show::text(args, registry, sink)?),
        CliCommand::Bundle {
            overlay,
            params,
            root,
            fetch,
            ..
        } => {
            let file = fetch.load_config(&overlay, &root, sink)?;
            let bundle = overlay::bundle(file, registry, &params.settings(sink)?, sink)?;
            sink.fail_on_warnings()?;
            print(&bundle)
        }
        CliCommand::Explain { topic } => print(&explain::text(topic.as_deref(), registry)?),
        CliCommand::Schema => print(&overlay::json_schema::<PlanSpec>(registry)),
        CliCommand::Completion { shell } => print(&completion::script(shell)),
    }
}

fn print(text: &str) -> Result<Exit> {
    stdout::print(text)?;
    Ok(Exit::Done)
}
