//! The list of commands, as clap parses them. The doc comments here are the `--help` text.
//!
//! A command's flags are mostly defined beside the code that runs it, such as `BuildArgs` in
//! `build.rs`. `dispatch.rs` maps each command to that code.

use std::path::PathBuf;

use clap::{Parser, Subcommand, ValueHint};

use super::build::BuildArgs;
use super::derive::DeriveArgs;
use super::diff::DiffArgs;
use super::flags::{ConfigArgs, FetchArgs, MessageArgs, ParamArgs};
use super::one_step::OneStep;
use super::render::RenderArgs;
use super::run::StreamArgs;
use super::show::ShowArgs;
use super::slice::SliceArgs;
use super::validate::ValidateArgs;

/// Change, check and compare Kubernetes manifests, without a cluster
///
/// Only what you ask for changes: comments and layout stay. With no arguments, the program is a KRM
/// function, which reads a ResourceList on stdin and prints one on stdout.
#[derive(Parser)]
#[command(
    name = "kubectl-overlay",
    bin_name = "kubectl overlay",
    version,
    propagate_version = true
)]
#[command(
    after_help = "Steps of an overlay file (see `kubectl overlay explain STEP`):
  namespace, patch, slice, labels, annotations, images, rename, set, delete,
  replace, copy, checksum, preserve, drop, sort, add, exec, validate, use

Exit codes: 0 done, 1 error, 2 wrong usage, 3 --check or diff found changes.

Examples:
  # Move a chart's output to a namespace
  helm template shop ./chart | kubectl overlay namespace prod | kubectl apply -f -

  # Check all that a repository deploys
  kubectl overlay validate -f .

  # Show what your branch changes in the clusters
  kubectl overlay diff --rev main...HEAD ."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<CliCommand>,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum CliCommand {
    /// Run the steps of an overlay file on manifests
    #[command(
        after_help = "An overlay file (`kubectl overlay explain` lists all steps):
  apiVersion: krm-overlay.dev/v1
  kind: Overlay
  metadata: {name: prod}
  spec:
    steps:
      - namespace: {name: shop}
      - select: {kind: Deployment}
        patch: {merge: {spec: {replicas: 3}}}

Examples:
  # See what the overlay would change
  kubectl overlay run overlay.yaml -f vendor/ --diff

  # Write the result to a folder, and remove the stale manifests there
  kubectl overlay run overlay.yaml -f vendor/ -o deploy/ --prune"
    )]
    Run {
        /// The overlay file
        overlay: PathBuf,
        #[command(flatten)]
        stream: StreamArgs,
        #[command(flatten)]
        config: ConfigArgs,
    },
    #[command(flatten)]
    OneStep(OneStep),
    /// Build a kustomization as kustomize does, keeping comments and layout
    #[command(after_help = "Examples:
  # Print the manifests
  kubectl overlay build overlays/prod

  # Write a file for each resource, and remove the stale ones
  kubectl overlay build overlays/prod -o deploy/prod --prune

  # Print all that Flux or Argo CD deploys to a cluster
  kubectl overlay build clusters/prod --follow --enable-helm")]
    Build(BuildArgs),
    /// Report what an API server would refuse, without a cluster
    #[command(after_help = "Examples:
  # Check all that a repository deploys, through kustomize, Flux and Argo CD
  kubectl overlay validate -f .

  # Check a chart for your cluster's version, with your CRDs
  helm template shop ./chart | kubectl overlay validate --kube-version 1.34 --schemas crds/

  # Check Pod Security and admission policies too
  kubectl overlay validate -f app.yaml --pod-security restricted --policies policies/")]
    Validate(ValidateArgs),
    /// Split manifests into files, with the flags of kubectl-slice
    #[command(
        after_help = "Each flag can also be set by a variable, such as KUBECTL_SLICE_OUTPUT_DIR.

Examples:
  # Write a file for each resource
  kubectl overlay slice -f all.yaml -o out

  # Write a folder for each kind
  kubectl overlay slice -f all.yaml -o out -t '{{.kind | lower}}/{{.metadata.name}}.yaml'"
    )]
    Slice(Box<SliceArgs>),
    /// Compare two sets of manifests by resource and field
    #[command(
        after_help = "The exit code is 0 if the two sides are the same, and 3 if they differ.

Examples:
  # Compare two files
  kubectl overlay diff old.yaml new.yaml

  # Show what your uncommitted edits change in all that the repository deploys
  kubectl overlay diff --rev HEAD .

  # Write a report for a pull request
  kubectl overlay diff --rev main...HEAD . --report markdown"
    )]
    Diff(DiffArgs),
    /// Print an overlay that turns one set of manifests into another
    #[command(after_help = "Examples:
  # Turn the edits in your copy of a vendor's manifests into an overlay
  kubectl overlay derive vendor.yaml fork.yaml > overlay.yaml")]
    Derive(DeriveArgs),
    /// Build and write all the outputs of a plan file
    #[command(after_help = "`kubectl overlay explain plan` describes the file.

Examples:
  # Write every artifact
  kubectl overlay render plan.yaml

  # See what would change for the artifacts of one environment
  kubectl overlay render plan.yaml -l env=prod --diff

  # In CI, fail if the committed output is out of date
  kubectl overlay render plan.yaml --check")]
    Render(RenderArgs),
    /// Describe the steps of an overlay, and their keys
    #[command(after_help = "Examples:
  # List the steps
  kubectl overlay explain

  # Describe a step, or one of its keys
  kubectl overlay explain patch
  kubectl overlay explain add.helm.values")]
    Explain {
        /// A step, `select`, `overlay` or `plan`, with any keys after dots
        #[arg(value_name = "STEP[.KEY]")]
        topic: Option<String>,
    },
    /// Check an overlay or a plan, and print it with its parameters filled in
    #[command(after_help = "Examples:
  # Print an overlay as it would run for prod
  kubectl overlay show overlay.yaml --set env=prod

  # Print some artifacts of a plan
  kubectl overlay show plan.yaml -l env=prod --format json")]
    Show(ShowArgs),
    /// Print an overlay with the files that it names inside it, for use in the container
    #[command(after_help = "Examples:
  # Bundle an overlay, with `red` as the default of its parameter `team`
  kubectl overlay bundle overlay.yaml --set team=red > bundled.yaml")]
    Bundle {
        /// The overlay file
        overlay: PathBuf,
        #[command(flatten)]
        params: ParamArgs,
        /// Let the config read files below this folder too
        #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
        root: Vec<PathBuf>,
        #[command(flatten)]
        fetch: FetchArgs,
        #[command(flatten)]
        messages: MessageArgs,
    },
    /// Print the JSON Schema of overlays and plans, for editors
    #[command(after_help = "Examples:
  # Save the schema for the YAML language server
  kubectl overlay schema > krm-overlay.schema.json")]
    Schema,
    /// Print a shell's completion script
    #[command(after_help = "Examples:
  # Complete `kubectl-overlay` in this shell
  source <(kubectl overlay completion bash)

  # Complete `kubectl overlay` too, through a link on the PATH
  ln -s \"$(command -v kubectl-overlay)\" ~/.local/bin/kubectl_complete-overlay")]
    Completion {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl CliCommand {
    /// `--strict` and `--quiet`, for the commands that take them.
    pub fn message_args(&self) -> Option<&MessageArgs> {
        match self {
            Self::Run { config, .. } => Some(&config.checks.common.messages),
            Self::OneStep(step) => Some(&step.args().config.checks.common.messages),
            Self::Build(args) => Some(&args.checks.common.messages),
            Self::Render(args) => Some(&args.config.checks.common.messages),
            Self::Validate(args) => Some(&args.common.messages),
            Self::Diff(args) => Some(&args.sides.common.messages),
            Self::Derive(args) => Some(&args.sides.common.messages),
            Self::Show(args) => Some(&args.messages),
            Self::Bundle { messages, .. } => Some(messages),
            Self::Slice(_) | Self::Explain { .. } | Self::Schema | Self::Completion { .. } => None,
        }
    }
}
