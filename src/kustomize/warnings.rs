//! Collects the warnings of a kustomization build, to be reported at its end.
//!
//! A base or component can be used many times, so warnings are deduplicated by their position in
//! the source. An entry such as a patch is reported as matching nothing only if that was so in
//! every use.

use indexmap::IndexMap;
use krm_yaml::{Position, Value};

use crate::diagnostic::{Diagnostic, Sink};

/// The pending warnings, keyed by source position.
#[derive(Default)]
pub struct Warnings {
    /// For each entry that selects resources or images: its "matches nothing" warning, or `None`
    /// once it has matched in any use.
    unmatched: IndexMap<String, Option<Diagnostic>>,
    others: IndexMap<String, Diagnostic>,
}

fn key_of(position: &Position) -> String {
    format!("{position:?}")
}

impl Warnings {
    /// Records one use of a config entry. `warning` is `None` if the entry matched something, which
    /// cancels the warnings of its other uses.
    pub fn record_match(&mut self, entry: Value<'_>, warning: Option<String>) {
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

    /// Whether a use of `entry` has been recorded, in which case any further warning for it is
    /// dropped.
    pub fn has_recorded(&self, entry: Value<'_>) -> bool {
        entry
            .position()
            .is_some_and(|position| self.unmatched.contains_key(&key_of(&position)))
    }

    /// Adds warnings, keeping the first for each position. One without a position is dropped.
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
