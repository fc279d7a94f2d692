//! The `run` command, which applies an overlay to manifests. The one-step commands, such as
//! `namespace`, use it too, with an overlay that `one_step.rs` makes.
//!
//! It compiles the overlay, reads the input (`-f`, `-k` or stdin), runs the pipeline, and passes
//! the result to `delivery.rs` to be printed, written or previewed.

use std::path::PathBuf;

use clap::{Args, ValueHint};

use super::delivery::{Delivery, DeliveryArgs};
use super::exit::Exit;
use super::flags::ConfigArgs;
use super::kustomization::KustomizationArgs;
use super::{kustomization, terminal};
use crate::diagnostic::{Result, Sink};
use crate::fs::Listing;
use crate::kustomize::Options;
use crate::overlay::{Compiled, ConfigFile, MissingParams, Registry, idle_steps};
use crate::pipeline::{Input, InputReader, OutputDestination, Pipeline};
use crate::process::Interrupt;
use crate::sources::{Environment, InputFiles, PreviousOutput};
use crate::stream::read::ResourceLists;

// Where the resources come from, and where they go.
#[derive(Args)]
pub struct StreamArgs {
    /// A file, a folder or -; may be repeated [default: stdin]
    #[arg(short = 'f', long = "filename", value_name = "PATH")]
    pub inputs: Vec<PathBuf>,
    /// Build this kustomization, and take its resources as the input
    #[arg(short = 'k', long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    #[arg(conflicts_with_all = ["inputs", "in_place"])]
    pub kustomize: Option<PathBuf>,
    /// Edit the input files in place
    #[arg(short = 'i', long, requires = "inputs", conflicts_with_all = ["output", "format"])]
    pub in_place: bool,
    #[command(flatten)]
    pub delivery: DeliveryArgs,
    #[command(flatten)]
    pub kustomization: KustomizationArgs,
}

impl StreamArgs {
    /// Where files are written. `None` for stdout.
    fn destination(&self) -> Result<Option<OutputDestination>> {
        if self.in_place {
            Ok(Some(OutputDestination::InPlace))
        } else {
            self.delivery.destination()
        }
    }
}

pub fn run(
    file: ConfigFile,
    registry: &Registry,
    config: &ConfigArgs,
    args: &StreamArgs,
    sink: &mut Sink,
) -> Result<Exit> {
    let mut compiled = file.compile_overlay(
        registry,
        &config.params.settings(sink)?,
        MissingParams::Fail,
        config.checks.common.exec(),
        sink,
    )?;
    // `--validate` and `--kube-version` win over the overlay's own settings.
    compiled.program.validation = config.checks.validation().or(compiled.program.validation);
    compiled.program.tracks_changes = config.unused;
    let Compiled {
        program,
        inputs,
        sandbox,
    } = &compiled;
    let previous = if args.in_place {
        Some(PreviousOutput::new(args.inputs.clone()))
    } else {
        args.delivery.previous_output()
    };
    let environment = &Environment {
        on_error: config.on_error(),
        previous: previous.as_ref(),
        ..compiled.environment(Interrupt::BySignal)
    };
    let input = read_input(&compiled, environment, registry, config, args, sink)?;
    let output = args.delivery.output.as_deref();
    let input_files =
        if args.in_place || output.is_some_and(|path| input.is_replaced_by_output(path)) {
            InputFiles::Replaced
        } else {
            InputFiles::Kept
        };
    let pipeline = Pipeline {
        program,
        environment: &Environment {
            input_files,
            ..*environment
        },
        explain: args.delivery.explain.get(),
    };
    let outcome = pipeline.run(input, sink)?;
    if config.unused {
        sink.report_all(idle_steps(&[program]));
        sink.fail_on_warnings()?;
    }

    let destination = args.destination()?;
    let mut writes = config.params.writes_protecting_files();
    // Refuse to lose a Secret that a `preserve` step keeps. An in-place run is exempt: there a
    // Secret leaves the files only because a step was told to drop or rename it.
    if let Some(previous) = previous
        .as_ref()
        .filter(|_| input_files == InputFiles::Kept)
    {
        writes.protect_secrets(
            previous
                .guarded_secrets()
                .into_iter()
                .filter(|old| !old.is_in(&outcome.stream)),
        );
    }
    if destination.is_some() {
        writes.protect_config(inputs, sandbox, "a file of the config");
    }
    let delivery = Delivery {
        args: &args.delivery,
        destination,
        writes,
        messages: &config.checks.common.messages,
    };
    delivery.finish(outcome, sink)
}

/// Builds the kustomization of `-k`, or else reads the files of `-f` or stdin.
pub fn read_input(
    compiled: &Compiled,
    environment: &Environment<'_>,
    registry: &Registry,
    config: &ConfigArgs,
    args: &StreamArgs,
    sink: &mut Sink,
) -> Result<Input> {
    if let Some(folder) = &args.kustomize {
        args.delivery.require_folder_to_compare()?;
        let checks = &config.checks;
        let options = Options {
            validation: checks.validation(),
            explain: args.delivery.explain.get(),
            ..args
                .kustomization
                .options(registry, &checks.common, checks.common.fetch.fetcher())
        };
        return kustomization::input(folder, options, compiled.program.validation, sink);
    }
    terminal::require_input(&args.inputs)?;
    let reader = InputReader {
        listing: Listing::manifests(),
        resource_lists: if args.in_place {
            ResourceLists::Keep
        } else {
            ResourceLists::TakeApart
        },
        output_folder: args.delivery.output.as_deref(),
        environment,
    };
    reader.read(&args.inputs, sink)
}
