//! The options of the `render` command, which builds the artifacts of a plan.
//!
//! `cli/render.rs` fills in [`RenderOptions`] from the flags, and every stage of the run reads
//! them.

use std::path::PathBuf;

use super::console::Console;
use super::filter::ArtifactFilter;
use crate::config::Setting;
use crate::overlay::{Explain, Registry, Validation};
use crate::process::Interrupt;
use crate::sources::{ExecPermission, OnError};

/// What to do with the artifacts once they are built.
#[derive(Clone, Copy, PartialEq)]
pub enum RenderMode {
    /// `--stdout`: print the manifests, and write nothing.
    Print,
    /// `--diff` or `--check`: show what would change, and write nothing.
    Preview,
    Write,
    /// `--apply`: write the files, and then send the manifests to the cluster.
    WriteAndApply,
}

pub struct RenderOptions<'a> {
    /// The steps and sources that the plan can use.
    pub registry: &'a Registry,
    /// The parameter values from `--set` and `--params`.
    pub settings: &'a [Setting],
    /// Which artifacts to handle, from `-l` and `--shard`.
    pub choice: ArtifactFilter,
    pub exec: ExecPermission,
    /// The validation flags, which override the plan's own settings.
    pub validation: Validation,
    /// What to do when an artifact fails.
    pub on_error: OnError,
    /// The base folder (`-o`), which the artifacts' outputs are relative to.
    pub base: PathBuf,
    /// The number of threads. `None` for one per core.
    pub concurrency: Option<usize>,
    pub mode: RenderMode,
    pub explain: Explain,
    /// `--unused`: warn about each step that changes nothing in any artifact.
    pub reports_idle_steps: bool,
    pub interrupt: Interrupt,
    pub console: &'a dyn Console,
}
