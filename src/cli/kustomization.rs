//! Building a kustomization: for `build`, for `-k`, and for a side of `diff` or `derive`.

use std::path::Path;

use clap::Args;

use super::values::LoadRestrictorArg;
use crate::diagnostic::{Result, Sink};
use crate::kustomize::{self, LoadRestrictor, Options};
use crate::overlay::{Explain, Registry, Validation};
use crate::pipeline::{Input, PipelineOutcome};
use crate::process::Interrupt;
use crate::sources::ExecPermission;

#[derive(Args)]
pub struct KustomizationArgs {
    /// Which files a kustomization may read
    #[arg(long, value_name = "RULE", default_value = "LoadRestrictionsRootOnly")]
    pub load_restrictor: LoadRestrictorArg,
    /// Let kustomize render charts
    #[arg(long, help_heading = "For a tree that needs the kustomize program")]
    pub enable_helm: bool,
    /// Let kustomize run plugins
    #[arg(long, help_heading = "For a tree that needs the kustomize program")]
    pub enable_alpha_plugins: bool,
    /// Let kustomize run plugins that are programs
    #[arg(long, help_heading = "For a tree that needs the kustomize program")]
    pub enable_exec: bool,
}

impl KustomizationArgs {
    /// What the kustomize program gets, if the tree is handed over.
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

pub fn options(registry: &Registry, exec: ExecPermission, explain: Explain) -> Options<'_> {
    Options {
        restrictor: LoadRestrictor::RootOnly,
        sandbox: None,
        registry,
        exec,
        explain,
        interrupt: Interrupt::BySignal,
        program_flags: &[],
        // For a command that judges the result itself, or only compares it.
        validation: Validation::OFF,
    }
}

/// The resources of a tree, as the input of a command.
pub fn input(
    folder: &Path,
    options: Options<'_>,
    validation: Validation,
    sink: &mut Sink,
) -> Result<Input> {
    let built = kustomize::build(folder, options, sink)?;
    Ok(PipelineOutcome::of_build(built, validation, sink)?.into_input())
}

pub fn has_kustomization(folder: &Path) -> bool {
    kustomize::kustomization_files(folder).next().is_some()
}
