//! A diagnostic as text: `FILE:LINE:COLUMN: step: Kind/name: field: message`.

use std::fmt;
use std::sync::Arc;

use krm_yaml::{Document, Position};

use super::escape::escape;
use super::record::{Diagnostic, Note, Severity};

#[derive(Clone, Copy, PartialEq)]
pub enum DetailLevel {
    Whole,
    /// A ResourceList's result holds these in fields of its own.
    WithoutResource,
}

#[derive(Clone, Copy)]
enum Precision {
    Line,
    Column,
}

impl Diagnostic {
    /// Equal for two messages that a reader would take for the same. It is not safe to show.
    pub(crate) fn gist(&self) -> String {
        let mut plain = self.clone();
        plain.remove_doubtful_lines();
        // Other values move the lines of a template.
        let rendered = plain
            .position
            .take_if(|position| position.source.is_rendered());
        let template = rendered.as_ref().map_or("", Position::file);
        format!("{template}: {plain:?}")
    }
}

/// A diagnostic, with what is needed to name its positions.
pub struct Description<'a> {
    pub diagnostic: &'a Diagnostic,
    /// The ResourceList that a host has sent, if any.
    pub request: Option<&'a Document>,
}

impl Description<'_> {
    pub fn text(&self, detail: DetailLevel) -> String {
        let mut lines = vec![self.headline(detail)];
        for note in &self.diagnostic.notes {
            match note {
                Note::DoubtfulLine(line) => lines.push(format!("  | {}", line.text)),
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
        // A result has a place for the field only if it has a resource.
        if detail == DetailLevel::Whole || self.diagnostic.resource.is_none() {
            parts.extend(self.diagnostic.field());
        }
        parts.push(self.diagnostic.message().to_owned());
        match self.diagnostic.artifacts() {
            Some(artifacts) if self.diagnostic.severity != Severity::Error => {
                format!("{} ({artifacts})", parts.join(": "))
            }
            _ => parts.join(": "),
        }
    }

    /// The steps and modules that led to an error.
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

    /// In a host's request, only a path into the config means anything to the user.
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
