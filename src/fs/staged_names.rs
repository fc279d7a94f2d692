//! The names of staged files, by which a later run knows those that a killed one left.

use std::fs;
use std::path::Path;

const PREFIX: &str = ".krm-overlay-";
pub const RANDOM_CHARACTERS: usize = 6;

/// What stands before the random part of a name.
pub fn prefix() -> String {
    format!("{PREFIX}{}-", std::process::id())
}

/// Call it before this run stages anything. What cannot be removed is harmless, and stays.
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

/// Shards of one plan may write side by side, so the files of a running process stay.
#[cfg(unix)]
fn has_ended(process: u32) -> bool {
    use rustix::process::{Pid, test_kill_process};
    // In a container, each run has the same number.
    if process == std::process::id() {
        return true;
    }
    let pid = i32::try_from(process).ok().and_then(Pid::from_raw);
    pid.is_some_and(|pid| test_kill_process(pid) == Err(rustix::io::Errno::SRCH))
}

/// There is no way to ask here. A run that loses a staged file stops with an error, and has lost
/// nothing else.
#[cfg(not(unix))]
fn has_ended(_process: u32) -> bool {
    true
}
