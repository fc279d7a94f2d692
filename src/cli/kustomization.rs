//! The flags and helpers for commands that build a kustomization: `build`, any command with `-k`,
//! and `diff` and `derive` when a side is a kustomization.
//!
//! The flags have the names and meanings of those of `kustomize build`.

use std::path::Path;

use clap::Args;

use super::flags::CommonArgs;
use super::values::LoadRestrictorArg;
use crate::diagnostic::{Result, Sink};
use crate::fetch::Fetcher;
use crate::kustomize::{self, HelmOptions, Options, PluginOptions};
use crate::overlay::{Explain, Registry, Validation};
use crate::pipeline::{Input, PipelineOutcome};
use crate::process::Interrupt;

const HEADING: &str = "For a kustomization";

#[derive(Args)]
pub struct KustomizationArgs {
    /// Which files a kustomization may read
    #[arg(long, value_name = "RULE", default_value = "LoadRestrictionsRootOnly")]
    #[arg(help_heading = HEADING)]
    load_restrictor: LoadRestrictorArg,
    /// Render the charts of `helmCharts`, HelmReleases and Applications with helm
    #[arg(long, help_heading = HEADING)]
    enable_helm: bool,
    /// The helm program
    #[arg(long, value_name = "PATH", default_value = "helm")]
    #[arg(help_heading = HEADING, hide_short_help = true)]
    helm_command: String,
    /// The Kubernetes version for charts that name none [default: --kube-version]
    #[arg(long, value_name = "VERSION", help_heading = HEADING, hide_short_help = true)]
    helm_kube_version: Option<String>,
    /// An API version for charts that name none; may be repeated
    #[arg(long, value_name = "VERSION", help_heading = HEADING, hide_short_help = true)]
    helm_api_versions: Vec<String>,
    /// Give helm --debug
    #[arg(long, help_heading = HEADING, hide_short_help = true)]
    helm_debug: bool,
    /// Run container functions and installed plugins
    #[arg(long, help_heading = HEADING)]
    enable_alpha_plugins: bool,
    /// Run exec functions too
    #[arg(long, help_heading = HEADING)]
    enable_exec: bool,
    /// Give the network to container functions that ask for it
    #[arg(long, help_heading = HEADING, hide_short_help = true)]
    network: bool,
    /// A mount for container functions, such as type=bind,src=data,dst=/data; may be repeated
    #[arg(long, value_name = "MOUNT", help_heading = HEADING, hide_short_help = true)]
    mount: Vec<String>,
    /// A variable for functions; may be repeated
    #[arg(short, long, value_name = "NAME[=VALUE]", help_heading = HEADING, hide_short_help = true)]
    env: Vec<String>,
    /// Run container functions as you, and not as nobody
    #[arg(long, help_heading = HEADING, hide_short_help = true)]
    as_current_user: bool,
}

impl KustomizationArgs {
    /// The build options, in which a command then sets `explain` and `validation` from its own flags.
    pub fn options<'a>(
        &'a self,
        registry: &'a Registry,
        common: &CommonArgs,
        fetcher: &'a Fetcher,
    ) -> Options<'a> {
        Options {
            restrictor: self.load_restrictor.into(),
            sandbox: None,
            registry,
            exec: common.exec(),
            explain: Explain::Off,
            interrupt: Interrupt::BySignal,
            // Off suits a command that validates the result itself, or only compares it.
            validation: Validation {
                kube_version: common.kube_version,
                ..Validation::OFF
            },
            fetcher,
            source: None,
            parsed: None,
            helm: HelmOptions {
                is_enabled: self.enable_helm,
                command: &self.helm_command,
                kube_version: self.helm_kube_version.as_deref().unwrap_or_default(),
                api_versions: &self.helm_api_versions,
                is_debug: self.helm_debug,
            },
            plugins: PluginOptions {
                are_enabled: self.enable_alpha_plugins,
                allows_exec: self.enable_exec,
                allows_network: self.network,
                runs_as_current_user: self.as_current_user,
                mounts: &self.mount,
                variables: &self.env,
            },
        }
    }
}

/// Builds a kustomization, and returns its resources as the input of a command. `validation` is for
/// the built result, while `options.validation` is for the overlays inside the kustomization.
pub fn input(
    folder: &Path,
    options: Options<'_>,
    validation: Validation,
    sink: &mut Sink,
) -> Result<Input> {
    let built = kustomize::build(folder, options, sink)?;
    Ok(PipelineOutcome::of_build(built, validation, sink)?.into_input())
}

/// Whether the path is a folder with a `kustomization.yaml`, under any of that file's names.
pub fn has_kustomization(folder: &Path) -> bool {
    kustomize::kustomization_files(folder).next().is_some()
}
