//! What a render is asked to do.

use std::path::PathBuf;

use super::console::Console;
use super::filter::ArtifactFilter;
use crate::config::Setting;
use crate::overlay::{Explain, Registry, Validation};
use crate::process::Interrupt;
use crate::sources::{ExecPermission, OnError};

#[derive(Clone, Copy, PartialEq)]
pub enum RenderMode {
    /// The manifests go to stdout.
    Print,
    Preview,
    Write,
    WriteAndApply,
}

pub struct RenderOptions<'a> {
    pub registry: &'a Registry,
    pub settings: &'a [Setting],
    pub choice: ArtifactFilter,
    pub exec: ExecPermission,
    /// It wins over the plan's own.
    pub validation: Validation,
    /// What to do when an artifact fails.
    pub on_error: OnError,
    /// The folder that the outputs are below.
    pub base: PathBuf,
    /// None for the number of cores.
    pub concurrency: Option<usize>,
    pub mode: RenderMode,
    pub explain: Explain,
    pub interrupt: Interrupt,
    pub console: &'a dyn Console,
}
