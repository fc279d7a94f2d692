//! The settings of one kustomization build.
//!
//! The command line fills them in from flags such as `--load-restrictor`, and the `kustomization`
//! source from the config that it is part of. Several only matter to Overlays (this project's own
//! configs) that a kustomization lists as plugins.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::parsed_files::ParsedFiles;
use crate::fetch::Fetcher;
use crate::fs::Sandbox;
use crate::overlay::{Explain, Registry, Validation};
use crate::process::Interrupt;
use crate::sources::ExecPermission;

/// kustomize's load restrictor: which files a kustomization may read. Bases and components may be
/// anywhere, whatever the setting.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum LoadRestrictor {
    /// Only files in or below the kustomization's own folder.
    #[default]
    RootOnly,
    /// Any file, as with `--load-restrictor LoadRestrictionsNone`.
    None,
}

/// The settings of one kustomization build.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub restrictor: LoadRestrictor,
    /// For a `kustomization` source, the files that its config may read. The build is limited to
    /// them too.
    pub sandbox: Option<&'a Sandbox>,
    /// The steps and sources available to Overlays that run as plugins.
    pub registry: &'a Registry,
    /// Validation settings for Overlays that run as plugins. They override an Overlay's own.
    pub validation: Validation,
    /// Whether Overlays that run as plugins may start other programs.
    pub exec: ExecPermission,
    /// Whether to report what each generator and transformer changed (`--explain`).
    pub explain: Explain,
    /// Checked before each generator and transformer, so that Ctrl-C stops the build.
    pub interrupt: Interrupt,
    pub fetcher: &'a Fetcher,
    pub helm: HelmOptions<'a>,
    pub plugins: PluginOptions<'a>,
    /// For a build on behalf of Flux or Argo CD, the only files that it may read.
    pub source: Option<ConfinedSource<'a>>,
    /// The files that other builds have parsed already.
    pub parsed: Option<&'a ParsedFiles>,
}

impl Options<'_> {
    /// The Kubernetes version for a chart that names none. Empty to leave that to Helm.
    pub fn kube_version_for_charts(&self) -> String {
        match self.validation.kube_version {
            Some(version) if self.helm.kube_version.is_empty() => version.to_string(),
            _ => self.helm.kube_version.to_owned(),
        }
    }
}

/// The files of a repository or an artifact. All paths are canonical.
#[derive(Clone, Copy)]
pub struct ConfinedSource<'a> {
    pub top: &'a Path,
    /// If the files are copies, the original of each, which messages name instead.
    pub originals: &'a HashMap<PathBuf, PathBuf>,
}

/// `--enable-helm`, and the flags that start with `--helm-`.
#[derive(Clone, Copy, Default)]
pub struct HelmOptions<'a> {
    pub is_enabled: bool,
    pub command: &'a str,
    /// This and `api_versions` are for charts that name none. They may be empty.
    pub kube_version: &'a str,
    pub api_versions: &'a [String],
    pub is_debug: bool,
}

/// What plugins that are not built in may do.
#[derive(Clone, Copy, Default)]
pub struct PluginOptions<'a> {
    /// `--enable-alpha-plugins`.
    pub are_enabled: bool,
    /// `--enable-exec`.
    pub allows_exec: bool,
    /// `--network`.
    pub allows_network: bool,
    /// `--as-current-user`.
    pub runs_as_current_user: bool,
    /// Each `--mount`.
    pub mounts: &'a [String],
    /// Each `--env`.
    pub variables: &'a [String],
}
