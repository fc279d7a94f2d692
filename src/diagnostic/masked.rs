//! Messages in which the values of Secrets have been masked, and which are therefore safe to print.
//!
//! Only the `Sink` can construct these types, and the terminal, the reports and a ResourceList's
//! `results` accept no others. Forgetting to mask a message is thus a compile error.

use std::fmt;
use std::ops::Deref;

use krm_yaml::Document;

use super::describe::{Description, DetailLevel};
use super::record::Diagnostic;

/// A diagnostic without the values of Secrets. It can be read, but no text can be added to it.
#[derive(Clone)]
pub struct MaskedDiagnostic {
    pub(super) diagnostic: Diagnostic,
    /// The ResourceList that kustomize or kpt sent, if any. Its line numbers are not shown.
    pub(super) request: Option<Document>,
    pub(super) excerpt: Option<String>,
}

impl MaskedDiagnostic {
    /// The source line of the error with a caret below it, for a terminal.
    pub fn excerpt(&self) -> Option<&str> {
        self.excerpt.as_deref()
    }

    /// The text for the `message` of a result in a ResourceList.
    pub fn result_message(&self) -> String {
        self.description().text(DetailLevel::WithoutResource)
    }

    /// Drops the names of the steps and modules that were running.
    pub fn remove_frames(&mut self) {
        self.diagnostic.frames.clear();
    }

    /// Unwraps the diagnostic for users of the library, who are only ever given masked ones.
    pub fn into_public(self) -> Diagnostic {
        self.diagnostic
    }

    fn description(&self) -> Description<'_> {
        Description {
            diagnostic: &self.diagnostic,
            request: self.request.as_ref(),
        }
    }
}

impl Deref for MaskedDiagnostic {
    type Target = Diagnostic;

    fn deref(&self) -> &Diagnostic {
        &self.diagnostic
    }
}

impl fmt::Display for MaskedDiagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.description().text(DetailLevel::Whole))
    }
}

/// A masked line of output that is not a diagnostic, such as a line that a hook printed.
pub struct MaskedLine(pub(super) String);

impl MaskedLine {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}
