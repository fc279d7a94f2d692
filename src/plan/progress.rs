//! A line for each finished artifact and, on a terminal, a status line below them.

use std::io::{IsTerminal, Write};
use std::sync::{Mutex, PoisonError};

pub struct Progress {
    total: usize,
    is_terminal: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    done: usize,
    running: Vec<String>,
}

impl Progress {
    pub fn new(total: usize) -> Self {
        Self { total, is_terminal: std::io::stderr().is_terminal(), state: Mutex::default() }
    }

    pub fn start(&self, name: &str) {
        self.update("", |state| state.running.push(name.to_owned()));
    }

    pub fn finish(&self, name: &str, outcome: &str) {
        self.update(&format!("{name}: {outcome}\n"), |state| {
            state.done += 1;
            state.running.retain(|running| running != name);
        });
    }

    fn update(&self, line: &str, change: impl FnOnce(&mut State)) {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        change(&mut state);
        let mut text = line.to_owned();
        if self.is_terminal {
            let status = format!("[{}/{}] {}", state.done, self.total, state.running.join(", "));
            text = format!("\r\x1b[2K{line}");
            // A status that wrapped could not be erased.
            text.extend(status.chars().take(if state.running.is_empty() { 0 } else { 70 }));
        }
        let _ = std::io::stderr().write_all(text.as_bytes());
    }
}
