//! The `build` command: builds a kustomization as `kustomize build` does, but keeps comments and
//! layout.
//!
//! The `kustomize` module does the building. This file turns the flags into its options, and
//! prints, writes or previews the result in the same way as `run`.

use std::path::PathBuf;

use clap::{Args, ValueHint};

use super::delivery::{Delivery, DeliveryArgs};
use super::exit::{self, Exit};
use super::flags::CheckArgs;
use super::folders::SourceArgs;
use super::kustomization::KustomizationArgs;
use super::stdout;
use crate::diagnostic::{Diagnostic, Error, Result, Severity, Sink};
use crate::fs::names;
use crate::kustomize::{self, BuiltKustomization, Options};
use crate::overlay::{Registry, Validation};
use crate::pipeline::{OutputDestination, PipelineOutcome, Writes};
use crate::repo::{self, Folders};

#[derive(Args)]
pub struct BuildArgs {
    /// The folder with the kustomization, or its URL in a git repository
    #[arg(default_value = ".", value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub folder: PathBuf,
    /// Print the files that the build reads, and no manifests
    #[arg(long, conflicts_with_all = ["output", "format", "diff", "check"])]
    pub inputs: bool,
    /// Add what its Flux and Argo CD resources deploy; DIR then needs no kustomization
    #[arg(long)]
    pub follow: bool,
    /// Build and follow every root in DIR, each into a folder of its own below -o
    #[arg(long, requires = "output", conflicts_with_all = ["follow", "inputs"])]
    pub all: bool,
    #[command(flatten)]
    pub delivery: DeliveryArgs,
    #[command(flatten)]
    pub checks: CheckArgs,
    #[command(flatten)]
    pub kustomization: KustomizationArgs,
    #[command(flatten)]
    pub sources: SourceArgs,
}

pub fn run(args: &BuildArgs, registry: &Registry, sink: &mut Sink) -> Result<Exit> {
    args.delivery.require_folder_to_compare()?;
    let checks = &args.checks;
    let options = Options {
        validation: checks.validation(),
        explain: args.delivery.explain.get(),
        ..args
            .kustomization
            .options(registry, &checks.common, checks.common.fetch.fetcher())
    };
    let destination = args.delivery.destination()?;
    let (built, validation) = if args.all {
        (
            build_all(args, destination.as_ref(), options, sink)?,
            Validation::OFF,
        )
    } else if args.follow {
        (build_and_follow(args, options, sink)?, Validation::OFF)
    } else if args.inputs {
        // Only the built-in build knows which files it has read.
        (
            kustomize::build_here(&args.folder, options, sink)?,
            Validation::OFF,
        )
    } else {
        (
            kustomize::build(&args.folder, options, sink)?,
            checks.validation(),
        )
    };
    if args.inputs {
        return print_inputs(&built, sink);
    }
    let mut outcome = PipelineOutcome::of_build(built, validation, sink)?;
    if matches!(destination, Some(OutputDestination::Folder { .. })) {
        outcome.assign_default_files()?;
    }
    let delivery = Delivery {
        args: &args.delivery,
        destination,
        writes: Writes::default(),
        messages: &args.checks.common.messages,
    };
    delivery.finish(outcome, sink)
}

/// `--follow`. Nothing is printed if any part fails, as a tool may take what is missing for deleted.
fn build_and_follow(
    args: &BuildArgs,
    options: Options<'_>,
    sink: &mut Sink,
) -> Result<BuiltKustomization> {
    let repository = args.sources.repository_around(&args.folder, options)?;
    repo::in_parallel(&repository, || {
        let mut deployments = [repo::build_folder(&args.folder, &repository, sink)?];
        deployments[0].warn_about_written_faults(options.validation);
        let mut messages = sink.fork();
        repo::report_messages(&deployments, &mut messages);
        let is_error = |message: &Diagnostic| message.severity() == Severity::Error;
        let (errors, others): (Vec<_>, Vec<_>) =
            messages.into_pending().into_iter().partition(is_error);
        sink.report_all(others);
        Error::if_any(errors)?;
        let built = repo::one_stream(&deployments[0]);
        exit::skip_drop(deployments);
        Ok(built)
    })
}

/// `--all`. The errors of roots that fail stay in `sink`, and the other roots are written.
fn build_all(
    args: &BuildArgs,
    destination: Option<&OutputDestination>,
    options: Options<'_>,
    sink: &mut Sink,
) -> Result<BuiltKustomization> {
    let Some(OutputDestination::Folder { path, .. }) = destination else {
        return Err(Error::new(
            "--all writes a folder for each root; give -o a folder",
        ));
    };
    let repository = args.sources.repository_around(&args.folder, options)?;
    let output = path.canonicalize().ok();
    if output.as_ref().is_some_and(|output| {
        args.folder
            .canonicalize()
            .is_ok_and(|folder| folder.starts_with(output))
    }) {
        return Err(Error::new(
            "the output would be among the roots that --all builds; give -o a folder of its own",
        ));
    }
    let folders = Folders {
        paths: std::slice::from_ref(&args.folder),
        excluded: output.as_deref(),
        ..Folders::default()
    };
    repo::in_parallel(&repository, || {
        let mut deployments = repo::build_all(folders, &repository, sink);
        for deployment in &mut deployments {
            deployment.warn_about_written_faults(options.validation);
        }
        repo::report_messages(&deployments, sink);
        repo::all_in_folders(&deployments)
    })
}

/// `--inputs`: lists the files that the build has read.
fn print_inputs(built: &BuiltKustomization, sink: &mut Sink) -> Result<Exit> {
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
