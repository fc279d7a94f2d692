//! How the program ends.

use std::process::ExitCode;

use super::terminal;
use crate::diagnostic::{Message, Sink, counted};
use crate::fs::FileChange;

/// clap exits with 2 for wrong usage.
#[derive(Clone, Copy)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    WouldChange = 3,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

/// For `--check`: names the files that would change.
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

/// The process is about to end, and the system frees memory faster than dropping each node would.
pub fn leave_to_the_system<T>(value: T) {
    std::mem::forget(value);
}
