//! The groups of flags that several commands share, and their conversion to the types that the
//! other layers take.
//!
//! They give a config its parameters (`--set`, `--params`), say what it may read and run (`--root`,
//! `--allow-exec`), and control the checks (`--strict`, `--validate`).

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use clap::{Args, ValueHint};
use krm_kube::KubeVersion;

use super::progress;
use super::terminal::Verbosity;
use super::values::setting;
use crate::config::Setting;
use crate::diagnostic::{Result, Sink, Strictness};
use crate::fetch::{Fetcher, Network, RenderReuse};
use crate::fs;
use crate::overlay::{self, ConfigFile, Explain, Validation};
use crate::pipeline::Writes;
use crate::sources::{ExecPermission, OnError};

// The flags of every command that runs an overlay or a plan.
#[derive(Args)]
pub struct ConfigArgs {
    #[command(flatten)]
    pub params: ParamArgs,
    /// Skip the inputs that fail, write the rest, and exit with 1
    #[arg(long)]
    pub keep_going: bool,
    /// Warn about each step that changes nothing
    #[arg(long)]
    pub unused: bool,
    /// Let the config read files below this folder too
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub root: Vec<PathBuf>,
    #[command(flatten)]
    pub checks: CheckArgs,
}

impl ConfigArgs {
    pub fn load(&self, path: &Path, sink: &mut Sink) -> Result<ConfigFile> {
        self.checks.common.fetch.load_config(path, &self.root, sink)
    }

    pub fn on_error(&self) -> OnError {
        if self.keep_going {
            OnError::KeepGoing
        } else {
            OnError::Stop
        }
    }
}

// The part of `ConfigArgs` that `build` takes too, although it has no config.
#[derive(Args)]
pub struct CheckArgs {
    /// With =false, write the result even if an API server would refuse it [default: true]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true", hide_possible_values = true)]
    validate: Option<bool>,
    #[command(flatten)]
    pub common: CommonArgs,
}

// The flags of every command that reads or builds manifests, but for `slice`.
#[derive(Args)]
pub struct CommonArgs {
    #[command(flatten)]
    pub messages: MessageArgs,
    /// Let overlays and plans run programs [env: KRM_OVERLAY_ALLOW_EXEC=1]
    #[arg(long)]
    allow_exec: bool,
    /// The Kubernetes version to validate for and to render charts for [default: the newest known; for charts, Helm's own]
    #[arg(long, value_name = "1.NN")]
    pub kube_version: Option<KubeVersion>,
    #[command(flatten)]
    pub fetch: FetchArgs,
}

// The flags of every command that can print a warning.
#[derive(Args)]
pub struct MessageArgs {
    /// Treat warnings as errors
    #[arg(long)]
    strict: bool,
    /// Print no warnings or notes
    #[arg(short, long)]
    pub quiet: bool,
}

// The flag of every command that may meet a remote.
#[derive(Args)]
pub struct FetchArgs {
    /// Fetch nothing, and take remote bases, files and charts from the cache
    #[arg(long)]
    offline: bool,
    #[arg(skip)]
    fetcher: OnceLock<Fetcher>,
}

impl FetchArgs {
    /// The run's one fetcher, so that a branch is the same commit wherever it is used.
    pub fn fetcher(&self) -> &Fetcher {
        self.fetcher_with(RenderReuse::UnlessRandom)
    }

    /// The same, for a command that only checks or compares what it builds.
    pub fn fetcher_for_checks(&self) -> &Fetcher {
        self.fetcher_with(RenderReuse::Always)
    }

    fn fetcher_with(&self, reuse: RenderReuse) -> &Fetcher {
        let network = if self.offline {
            Network::Offline
        } else {
            Network::Online
        };
        self.fetcher
            .get_or_init(|| progress::fetcher(network, reuse))
    }

    pub fn load_config(
        &self,
        path: &Path,
        roots: &[PathBuf],
        sink: &mut Sink,
    ) -> Result<ConfigFile> {
        Ok(ConfigFile::load(path, roots, sink)?.with_fetcher(self.fetcher().clone()))
    }
}

impl CheckArgs {
    pub fn validation(&self) -> Validation {
        Validation {
            is_on: self.validate,
            kube_version: self.common.kube_version,
        }
    }
}

impl CommonArgs {
    /// Whether a config may run programs: `--allow-exec` or the environment variable must allow it.
    pub fn exec(&self) -> ExecPermission {
        if self.allow_exec {
            ExecPermission::Granted
        } else {
            exec_permission_of_environment()
        }
    }
}

impl MessageArgs {
    pub fn strictness(&self) -> Strictness {
        if self.strict {
            Strictness::WarningsFail
        } else {
            Strictness::WarningsPass
        }
    }

    /// The lines of `--explain` are notes, and the user has asked for them.
    pub fn verbosity(&self, explain: Explain) -> Verbosity {
        match explain {
            _ if !self.quiet => Verbosity::Normal,
            Explain::On => Verbosity::NoWarnings,
            Explain::Off => Verbosity::OnlyErrors,
        }
    }
}

#[derive(Args)]
pub struct ExplainArg {
    /// List on stderr each change, with the step that made it
    #[arg(long)]
    explain: bool,
}

impl ExplainArg {
    pub fn get(&self) -> Explain {
        if self.explain {
            Explain::On
        } else {
            Explain::Off
        }
    }
}

/// Reads `KRM_OVERLAY_ALLOW_EXEC`. A KRM function has no flags, so this is all that it can use.
pub fn exec_permission_of_environment() -> ExecPermission {
    match std::env::var("KRM_OVERLAY_ALLOW_EXEC").as_deref() {
        Ok("1" | "true") => ExecPermission::Granted,
        _ => ExecPermission::Denied,
    }
}

// The flags that give a config its parameters.
#[derive(Args)]
pub struct ParamArgs {
    /// Set a parameter of the config; may be repeated, and wins over --params
    #[arg(long, value_name = "NAME=VALUE", value_parser = setting)]
    set: Vec<Setting>,
    /// Take parameters from a YAML map; may be repeated, and later files win
    #[arg(long = "params", value_name = "FILE", value_hint = ValueHint::FilePath)]
    files: Vec<PathBuf>,
}

impl ParamArgs {
    /// The parameter values in rising order of precedence: each `--params` file, then each `--set`.
    pub fn settings(&self, sink: &mut Sink) -> Result<Vec<Setting>> {
        let mut settings = Vec::new();
        for file in &self.files {
            let documents = krm_yaml::parse(&fs::read::text(file)?)?;
            settings.push(Setting::Map(overlay::parameters_in(&documents, sink)?));
        }
        settings.extend(self.set.iter().cloned());
        Ok(settings)
    }

    /// A new `Writes` that refuses to overwrite or prune the parameter files. A file that is a pipe
    /// has no canonical path, and is skipped.
    pub fn writes_protecting_files(&self) -> Writes {
        let mut writes = Writes::default();
        for real in self.files.iter().flat_map(|file| file.canonicalize()) {
            writes.protect_file(real, "a parameter file");
        }
        writes
    }
}
