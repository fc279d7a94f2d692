//! What a render shows while it runs.

use crate::diagnostic::{MaskedDiagnostic, MaskedLine, Message, Result, Sink};
use crate::fs::FileChange;
use crate::process::{Finished, Process};
use crate::stream::Resource;

/// All that it is given to print has been through the sink.
pub trait Console: Sync {
    fn print(&self, diagnostics: &[MaskedDiagnostic]);
    fn print_lines(&self, lines: &[MaskedLine]);
    fn expect_artifacts(&self, count: usize);
    fn artifact_started(&self, name: &str);
    fn artifact_finished(&self, name: &str, summary: &str);
    fn preview(&self, preview: &Preview<'_>, sink: &Sink) -> Result<()>;
    fn print_manifests(&self, text: &str) -> Result<()>;
}

/// The changes that are not to be committed.
pub struct Preview<'a> {
    pub changes: &'a [FileChange],
    /// Which artifact a file is of. Several may have a resource of one identity.
    pub title_of: &'a dyn Fn(&FileChange) -> Option<String>,
    /// Those of all artifacts that were built.
    pub resources: &'a [&'a Resource],
}

/// Passes on what a hook or an apply command has printed, and fails if that has failed. Our stdout
/// is for manifests and diffs alone.
pub fn print_outcome(
    process: &Process,
    finished: &Finished,
    console: &dyn Console,
    sink: &Sink,
) -> Result<()> {
    let stdout = String::from_utf8_lossy(&finished.stdout);
    // After a failure, it is part of the error.
    let stderr = if finished.status.success() {
        &finished.stderr
    } else {
        ""
    };
    let lines = stdout.trim_end().lines().chain(stderr.lines());
    let lines: Vec<_> = lines.map(|line| Message::default().foreign(line)).collect();
    console.print_lines(&sink.mask_lines(&lines));
    process.check_success(finished)
}
