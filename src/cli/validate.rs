//! The `validate` command: reports what an API server would reject, without a cluster.
//!
//! It runs the input through a program of one validation step. Unlike the check that follows an
//! overlay, which reports only the errors that steps introduced, this reports every error in the
//! input. A folder stands for what it deploys, which the `repo` module works out. `findings.rs` formats the machine-readable reports.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use krm_kube::Catalog;
use krm_kube::admission::PodSecurityLevel;
use krm_yaml::Node;
use krm_yaml::parallel::lock;

use super::exit::{self, Exit};
use super::findings::{self, FindingsFormat};
use super::flags::CommonArgs;
use super::folders::SourceArgs;
use super::kustomization::KustomizationArgs;
use super::terminal::{self, Verbosity};
use super::{kustomization, stdout};
use crate::diagnostic::{Diagnostic, Error, Result, Severity, Sink};
use crate::fs::Listing;
use crate::fs::read::STDIN_NAME;
use crate::functions::{PolicySet, note_about_kinds};
use crate::kustomize;
use crate::overlay::{Compiled, Explain, Program, Registry, Validation};
use crate::pipeline::{Input, InputReader, Pipeline};
use crate::process::Interrupt;
use crate::repo::{self, Deployment, Folders, Repository, SchemaCatalog, ValidationRun};
use crate::sources::{Environment, OnError};
use crate::stream::read::{self, ResourceLists};

#[derive(Args)]
pub struct ValidateArgs {
    /// A file, a folder (for what it deploys) or -; may be repeated [default: stdin]
    #[arg(short = 'f', long = "filename", value_name = "PATH")]
    pub inputs: Vec<PathBuf>,
    /// Build this kustomization, and take its resources as the input
    #[arg(short = 'k', long, value_name = "DIR", conflicts_with = "inputs")]
    pub kustomize: Option<PathBuf>,
    /// Files or folders with more CRDs, or with JSON Schemas as GROUP/KIND_VERSION.json
    #[arg(long, value_name = "PATH", num_args = 1..)]
    pub schemas: Vec<PathBuf>,
    /// The Pod Security level for every pod and pod template [default: each Namespace's labels]
    #[arg(long, value_name = "LEVEL", value_parser = pod_security_levels())]
    pub pod_security: Option<PodSecurityLevel>,
    /// Files or folders with more ValidatingAdmissionPolicies, their bindings and parameters
    #[arg(long, value_name = "PATH", num_args = 1..)]
    pub policies: Vec<PathBuf>,
    /// Also report ConfigMaps, Secrets, keys, ports and so on that are named but not there
    #[arg(long)]
    pub references: bool,
    /// The form of the report; all but text go to stdout
    #[arg(long, default_value = "text")]
    pub report: FindingsFormat,
    #[command(flatten)]
    pub common: CommonArgs,
    #[command(flatten)]
    pub sources: SourceArgs,
    #[command(flatten)]
    pub kustomization: KustomizationArgs,
}

fn pod_security_levels() -> impl TypedValueParser<Value = PodSecurityLevel> {
    PossibleValuesParser::new(PodSecurityLevel::ALL.map(PodSecurityLevel::name))
        .try_map(|name| PodSecurityLevel::named(&name).ok_or("this is not a level"))
}

pub fn run(args: &ValidateArgs, registry: &Registry, sink: &mut Sink) -> Result<Exit> {
    if args.kustomize.is_none() {
        terminal::require_input(&args.inputs)?;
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
        if message.roots.is_none() {
            message.remove_frames();
        }
    }
    if args.common.messages.quiet {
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
    exit::skip_drop(findings);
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
    let mut catalog = SchemaCatalog::default();
    let crd_paths: Vec<_>;
    (catalog.folders, crd_paths) = args
        .schemas
        .iter()
        .cloned()
        .partition(|path| SchemaCatalog::is_in(path));
    let run = ValidationRun {
        crds: &read_crds(&crd_paths, &reader, sink)?,
        catalog: &catalog,
        kube_version: args.common.kube_version,
        checks_references: args.references,
        pod_security: args.pod_security,
        policies: Arc::new(read_policies(args, &reader, sink)?),
        kinds_without_schema: Arc::default(),
        interrupt: Interrupt::BySignal,
    };
    let options = args.kustomization.options(
        registry,
        &args.common,
        args.common.fetch.fetcher_for_checks(),
    );
    let (folders, files): (Vec<_>, Vec<_>) =
        args.inputs.iter().cloned().partition(|path| path.is_dir());
    let outcome = if let Some(first) = folders.first() {
        let folders = Folders {
            paths: &folders,
            more_resources: match files[..] {
                [] => Vec::new(),
                _ => reader.read(&files, sink)?.into_resources(),
            },
            ..Folders::default()
        };
        validate_roots(
            folders,
            &args.sources.repository_around(first, options)?,
            &run,
            sink,
        )
    } else {
        let input = match &args.kustomize {
            // The build itself need not validate: every error is about to be reported.
            Some(folder) => kustomization::input(folder, options, Validation::OFF, sink)?,
            None => reader.read(&files, sink)?,
        };
        validate_stream(input, &run, environment, sink)
    };
    sink.report_all(note_about_kinds(&lock(&run.kinds_without_schema)));
    outcome
}

/// Validates what the folders deploy.
fn validate_roots(
    folders: Folders<'_>,
    repository: &Repository<'_>,
    run: &ValidationRun<'_>,
    sink: &mut Sink,
) -> Result<()> {
    repo::in_parallel(repository, || {
        let mut deployments = repo::build_all(folders, repository, sink);
        repo::validate(&mut deployments, run, sink);
        repo::report_messages(&deployments, sink);
        if !sink.has_errors() && deployments.iter().all(Deployment::is_empty) {
            sink.report(Diagnostic::warning("the input holds no resources"));
        }
        exit::skip_drop(deployments);
        sink.fail_on_warnings()
    })
}

fn validate_stream(
    input: Input,
    run: &ValidationRun<'_>,
    environment: &Environment<'_>,
    sink: &mut Sink,
) -> Result<()> {
    let mut crds = run.catalog.crds_for(input.resources(), sink);
    crds.extend(run.crds.iter().cloned());
    let pipeline = Pipeline {
        program: &run.program(crds),
        environment,
        explain: Explain::Off,
    };
    exit::skip_drop(pipeline.run(input, sink)?);
    Ok(())
}

/// Reads and compiles what `--policies` names.
fn read_policies(
    args: &ValidateArgs,
    reader: &InputReader<'_>,
    sink: &mut Sink,
) -> Result<PolicySet> {
    if args.policies.is_empty() {
        return Ok(PolicySet::default());
    }
    let resources = reader.read(&args.policies, sink)?.into_resources();
    let catalog = Catalog::new([], args.common.kube_version.unwrap_or_default());
    let (policies, errors) = PolicySet::of_files(resources, &catalog);
    sink.report_all(errors);
    if policies.has_nothing_to_apply() && !sink.has_errors() {
        return Err(Error::new(
            "--policies names no ValidatingAdmissionPolicy, binding or Namespace; check the path",
        ));
    }
    Ok(policies)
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
