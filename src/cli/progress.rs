//! Shows long work on stderr: a status line that is redrawn in place, if stderr is a terminal.

use std::io::{IsTerminal, Write};
use std::sync::Mutex;

use krm_yaml::parallel::lock;

use crate::diagnostic::escape;
use crate::fetch::{FetchObserver, Fetcher, Network, RenderReuse};
use crate::process::Interrupt;

/// The status line is cut to this width, because a line that wrapped could not be erased.
const STATUS_WIDTH: usize = 70;
const ERASE_LINE: &str = "\r\x1b[2K";

/// Prints `line`, which may be empty. On a terminal, `status` then stands below it until the next
/// call.
pub fn print_with_status(line: &str, status: &str) {
    let mut stderr = std::io::stderr();
    let mut text = line.to_owned();
    if stderr.is_terminal() {
        text.insert_str(0, ERASE_LINE);
        text.extend(escape(status).chars().take(STATUS_WIDTH));
    }
    let _ = stderr.write_all(text.as_bytes());
}

/// The fetcher for a command, which shows its work if there is a terminal.
pub fn fetcher(network: Network, reuse: RenderReuse) -> Fetcher {
    let observer = std::io::stderr()
        .is_terminal()
        .then(|| Box::new(FetchProgress::default()) as Box<dyn FetchObserver>);
    Fetcher::new(network, reuse, Interrupt::BySignal, observer)
}

/// Keeps a status line such as `fetching https://example.com/base at v1`.
#[derive(Default)]
struct FetchProgress {
    running: Mutex<Vec<String>>,
}

fn show_fetches(running: &[String]) {
    let status = match running {
        [] => String::new(),
        [only] => only.clone(),
        [first, ..] => format!("[{} running] {first}", running.len()),
    };
    print_with_status("", &status);
}

impl FetchObserver for FetchProgress {
    fn started(&self, what: &str) {
        let mut running = lock(&self.running);
        running.push(what.to_owned());
        show_fetches(&running);
    }

    fn finished(&self, what: &str) {
        let mut running = lock(&self.running);
        if let Some(index) = running.iter().position(|other| other == what) {
            running.remove(index);
        }
        show_fetches(&running);
    }

    fn with_terminal(&self, prompt: &mut dyn FnMut()) {
        // While this holds the lock, no other fetch can draw the line or ask a question.
        let running = lock(&self.running);
        show_fetches(&[]);
        prompt();
        show_fetches(&running);
    }
}
