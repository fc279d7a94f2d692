//! Prints a command's result to stdout. Messages go to stderr instead, through `terminal.rs`.
//!
//! Unlike `print!`, this does not panic when the reader closes the pipe, as `head` does.

use std::io::{self, Write};
use std::path::Path;

use crate::diagnostic::{Error, Result};
use crate::diff::unified::Colour;

/// Prints a text while it is being made, so that a large output is never all in memory.
#[derive(Default)]
pub struct Printer {
    /// The first write error. Nothing more is written after it, and `finish` reports it.
    failure: Option<io::Error>,
}

impl Printer {
    /// Prints and clears `text`, once it is long enough to be worth a system call.
    pub fn drain(&mut self, text: &mut String) {
        const BATCH: usize = 60 << 10;
        if text.len() >= BATCH {
            self.send(text);
            text.clear();
        }
    }

    /// Prints the rest of the text. A closed pipe is not an error: the reader has all that it
    /// wants.
    pub fn finish(mut self, rest: &str) -> Result<()> {
        self.send(rest);
        match self.failure {
            Some(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(Error::io("write to it", Path::new("stdout"), &error))
            }
            _ => Ok(()),
        }
    }

    fn send(&mut self, text: &str) {
        if self.failure.is_none() {
            let mut stdout = io::stdout().lock();
            self.failure = stdout
                .write_all(text.as_bytes())
                .and_then(|()| stdout.flush())
                .err();
        }
    }
}

pub fn print(text: &str) -> Result<()> {
    Printer::default().finish(text)
}

/// Whether a diff on stdout should be coloured. Output does not go through `anstream::stdout`,
/// which would also strip escape sequences that are part of the files' own text.
pub fn colour() -> Colour {
    match anstream::AutoStream::choice(&io::stdout()) {
        anstream::ColorChoice::Never => Colour::Off,
        _ => Colour::On,
    }
}
