//! Handles Ctrl-C and other signals.
//!
//! At first a signal has its default effect and ends the program. Once there is something to clean
//! up (a child process or staged files), that code calls [`Interrupt::defer`]. A signal then only
//! sets a flag, which the code checks at points where it can stop safely.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use signal_hook::consts::{SIGINT, SIGTERM};

use crate::diagnostic::{Error, Result};

static ASKED_TO_STOP: OnceLock<Arc<AtomicBool>> = OnceLock::new();

/// Whether signals can stop a piece of work. The command-line program uses `BySignal`. The library
/// uses `Never`, since signals belong to the program that embeds it.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Interrupt {
    #[default]
    Never,
    BySignal,
}

impl Interrupt {
    /// Installs the handlers. After this, the first signal only makes [`Self::check`] fail, and a
    /// second one ends the program.
    pub fn defer(self) {
        if self == Self::BySignal {
            ASKED_TO_STOP.get_or_init(catch_signals);
        }
    }

    /// Whether a signal has arrived since [`Self::defer`].
    pub fn is_asked_for(self) -> bool {
        self == Self::BySignal
            && ASKED_TO_STOP
                .get()
                .is_some_and(|flag| flag.load(Ordering::Relaxed))
    }

    pub fn check(self) -> Result<()> {
        if self.is_asked_for() {
            Err(Error::new("interrupted"))
        } else {
            Ok(())
        }
    }
}

fn catch_signals() -> Arc<AtomicBool> {
    let flag = Arc::new(AtomicBool::new(false));
    // If a handler cannot be installed, the signal keeps its default effect, so errors are ignored.
    for signal in [SIGINT, SIGTERM] {
        let _ = signal_hook::flag::register_conditional_shutdown(signal, 1, flag.clone());
        let _ = signal_hook::flag::register(signal, flag.clone());
    }
    // Closing a terminal may send SIGHUP twice, from the shell and from the kernel, so a second one
    // must not end the program before it has cleaned up.
    if let Some(signal) = hangup() {
        let _ = signal_hook::flag::register(signal, flag.clone());
    }
    flag
}

/// SIGHUP, or `None` if it is being ignored, as under `nohup`, which a handler would undo. Without
/// `unsafe`, that can be found out only on Linux.
#[cfg(unix)]
fn hangup() -> Option<c_int> {
    use signal_hook::consts::SIGHUP;
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let ignored = ignored
        .and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok())
        .unwrap_or(0);
    (ignored & (1 << (SIGHUP - 1)) == 0).then_some(SIGHUP)
}

#[cfg(not(unix))]
fn hangup() -> Option<c_int> {
    None
}
