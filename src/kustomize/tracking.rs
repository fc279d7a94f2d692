//! The state that kustomize keeps for each resource during a build, apart from its content.
//!
//! The main part is the history of its name: after `namePrefix: prod-`, patches and references can
//! still find `prod-web` as `web`. The rest reproduces side effects of how kustomize stores YAML.
//! The workspace holds one [`Tracking`] for each resource.

use krm_yaml::{Path, Value};

use super::folded_blocks::PatchedTexts;
use super::scalars::{self, Quotes};
use super::shared_values::SharedValues;
use crate::diagnostic::Diagnostic;

/// An id that a resource had before a transformer ran. The group and version are not stored; the
/// current ones are used.
#[derive(Clone, PartialEq)]
pub struct PreviousId {
    pub name: String,
    pub kind: String,
    pub namespace: String,
}

/// How a resource has been renamed. kustomize stores this in internal annotations, so a patch that
/// removes all annotations erases it too.
#[derive(Clone, Default)]
pub struct NameHistory {
    /// Oldest first.
    pub previous_ids: Vec<PreviousId>,
    /// The name prefixes applied so far, in order. Used with `suffixes` to resolve ambiguous
    /// references.
    pub prefixes: Vec<String>,
    pub suffixes: Vec<String>,
    /// Whether the name gets a content hash as a suffix at the end of the build.
    pub needs_hash: bool,
}

/// The build state of one resource.
#[derive(Clone, Default)]
pub struct Tracking {
    pub history: NameHistory,
    /// Whether `helmCharts` made it. kustomize then leaves its namespace to the chart.
    pub is_from_helm: bool,
    pub quotes: Quotes,
    pub shared: SharedValues,
    pub patched_texts: PatchedTexts,
    /// Labels and annotations that were added to a null field. kustomize outputs them only if a
    /// later transformer turns that null into a map.
    pub hidden_entries: Vec<(Path, String)>,
    /// Errors for fields that kustomize cannot serialise, reported if the fields reach the output.
    pub output_errors: Vec<Diagnostic>,
}

impl Tracking {
    /// The text that kustomize holds in memory for a scalar of this resource, which for timestamps
    /// and `>` blocks can differ from the text that it outputs. Empty for null.
    pub fn text_of<'a>(&'a self, value: Value<'a>) -> &'a str {
        if value.is_unset() {
            ""
        } else if self.quotes == Quotes::WhereNeeded && value.is_folded() {
            value.raw_text()
        } else {
            self.patched_texts
                .original_text(value)
                .unwrap_or_else(|| scalars::original_text(value))
        }
    }

    /// Whether kustomize would have internal annotations on the resource, in which case
    /// `metadata.annotations` exists even if the user wrote none.
    pub fn has_internal_annotations(&self) -> bool {
        !self.history.previous_ids.is_empty() || self.history.needs_hash
    }

    /// Records that kustomize would have serialised and re-parsed the resource, or rebuilt it. That
    /// loses the original quoting and any nodes shared between fields.
    pub fn mark_reserialised(&mut self) {
        self.quotes = Quotes::WhereNeeded;
        self.shared = SharedValues::default();
        self.patched_texts = PatchedTexts::default();
    }
}
