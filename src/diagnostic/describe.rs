//! Formats a diagnostic as text: a headline of the form `FILE:LINE:COLUMN: step: Kind/name: field:
//! message`, then any notes and, for an error, the steps and modules that were running.
//!
//! Parts that a diagnostic lacks are left out. The same text serves the terminal and the `message`
//! of a ResourceList result.

use std::fmt;
use std::sync::Arc;

use krm_yaml::{Document, Position};

use super::escape::escape;
use super::record::{Diagnostic, Note, Severity};

/// How much the headline includes.
#[derive(Clone, Copy, PartialEq)]
pub enum DetailLevel {
    Whole,
    /// Leave out the resource and its field, for which a ResourceList result has separate keys.
    WithoutResource,
}

/// Whether a location ends with the line number, or also has the column.
#[derive(Clone, Copy)]
enum Precision {
    Line,
    Column,
}

impl Diagnostic {
    /// A key for removing duplicate messages: equal for two that a reader would take to be the
    /// same. It is not masked, so it must never be printed.
    pub(crate) fn gist(&self) -> String {
        let mut plain = self.clone();
        plain.remove_quoted_lines();
        // A template's output has different line numbers for different values, so only the
        // template's name counts.
        let rendered = plain
            .position
            .take_if(|position| position.source.is_rendered());
        let template = rendered.as_ref().map_or("", Position::file);
        format!("{template}: {plain:?}")
    }
}

/// A diagnostic, with the context that is needed to format its positions.
pub struct Description<'a> {
    pub diagnostic: &'a Diagnostic,
    /// The ResourceList that kustomize or kpt sent, when running as a KRM function.
    pub request: Option<&'a Document>,
}

impl Description<'_> {
    /// The whole message, with control characters escaped and no final line break.
    pub fn text(&self, detail: DetailLevel) -> String {
        let mut lines = vec![self.headline(detail)];
        for note in &self.diagnostic.notes {
            match note {
                Note::QuotedLine(line) => lines.push(format!("  | {}", line.text)),
                Note::Stderr(text) => lines.extend(text.lines().map(|line| format!("  | {line}"))),
                Note::Patch(position) => {
                    if let Some(location) = self.location(position, Precision::Column) {
                        lines.push(format!("  from the patch at {location}"));
                    }
                }
            }
        }
        if self.diagnostic.severity == Severity::Error {
            lines.extend(self.trace());
        }
        let escaped: Vec<_> = lines.iter().map(|line| escape(line)).collect();
        escaped.join("\n")
    }

    fn headline(&self, detail: DetailLevel) -> String {
        let precision = if self.diagnostic.severity == Severity::Error {
            Precision::Column
        } else {
            Precision::Line
        };
        let resource = match detail {
            DetailLevel::Whole => self.diagnostic.resource.as_ref(),
            DetailLevel::WithoutResource => None,
        };
        let mut parts = Vec::new();
        if let Some(location) = self
            .diagnostic
            .best_position()
            .and_then(|position| self.location(position, precision))
        {
            parts.push(location);
        } else if let Some(file) = resource.and_then(|resource| resource.orchestrator_file.as_ref())
        {
            parts.push(file.path.clone());
        }
        // A warning about a resource reads better without its step.
        if let Some(step) = self.diagnostic.steps().next()
            && (self.diagnostic.resource.is_none() || self.diagnostic.severity != Severity::Warning)
        {
            parts.push(step.name.clone());
        }
        if let Some(resource) = resource {
            parts.push(format!("{}/{}", resource.kind, resource.name));
        }
        // A ResourceList result gets a separate `field` key only if it names a resource.
        if detail == DetailLevel::Whole || self.diagnostic.resource.is_none() {
            parts.extend(self.diagnostic.field());
        }
        parts.push(self.diagnostic.message().to_owned());
        if let Some(roots) = self
            .diagnostic
            .roots
            .as_ref()
            .filter(|roots| roots.are_shown)
        {
            return format!(
                "{} (in {})",
                parts.join(": "),
                krm_yaml::wording::some_of(&roots.names)
            );
        }
        match self.diagnostic.artifacts() {
            Some(artifacts) if self.diagnostic.severity != Severity::Error => {
                format!("{} ({artifacts})", parts.join(": "))
            }
            _ => parts.join(": "),
        }
    }

    /// One line for each step or module that led to an error, innermost first.
    fn trace(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (depth, frame) in self.diagnostic.steps().enumerate() {
            let Some(position) = &frame.position else {
                continue;
            };
            let is_in_headline = depth == 0
                && self.diagnostic.resource.is_none()
                && self.diagnostic.file() == Some(position.file());
            if !is_in_headline && let Some(location) = self.location(position, Precision::Column) {
                lines.push(format!("  in {} at {location}", frame.name));
            }
        }
        lines
    }

    /// Formats a position as `FILE:LINE` or `FILE:LINE:COLUMN`.
    ///
    /// The user never sees the ResourceList that an orchestrator sends, so its line numbers would
    /// be useless. A position in its `functionConfig` becomes a field path, and any other gives
    /// `None`.
    fn location(&self, position: &Position, precision: Precision) -> Option<String> {
        let Some(request) = self
            .request
            .filter(|request| Arc::ptr_eq(&request.source, &position.source))
        else {
            return Some(match precision {
                Precision::Line => position.to_string(),
                Precision::Column => format!("{position}:{}", position.column()),
            });
        };
        let config = request.root().get("functionConfig");
        if !config.holds(position.offset) {
            return None;
        }
        let path = config.path_to(position.offset);
        Some(if path.is_empty() {
            "functionConfig".to_owned()
        } else {
            format!("functionConfig: {path}")
        })
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let description = Description {
            diagnostic: self,
            request: None,
        };
        f.write_str(&description.text(DetailLevel::Whole))
    }
}

impl fmt::Debug for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {self}", self.severity.name())
    }
}
