//! Messages that have been through the sink. Only the sink makes these types, and the terminal,
//! the reports and a ResourceList's `results` accept no others.

use std::fmt;
use std::ops::Deref;

use krm_yaml::Document;

use super::describe::{Description, DetailLevel};
use super::record::Diagnostic;

/// A diagnostic without the values of Secrets. It can be read, but no text can be added to it.
#[derive(Clone)]
pub struct MaskedDiagnostic {
    pub(super) diagnostic: Diagnostic,
    /// A host's ResourceList, whose lines mean nothing to the user.
    pub(super) request: Option<Document>,
    pub(super) excerpt: Option<String>,
}

impl MaskedDiagnostic {
    /// The line at fault with a caret below it, for a terminal.
    pub fn excerpt(&self) -> Option<&str> {
        self.excerpt.as_deref()
    }

    /// The `message` of a result in a ResourceList.
    pub fn result_message(&self) -> String {
        self.description().text(DetailLevel::WithoutResource)
    }

    pub fn remove_frames(&mut self) {
        self.diagnostic.frames.clear();
    }

    /// For the users of the library, who are only ever given masked diagnostics.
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

/// A line that is no diagnostic, such as one of a hook's output, without the values of Secrets.
pub struct MaskedLine(pub(super) String);

impl MaskedLine {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}
