//! The program's exit codes, and the last things that a command does before it exits.
//!
//! Scripts rely on the codes: 3 lets CI tell "the output is out of date" from a failure.

use std::process::ExitCode;

use super::terminal;
use crate::diagnostic::{Message, Sink, counted};
use crate::fs::FileChange;

/// The exit code of a command. 2 is missing because clap itself exits with it for wrong usage.
#[derive(Clone, Copy)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    /// `--check` or `diff` found changes.
    WouldChange = 3,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

/// For `--check`: lists the files that would change on stderr, and returns the exit code.
pub fn after_check(changes: &[FileChange], sink: &Sink) -> Exit {
    if changes.is_empty() {
        return Exit::Done;
    }
    let mut lines = vec![Message::from(format!(
        "{} would change:",
        counted(changes.len(), "file")
    ))];
    lines.extend(
        changes
            .iter()
            .map(|change| format!("  {}", change.target.shown.display()).into()),
    );
    terminal::print_lines(&sink.mask_lines(&lines));
    Exit::WouldChange
}

/// Leaks a large value on purpose. The process is about to exit, and the operating system frees the
/// memory faster than dropping each YAML node would.
pub fn skip_drop<T>(value: T) {
    std::mem::forget(value);
}
