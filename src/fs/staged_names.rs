//! Names the temporary files of a commit, and deletes those that a killed run left behind.
//!
//! A name such as `.krm-overlay-4711-aB3xYz` holds the process ID, so a later run can tell whether
//! its owner is still running.

use std::fs;
use std::path::Path;

const PREFIX: &str = ".krm-overlay-";
pub const RANDOM_CHARACTERS: usize = 6;

/// The part of a staged file's name before the random characters.
pub fn prefix() -> String {
    format!("{PREFIX}{}-", std::process::id())
}

/// Deletes the staged files of dead processes. Call it before this run stages anything. A file that
/// cannot be deleted is harmless, so errors are ignored.
pub fn remove_abandoned(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().to_str().is_some_and(is_abandoned) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

fn is_abandoned(name: &str) -> bool {
    let Some(rest) = name.strip_prefix(PREFIX) else {
        return false;
    };
    let is_random = |text: &str| {
        text.len() == RANDOM_CHARACTERS && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
    };
    rest.split_once('-')
        .is_some_and(|(process, random)| is_random(random) && process.parse().is_ok_and(has_ended))
}

/// Whether no process has this ID. Parallel runs, such as the shards of one plan, must keep each
/// other's files.
#[cfg(unix)]
fn has_ended(process: u32) -> bool {
    use rustix::process::{Pid, test_kill_process};
    // In a container every run has the same ID, so a file with ours is from an earlier run.
    if process == std::process::id() {
        return true;
    }
    let pid = i32::try_from(process).ok().and_then(Pid::from_raw);
    pid.is_some_and(|pid| test_kill_process(pid) == Err(rustix::io::Errno::SRCH))
}

/// Other platforms cannot check. If that deletes the staged file of a running process, that process
/// stops with an error and loses no data.
#[cfg(not(unix))]
fn has_ended(_process: u32) -> bool {
    true
}
