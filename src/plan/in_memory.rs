//! Builds a plan's artifacts without writing them or running its hooks, for `validate` and `diff` of
//! a folder that holds the plan.

use std::path::PathBuf;

use krm_kube::KubeVersion;

use super::console::{Console, Preview};
use super::filter::ArtifactFilter;
use super::options::{RenderMode, RenderOptions};
use super::render;
use crate::diagnostic::{MaskedDiagnostic, MaskedLine, Result, Sink};
use crate::overlay::{ConfigFile, Explain, Registry, Validation};
use crate::process::Interrupt;
use crate::sources::{ExecPermission, OnError};
use crate::stream::Resource;

#[derive(Clone, Copy)]
pub struct InMemoryOptions<'a> {
    pub registry: &'a Registry,
    pub exec: ExecPermission,
    pub kube_version: Option<KubeVersion>,
    pub interrupt: Interrupt,
}

/// Returns the name and the resources of each artifact. `files` gets the canonical paths of the
/// plan's inputs and outputs, as far as they are known, even if the build fails.
pub fn build_in_memory(
    file: ConfigFile,
    options: InMemoryOptions<'_>,
    files: &mut Vec<PathBuf>,
    sink: &mut Sink,
) -> Result<Vec<(String, Vec<Resource>)>> {
    let options = RenderOptions {
        registry: options.registry,
        settings: &[],
        choice: ArtifactFilter {
            labels: None,
            shard: None,
        },
        exec: options.exec,
        // The caller validates the result, or only compares it.
        validation: Validation {
            kube_version: options.kube_version,
            ..Validation::OFF
        },
        on_error: OnError::Stop,
        base: file.sandbox.disk_path(""),
        concurrency: None,
        mode: RenderMode::Print,
        explain: Explain::Off,
        reports_idle_steps: false,
        interrupt: options.interrupt,
        console: &NoConsole,
    };
    render::build_only(file, &options, files, sink)
}

/// Shows no progress. Messages stay in the sink.
struct NoConsole;

impl Console for NoConsole {
    fn print(&self, _: &[MaskedDiagnostic]) {}
    fn print_lines(&self, _: &[MaskedLine]) {}
    fn expect_artifacts(&self, _: usize) {}
    fn artifact_started(&self, _: &str) {}
    fn artifact_finished(&self, _: &str, _: &str) {}

    fn preview(&self, _: &Preview<'_>, _: &Sink) -> Result<()> {
        Ok(())
    }

    fn print_manifests(&self, _: &str) -> Result<()> {
        Ok(())
    }
}
