//! The `build` command: builds a kustomization as `kustomize build` does, but keeps comments and
//! layout.
//!
//! The `kustomize` module does the building. This file turns the flags into its options, and
//! prints, writes or previews the result in the same way as `run`.

use std::path::{Path, PathBuf};

use clap::{Args, ValueHint};

use super::delivery::{Delivery, DeliveryArgs};
use super::exit::Exit;
use super::flags::CheckArgs;
use super::kustomization::KustomizationArgs;
use super::stdout;
use crate::diagnostic::{Result, Sink};
use crate::fs::names;
use crate::kustomize::{self, Options};
use crate::overlay::Registry;
use crate::pipeline::{OutputDestination, PipelineOutcome, Writes};

#[derive(Args)]
pub struct BuildArgs {
    /// The folder with the kustomization, or its URL in a git repository
    #[arg(default_value = ".", value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub folder: PathBuf,
    /// Print the files that the build reads, and no manifests
    #[arg(long, conflicts_with_all = ["output", "format", "diff", "check"])]
    pub inputs: bool,
    #[command(flatten)]
    pub delivery: DeliveryArgs,
    #[command(flatten)]
    pub checks: CheckArgs,
    #[command(flatten)]
    pub kustomization: KustomizationArgs,
}

pub fn run(args: &BuildArgs, registry: &Registry, sink: &mut Sink) -> Result<Exit> {
    args.delivery.require_folder_to_compare()?;
    let checks = &args.checks;
    let options = Options {
        validation: checks.validation(),
        explain: args.delivery.explain.get(),
        ..args
            .kustomization
            .options(registry, checks.exec(), checks.fetch.fetcher())
    };
    if args.inputs {
        return print_inputs(&args.folder, options, sink);
    }

    let built = kustomize::build(&args.folder, options, sink)?;
    let mut outcome = PipelineOutcome::of_build(built, args.checks.validation(), sink)?;
    let destination = args.delivery.destination()?;
    if matches!(destination, Some(OutputDestination::Folder { .. })) {
        outcome.assign_default_files()?;
    }
    let delivery = Delivery {
        args: &args.delivery,
        destination,
        writes: Writes::default(),
        verbosity: args.checks.verbosity(),
    };
    delivery.finish(outcome, sink)
}

/// `--inputs`: lists the files that the build reads. It never falls back to the kustomize program,
/// because only the built-in build knows which files it read.
fn print_inputs(folder: &Path, options: Options<'_>, sink: &mut Sink) -> Result<Exit> {
    let built = kustomize::build_here(folder, options, sink)?;
    sink.fail_on_warnings()?;
    let mut lines: Vec<_> = built
        .inputs
        .iter()
        .map(|path| names::of_path(path) + "\n")
        .collect();
    lines.sort();
    stdout::print(&lines.concat())?;
    Ok(Exit::Done)
}
