//! The warnings of a build. Each is given once, however often its kustomization is used.

use indexmap::IndexMap;
use krm_yaml::{Position, Value};

use crate::diagnostic::{Diagnostic, Sink};

/// The keys are positions.
#[derive(Default)]
pub struct Warnings {
    /// The warning for each entry that has matched nothing; none if it has matched. A base or
    /// component may match in one of its uses alone.
    unmatched: IndexMap<String, Option<Diagnostic>>,
    others: IndexMap<String, Diagnostic>,
}

fn key_of(position: &Position) -> String {
    format!("{position:?}")
}

impl Warnings {
    /// Notes how an entry has fared. It gets its `warning` only if it never does without one.
    pub fn note_match(&mut self, entry: Value<'_>, warning: Option<String>) {
        let Some(position) = entry.position() else {
            return;
        };
        let key = key_of(&position);
        match warning {
            Some(text) => {
                let warning = Diagnostic::warning(text).at(Some(position));
                self.unmatched.entry(key).or_insert(Some(warning));
            }
            None => _ = self.unmatched.insert(key, None),
        }
    }

    /// Whether `note_match` has heard of it, and so will drop any further warning.
    pub fn has_met(&self, entry: Value<'_>) -> bool {
        entry
            .position()
            .is_some_and(|position| self.unmatched.contains_key(&key_of(&position)))
    }

    pub fn add(&mut self, warnings: impl IntoIterator<Item = Diagnostic>) {
        for warning in warnings {
            if let Some(position) = &warning.position {
                self.others.entry(key_of(position)).or_insert(warning);
            }
        }
    }

    pub fn report(self, sink: &mut Sink) {
        sink.report_all(self.others.into_values());
        sink.report_all(self.unmatched.into_values().flatten());
    }
}
