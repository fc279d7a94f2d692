//! What kustomize remembers of a resource, beside its value.

use krm_yaml::{Path, Value};

use super::folded_blocks::PatchedTexts;
use super::scalars::{self, Quotes};
use super::shared_values::SharedValues;
use crate::diagnostic::Diagnostic;

/// An id that a resource had before a transformer. Its group and version are the present ones.
#[derive(Clone, PartialEq)]
pub struct PreviousId {
    pub name: String,
    pub kind: String,
    pub namespace: String,
}

/// kustomize keeps this in annotations, so a patch that removes those removes it too.
#[derive(Clone, Default)]
pub struct NameHistory {
    pub previous_ids: Vec<PreviousId>,
    pub prefixes: Vec<String>,
    pub suffixes: Vec<String>,
    pub needs_hash: bool,
}

#[derive(Clone, Default)]
pub struct Tracking {
    pub history: NameHistory,
    pub quotes: Quotes,
    pub shared: SharedValues,
    pub patched_texts: PatchedTexts,
    /// Labels and annotations that went into a null. They show if a later transformer makes it a map.
    pub hidden_entries: Vec<(Path, String)>,
    /// The errors that it is if those fields reach the output.
    pub unwritable: Vec<Diagnostic>,
}

impl Tracking {
    /// The text that kustomize has for a scalar of this resource. Empty for null.
    pub fn text_of<'a>(&'a self, value: Value<'a>) -> &'a str {
        if value.is_unset() {
            ""
        } else if self.quotes == Quotes::WhereNeeded && value.is_folded() {
            value.raw_text()
        } else {
            self.patched_texts
                .as_typed(value)
                .unwrap_or_else(|| scalars::as_typed(value))
        }
    }

    /// Whether kustomize would have annotations of its own on the resource.
    pub fn has_annotations(&self) -> bool {
        !self.history.previous_ids.is_empty() || self.history.needs_hash
    }

    /// kustomize has written the resource out and read it again, or made it anew.
    pub fn note_rewrite(&mut self) {
        self.quotes = Quotes::WhereNeeded;
        self.shared = SharedValues::default();
        self.patched_texts = PatchedTexts::default();
    }
}
