//! The list of commands, as clap parses them. The doc comments here are the `--help` text.
//!
//! A command's flags are mostly defined beside the code that runs it, such as `BuildArgs` in
//! `build.rs`. `dispatch.rs` maps each command to that code.

use std::path::PathBuf;

use clap::{Parser, Subcommand, ValueHint};

use super::build::BuildArgs;
use super::derive::DeriveArgs;
use super::diff::DiffArgs;
use super::flags::{CheckArgs, ConfigArgs, FetchArgs, ParamArgs};
use super::one_step::OneStep;
use super::render::RenderArgs;
use super::run::StreamArgs;
use super::show::ShowArgs;
use super::slice::SliceArgs;
use super::validate::ValidateArgs;

/// Change Kubernetes manifests without forking them. Only what you ask for changes.
///
/// With no arguments it is a KRM function: a ResourceList in on stdin, and one out on stdout.
#[derive(Parser)]
#[command(
    name = "kubectl-overlay",
    bin_name = "kubectl overlay",
    version,
    propagate_version = true
)]
#[command(after_help = "Example:
  helm template shop ./chart | kubectl overlay namespace prod | kubectl apply -f -

Exit codes: 0 done, 1 error, 2 usage, 3 --check or diff found changes.")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<CliCommand>,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum CliCommand {
    /// Apply an overlay file
    #[command(after_help = "Example:
  kubectl overlay run overlay.yaml -f vendor/ -o deploy/ --prune

An overlay:
  apiVersion: krm-overlay.dev/v1
  kind: Overlay
  metadata: {name: prod}
  spec:
    steps:
      - namespace: {name: shop}
      - select: {kind: Deployment}
        patch: {merge: {spec: {replicas: 3}}}")]
    Run {
        /// The overlay
        overlay: PathBuf,
        #[command(flatten)]
        stream: StreamArgs,
        #[command(flatten)]
        config: ConfigArgs,
    },
    #[command(flatten)]
    OneStep(OneStep),
    /// Build a kustomization as kustomize does, keeping comments and layout
    #[command(after_help = "Example:
  kubectl overlay build overlays/prod -o deploy/prod --prune")]
    Build(BuildArgs),
    /// Report what an API server would refuse, without a cluster
    #[command(after_help = "Example:
  helm template shop ./chart | kubectl overlay validate --kube-version 1.34 --schemas crds/")]
    Validate(ValidateArgs),
    /// Split manifests into files, as kubectl-slice does
    #[command(after_help = "Example:
  kubectl overlay slice -f all.yaml -o out -t '{{.kind | lower}}/{{.metadata.name}}.yaml'

Each flag is also a variable, such as KUBECTL_SLICE_OUTPUT_DIR.")]
    Slice(Box<SliceArgs>),
    /// Show what really differs between two sets of resources
    #[command(after_help = "Example:
  kubectl overlay diff old.yaml new.yaml
  kubectl overlay diff --rev main overlays/prod --report markdown

Exits with 0 if they are the same, and with 3 if not.")]
    Diff(DiffArgs),
    /// Print an overlay that turns one set of resources into another
    #[command(after_help = "Example:
  kubectl overlay derive vendor.yaml fork.yaml > overlay.yaml")]
    Derive(DeriveArgs),
    /// Build a plan's artifacts
    #[command(after_help = "Example:
  kubectl overlay render plan.yaml -l tier=edge --diff")]
    Render(RenderArgs),
    /// Check an overlay or a plan, and print it with its parameters put in
    #[command(after_help = "Example:
  kubectl overlay show overlay.yaml --set env=prod
  kubectl overlay show plan.yaml -l env=prod --format json")]
    Show(ShowArgs),
    /// Print an overlay with the files that it names inside it, for use in the container
    #[command(after_help = "Example:
  kubectl overlay bundle overlay.yaml --set team=red > bundled.yaml

The parameters that are given become the bundle's defaults.")]
    Bundle {
        /// The overlay
        overlay: PathBuf,
        #[command(flatten)]
        params: ParamArgs,
        /// Let the config read files below this folder too
        #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
        root: Vec<PathBuf>,
        #[command(flatten)]
        fetch: FetchArgs,
    },
    /// Print the JSON Schema of overlays and plans, for editors
    #[command(after_help = "Example:
  kubectl overlay schema > krm-overlay.schema.json")]
    Schema,
    /// Print a shell's completion script
    #[command(after_help = "Example:
  source <(kubectl-overlay completion bash)

For `kubectl overlay <TAB>`, put a link to this program on the PATH, \
named kubectl_complete-overlay.")]
    Completion {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl CliCommand {
    /// The shared flags such as `--strict` and `--quiet`, for the commands that take them.
    pub fn check_args(&self) -> Option<&CheckArgs> {
        match self {
            Self::Run { config, .. } => Some(&config.checks),
            Self::OneStep(step) => Some(&step.args().config.checks),
            Self::Build(args) => Some(&args.checks),
            Self::Render(args) => Some(&args.config.checks),
            _ => None,
        }
    }
}
