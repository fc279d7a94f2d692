//! The `validate` command: reports what an API server would reject, without a cluster.
//!
//! It runs the input through a program of one validation step. Unlike the check that follows an
//! overlay, which reports only the errors that steps introduced, this reports every error in the
//! input. `findings.rs` formats the machine-readable reports.

use std::path::{Path, PathBuf};

use clap::Args;
use krm_kube::KubeVersion;
use krm_yaml::Node;

use super::exit::{self, Exit};
use super::findings::{self, FindingsFormat};
use super::flags::FetchArgs;
use super::kustomization::KustomizationArgs;
use super::terminal::{self, Verbosity};
use super::{kustomization, stdout};
use crate::diagnostic::{Diagnostic, Result, Severity, Sink, Strictness};
use crate::fs::Listing;
use crate::fs::read::STDIN_NAME;
use crate::functions::ValidateInput;
use crate::kustomize;
use crate::overlay::{Compiled, Explain, Program, Registry, Validation};
use crate::pipeline::{InputReader, Pipeline};
use crate::process::Interrupt;
use crate::sources::{Environment, ExecPermission, OnError};
use crate::stream::read::{self, ResourceLists};

#[derive(Args)]
pub struct ValidateArgs {
    /// A file, a folder or -; may be repeated [default: stdin]
    #[arg(short = 'f', long = "filename", value_name = "PATH")]
    pub inputs: Vec<PathBuf>,
    /// Build this kustomization, and take its resources as the input
    #[arg(short = 'k', long, value_name = "DIR", conflicts_with = "inputs")]
    pub kustomize: Option<PathBuf>,
    /// Files or folders with CRDs, besides those in the input
    #[arg(long, value_name = "PATH", num_args = 1..)]
    pub schemas: Vec<PathBuf>,
    /// The Kubernetes version to validate for [default: the newest known]
    #[arg(long, value_name = "1.NN")]
    pub kube_version: Option<KubeVersion>,
    /// Also report ConfigMaps, Secrets, keys, ports and so on that are named but not there
    #[arg(long)]
    pub references: bool,
    /// The form of the report; all but text go to stdout
    #[arg(long, default_value = "text")]
    pub report: FindingsFormat,
    /// Treat warnings as errors
    #[arg(long)]
    pub strict: bool,
    /// Print only errors
    #[arg(short, long)]
    pub quiet: bool,
    #[command(flatten)]
    pub fetch: FetchArgs,
    #[command(flatten)]
    pub kustomization: KustomizationArgs,
}

pub fn run(args: &ValidateArgs, registry: &Registry, sink: &mut Sink) -> Result<Exit> {
    if args.kustomize.is_none() {
        terminal::require_input(&args.inputs)?;
    }
    if args.strict {
        sink.strictness = Strictness::WarningsFail;
    }
    if let Err(error) = validate_input(args, registry, sink) {
        sink.report_error(error);
    }
    let exit = if sink.has_errors() {
        Exit::Failed
    } else {
        Exit::Done
    };

    let mut messages = sink.take();
    for message in &mut messages {
        // The user wrote no config, so naming the internal step would only confuse.
        message.remove_frames();
    }
    if args.quiet {
        messages.retain(|message| message.severity() == Severity::Error);
    }
    let (notes, findings): (Vec<_>, Vec<_>) = messages
        .into_iter()
        .partition(|message| message.severity() == Severity::Info);
    match findings::text_of(&findings, args.report, &main_input(args)) {
        Some(report) => stdout::print(&report)?,
        None => terminal::print(&findings, Verbosity::Normal),
    }
    terminal::print(&notes, Verbosity::Normal);
    Ok(exit)
}

/// The file to report for a finding that has none: the kustomization file, or else the first named
/// input, or else stdin.
fn main_input(args: &ValidateArgs) -> PathBuf {
    let Some(folder) = &args.kustomize else {
        let named = args.inputs.iter().find(|path| *path != Path::new("-"));
        return named.cloned().unwrap_or_else(|| STDIN_NAME.into());
    };
    kustomize::kustomization_files(folder)
        .next()
        .unwrap_or(folder.clone())
}

/// Reads the input and validates it. The findings go to the sink, or are returned as the error.
fn validate_input(args: &ValidateArgs, registry: &Registry, sink: &mut Sink) -> Result<()> {
    let no_config = Compiled::without_config(Program::default());
    let environment = &Environment {
        // One broken file should not hide the errors in the others.
        on_error: OnError::KeepGoing,
        ..no_config.environment(Interrupt::BySignal)
    };
    let reader = InputReader {
        listing: Listing::manifests(),
        resource_lists: ResourceLists::Keep,
        output_folder: None,
        environment,
    };
    let step = ValidateInput {
        checks_references: args.references,
    };
    let mut program =
        Program::of_step("validate", step).with_crds(read_crds(&args.schemas, &reader, sink)?);
    program.validation.kube_version = args.kube_version;
    let pipeline = Pipeline {
        program: &program,
        environment,
        explain: Explain::Off,
    };
    let input = match &args.kustomize {
        Some(folder) => {
            // The build itself need not validate: the pipeline is about to report every error.
            kustomization::input(
                folder,
                args.kustomization
                    .options(registry, ExecPermission::Denied, args.fetch.fetcher()),
                Validation::OFF,
                sink,
            )?
        }
        None => {
            let kustomizations = args
                .inputs
                .iter()
                .filter(|path| kustomization::has_kustomization(path));
            sink.report_all(kustomizations.map(|folder| note_about_kustomization(folder)));
            reader.read(&args.inputs, sink)?
        }
    };
    exit::skip_drop(pipeline.run(input, sink)?);
    Ok(())
}

/// The note for `-f` on a kustomization's folder, where `-k` was probably meant.
fn note_about_kustomization(folder: &Path) -> Diagnostic {
    let message = format!(
        "{} has a kustomization, and -f treats any patch there as a whole resource; \
        use -k to validate what it builds",
        folder.display()
    );
    Diagnostic::new(Severity::Info, message)
}

/// Reads the CRDs that `--schemas` names. Warnings about those files are dropped, unless there is
/// an error too.
fn read_crds(paths: &[PathBuf], reader: &InputReader<'_>, sink: &mut Sink) -> Result<Vec<Node>> {
    let mut crds = Vec::new();
    for path in paths {
        let mut schema_sink = sink.fork();
        let input = reader.read(std::slice::from_ref(path), &mut schema_sink)?;
        match read::crds(input.resources(), &path.display().to_string()) {
            _ if schema_sink.has_errors() => sink.join(schema_sink),
            Ok(found) => crds.extend(found),
            Err(error) => sink.report_error(error),
        }
    }
    Ok(crds)
}
