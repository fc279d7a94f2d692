//! [`Error`], the error type of the whole crate: one or more diagnostics that explain why a run
//! failed.
//!
//! An error often starts as a bare message. As it is passed up, callers add what they know: a
//! position with `or_at`, and the running step with `within`.

use std::fmt;
use std::path::Path;

use krm_kube::message::Message;
use krm_yaml::wording::io_reason;
use krm_yaml::{Position, SyntaxError, Value};

use super::masked::MaskedDiagnostic;
use super::record::{Diagnostic, ErrorKind, Frame, Severity};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a run failed: one or more errors, each with its file and line.
#[derive(Debug, Clone)]
pub struct Error {
    diagnostics: Vec<Diagnostic>,
    /// Whether the run has ended, and the sink has masked the diagnostics.
    is_masked: bool,
}

impl Error {
    /// An error with this message. krm-overlay adds the step's name and its position in the config.
    pub fn new(message: impl Into<String>) -> Self {
        Self::from_message(message.into().into())
    }

    /// Each error, and the warnings and notes that came before it.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    pub(crate) fn into_diagnostics(self) -> Vec<Diagnostic> {
        self.diagnostics
    }

    pub(crate) fn from_diagnostics(diagnostics: Vec<Diagnostic>) -> Self {
        Self {
            diagnostics,
            is_masked: false,
        }
    }

    /// Builds the error that is returned to users of the library, from diagnostics that are safe to
    /// show.
    pub(crate) fn from_masked(masked: Vec<MaskedDiagnostic>) -> Self {
        Self {
            diagnostics: masked
                .into_iter()
                .map(MaskedDiagnostic::into_public)
                .collect(),
            is_masked: true,
        }
    }

    pub(crate) fn from_message(message: Message) -> Self {
        Diagnostic::new(Severity::Error, message).into()
    }

    /// An error that callers can recognise with `has_kind`.
    pub(crate) fn of_kind(kind: ErrorKind, message: String) -> Self {
        Diagnostic {
            kind,
            ..Diagnostic::new(Severity::Error, message)
        }
        .into()
    }

    /// An error that points at the source text of `value`.
    pub(crate) fn at(value: Value<'_>, message: impl Into<String>) -> Self {
        Self::new(message).or_at(value.position())
    }

    /// An error of the form `PATH: cannot DOING: REASON`, where `doing` is a phrase such as "write
    /// it".
    pub(crate) fn io(doing: &str, path: &Path, error: &std::io::Error) -> Self {
        Self::new(format!(
            "{}: cannot {doing}: {}",
            path.display(),
            io_reason(error)
        ))
    }

    /// Fails with `diagnostics`, unless there are none.
    pub(crate) fn if_any(diagnostics: Vec<Diagnostic>) -> Result<()> {
        if diagnostics.is_empty() {
            Ok(())
        } else {
            Err(Self::from_diagnostics(diagnostics))
        }
    }

    pub(crate) fn has_kind(&self, kind: ErrorKind) -> bool {
        self.diagnostics
            .iter()
            .any(|diagnostic| diagnostic.kind == kind)
    }

    /// Sets the position of the diagnostics that have none.
    pub(crate) fn or_at(mut self, position: Option<Position>) -> Self {
        for diagnostic in &mut self.diagnostics {
            if diagnostic.position.is_none() {
                diagnostic.position.clone_from(&position);
            }
        }
        self
    }

    /// Replaces the position of every diagnostic, unless `position` is `None`.
    pub(crate) fn moved_to(mut self, position: Option<Position>) -> Self {
        for diagnostic in &mut self.diagnostics {
            diagnostic.position = position.clone().or(diagnostic.position.take());
        }
        self
    }

    /// Records that the error arose while `frame`, such as a step or a module, was running.
    pub(crate) fn within(mut self, frame: &Frame) -> Self {
        for diagnostic in &mut self.diagnostics {
            diagnostic.add_frame(frame);
        }
        self
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::from_diagnostics(vec![diagnostic])
    }
}

impl From<SyntaxError> for Error {
    fn from(error: SyntaxError) -> Self {
        Self::new(error.message).or_at(Some(error.position))
    }
}

/// The error of a finished run is displayed with its locations, one error on each line. An error
/// that a step is still handling is displayed as its message alone, so that it can be embedded in
/// another.
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let errors = self
            .diagnostics
            .iter()
            .filter(|diagnostic| diagnostic.severity == Severity::Error);
        if self.is_masked {
            let lines: Vec<_> = errors.map(Diagnostic::to_string).collect();
            f.write_str(&lines.join("\n"))
        } else {
            let messages: Vec<_> = errors.map(Diagnostic::message).collect();
            f.write_str(&messages.join("; "))
        }
    }
}

impl std::error::Error for Error {}
