//! Explains a `--check` that fails because a Helm chart generates a new Secret at each render.
//!
//! A chart that makes a random password never matches the existing output. When a Secret that may
//! come from a chart differs from its previous version, the user gets a note that suggests the
//! `preserve` step, which keeps the old value.

use krm_yaml::Path;
use krm_yaml::jsonpath;

use super::outcome::PipelineOutcome;
use crate::diagnostic::{Diagnostic, Severity, Sink};
use crate::sources::PreviousOutput;
use crate::stream::Resource;

impl PipelineOutcome {
    /// A note for each Secret that may come from a chart, and whose values differ from those in the
    /// previous output.
    pub fn notes_on_renewed_secrets(
        &self,
        previous: &PreviousOutput,
        sink: &Sink,
    ) -> Vec<Diagnostic> {
        let mut notes = Vec::new();
        for (_, secret) in self.stream.manifests() {
            if secret.is_secret()
                && self.may_be_from_chart(secret)
                && let Ok(old_versions) = previous.old_versions(secret, sink)
                && let Some(old) = old_versions.first()
            {
                notes.extend(note(secret, &old.resource));
            }
        }
        notes
    }

    /// Whether the resource was piped in, or rendered by a program, rather than read from a file.
    fn may_be_from_chart(&self, resource: &Resource) -> bool {
        let input = resource
            .origin
            .input
            .and_then(|index| self.provenance.texts.get(index));
        let position = resource.root().position();
        input.is_some_and(|input| input.file.is_none())
            || position.is_some_and(|position| position.source.is_rendered())
    }
}

/// The note for one Secret, or `None` if no key that both versions have has changed. It suggests
/// preserving the one changed key, or the whole map if several keys changed.
fn note(new: &Resource, old: &Resource) -> Option<Diagnostic> {
    let mut changed_keys = Vec::new();
    for map in ["data", "stringData"] {
        for (key, value) in new.root().get(map).entries() {
            let old_value = old.root().get(map).get(key);
            if old_value.exists() && old_value != value {
                changed_keys.push(Path::of(&[map]).join(key.to_owned()));
            }
        }
    }
    let (first, others) = changed_keys.split_first()?;
    let path = if others.is_empty() {
        first.clone()
    } else {
        first.parent()
    };
    let message = format!(
        "differs from the output; if the chart regenerates it at each render, \
        keep it with a `preserve` step, whose `path` is {}",
        jsonpath::of_field(&path)
    );
    Some(new.diagnostic(Severity::Info, first, message))
}
