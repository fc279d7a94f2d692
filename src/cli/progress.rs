//! A line for each finished artifact and, on a terminal, a status line below them.

use std::io::{IsTerminal, Write};

use crate::diagnostic::escape;

/// A status that wrapped could not be erased.
const STATUS_WIDTH: usize = 70;
const ERASE_LINE: &str = "\r\x1b[2K";

#[derive(Default)]
pub struct ProgressLine {
    pub total: usize,
    done: usize,
    running: Vec<String>,
}

impl ProgressLine {
    pub fn start(&mut self, name: &str) {
        self.running.push(name.to_owned());
        self.print("");
    }

    pub fn finish(&mut self, name: &str, summary: &str) {
        self.done += 1;
        self.running.retain(|running| running != name);
        self.print(&format!("{}: {summary}\n", escape(name)));
    }

    fn print(&self, line: &str) {
        let mut stderr = std::io::stderr();
        let mut text = line.to_owned();
        if stderr.is_terminal() {
            text.insert_str(0, ERASE_LINE);
            if !self.running.is_empty() {
                let status = format!("[{}/{}] {}", self.done, self.total, self.running.join(", "));
                text.extend(escape(&status).chars().take(STATUS_WIDTH));
            }
        }
        let _ = stderr.write_all(text.as_bytes());
    }
}
