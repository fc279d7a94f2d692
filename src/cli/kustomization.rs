//! The flags and helpers for commands that build a kustomization: `build`, any command with `-k`,
//! and `diff` and `derive` when a side is a kustomization.
//!
//! The `kustomize` module builds most kustomizations itself. For one that needs more, such as a
//! Helm chart or a plugin, it falls back to the kustomize program, which gets the `--enable-…`
//! flags.

use std::path::Path;

use clap::Args;

use super::values::LoadRestrictorArg;
use crate::diagnostic::{Result, Sink};
use crate::kustomize::{self, LoadRestrictor, Options};
use crate::overlay::{Explain, Registry, Validation};
use crate::pipeline::{Input, PipelineOutcome};
use crate::process::Interrupt;
use crate::sources::ExecPermission;

const FALLBACK_HEADING: &str = "For a kustomization that needs the kustomize program";

#[derive(Args)]
pub struct KustomizationArgs {
    /// Which files a kustomization may read
    #[arg(long, value_name = "RULE", default_value = "LoadRestrictionsRootOnly")]
    pub load_restrictor: LoadRestrictorArg,
    /// Let kustomize render charts
    #[arg(long, help_heading = FALLBACK_HEADING)]
    pub enable_helm: bool,
    /// Let kustomize run plugins
    #[arg(long, help_heading = FALLBACK_HEADING)]
    pub enable_alpha_plugins: bool,
    /// Let kustomize run plugins that are programs
    #[arg(long, help_heading = FALLBACK_HEADING)]
    pub enable_exec: bool,
}

impl KustomizationArgs {
    /// The flags to pass to the kustomize program, if the build falls back to it.
    pub fn program_flags(&self) -> Vec<&'static str> {
        let flags = [
            ("--enable-helm", self.enable_helm),
            ("--enable-alpha-plugins", self.enable_alpha_plugins),
            ("--enable-exec", self.enable_exec),
        ];
        flags
            .into_iter()
            .filter(|(_, is_given)| *is_given)
            .map(|(flag, _)| flag)
            .collect()
    }
}

/// The default build options, which a command then overrides from its flags.
pub fn options(registry: &Registry, exec: ExecPermission, explain: Explain) -> Options<'_> {
    Options {
        restrictor: LoadRestrictor::RootOnly,
        sandbox: None,
        registry,
        exec,
        explain,
        interrupt: Interrupt::BySignal,
        program_flags: &[],
        // Off suits a command that validates the result itself, or only compares it.
        validation: Validation::OFF,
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
