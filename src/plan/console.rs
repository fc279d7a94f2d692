//! The interface through which `render` prints messages, progress, previews and manifests.
//!
//! Code in `plan/` never touches the terminal. It calls a [`Console`], which `cli/render.rs`
//! implements.

use crate::diagnostic::{MaskedDiagnostic, MaskedLine, Message, Result, Sink};
use crate::fs::FileChange;
use crate::process::{Finished, Process};
use crate::stream::Resource;

/// Receives the output of a render, possibly from several threads. Diagnostics and lines have been
/// through the [`Sink`], which masks the values of Secrets.
pub trait Console: Sync {
    fn print(&self, diagnostics: &[MaskedDiagnostic]);
    /// Prints the output of a hook or an apply command.
    fn print_lines(&self, lines: &[MaskedLine]);
    /// Announces how many artifacts are about to be built, for showing progress.
    fn expect_artifacts(&self, count: usize);
    fn artifact_started(&self, name: &str);
    /// `summary` is text such as "12 resources in 3.4 ms".
    fn artifact_finished(&self, name: &str, summary: &str);
    /// Shows what a run would change, for `--diff` and `--check`.
    fn preview(&self, preview: &Preview<'_>, sink: &Sink) -> Result<()>;
    /// Prints the result of `--stdout`.
    fn print_manifests(&self, text: &str) -> Result<()>;
}

/// The file changes that `--diff` and `--check` show instead of making them.
pub struct Preview<'a> {
    pub changes: &'a [FileChange],
    /// Returns a title for a change: the name of its artifact, or the file's path if it has no
    /// artifact. It is needed because several artifacts may have resources with the same identity.
    /// `None` for the files of a plan's only artifact.
    pub title_of: &'a dyn Fn(&FileChange) -> Option<String>,
    /// The resources of all artifacts that were built.
    pub resources: &'a [&'a Resource],
}

/// Prints what a hook or an apply command wrote, and fails if the command failed. The command's
/// stdout is printed with the messages, since our own stdout is only for manifests and diffs.
pub fn print_process_output(
    process: &Process,
    finished: &Finished,
    console: &dyn Console,
    sink: &Sink,
) -> Result<()> {
    let stdout = String::from_utf8_lossy(&finished.stdout);
    // After a failure, stderr is shown as part of the error instead.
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
