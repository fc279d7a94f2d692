//! Prints errors, warnings and notes to stderr.
//!
//! The functions take only messages that the `Sink` has masked, so that they cannot print the
//! values of a Secret. Write errors are ignored, as stderr may be closed.

use std::borrow::Borrow;
use std::fs::File;
use std::io::{IsTerminal, Write};
use std::path::PathBuf;

use anstyle::{AnsiColor, Style};

use crate::diagnostic::{Error, MaskedDiagnostic, MaskedLine, Result, Severity};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Verbosity {
    #[default]
    Normal,
    /// `--quiet` with `--explain`.
    NoWarnings,
    /// `--quiet`.
    OnlyErrors,
}

impl Verbosity {
    fn shows(self, severity: Severity) -> bool {
        match self {
            Self::Normal => true,
            Self::NoWarnings => severity != Severity::Warning,
            Self::OnlyErrors => severity == Severity::Error,
        }
    }
}

fn style(severity: Severity) -> Style {
    match severity {
        Severity::Error => AnsiColor::Red.on_default().bold(),
        Severity::Warning => AnsiColor::Yellow.on_default().bold(),
        Severity::Info => Style::new(),
    }
}

/// Prints each diagnostic after its severity, with its source excerpt if it has one.
pub fn print(diagnostics: &[MaskedDiagnostic], verbosity: Verbosity) {
    let mut lines = Vec::new();
    for diagnostic in diagnostics {
        let severity = diagnostic.severity();
        if !verbosity.shows(severity) {
            continue;
        }
        let style = style(severity);
        lines.push(format!("{style}{}{style:#}: {diagnostic}", severity.name()));
        lines.extend(diagnostic.excerpt().map(str::to_owned));
    }
    write_lines(&lines);
}

pub fn print_lines(lines: &[MaskedLine]) {
    write_lines(&Vec::from_iter(lines.iter().map(MaskedLine::as_str)));
}

/// Writes to stderr through `anstream`, which strips the colours where they are not wanted.
fn write_lines(lines: &[impl Borrow<str>]) {
    if lines.is_empty() {
        return;
    }
    let text = lines.join("\n") + "\n";
    let _ = anstream::stderr().write_all(text.as_bytes());
    if let Some(terminal) = terminal_behind_helm() {
        let _ = anstream::AutoStream::auto(terminal).write_all(text.as_bytes());
    }
}

/// The user's terminal, if we run as a Helm plugin and stderr is not a terminal. Helm 4 discards
/// what a post-renderer writes to stderr, so messages are written to the terminal too.
fn terminal_behind_helm() -> Option<File> {
    const TERMINAL: &str = if cfg!(windows) { "CONOUT$" } else { "/dev/tty" };
    let is_our_plugin = std::env::var_os("HELM_PLUGIN_NAME").is_some_and(|name| name == "overlay");
    if !is_our_plugin || std::io::stderr().is_terminal() {
        return None;
    }
    File::options().write(true).open(TERMINAL).ok()
}

/// Fails if no input is named and stdin is a terminal, where the program would seem to hang.
pub fn require_input(inputs: &[PathBuf]) -> Result<()> {
    if inputs.is_empty() && std::io::stdin().is_terminal() {
        return Err(Error::new(
            "there is no input; pipe manifests in, or name them with -f \
            (`-f -` reads the terminal, `</dev/null` is none)",
        ));
    }
    Ok(())
}
