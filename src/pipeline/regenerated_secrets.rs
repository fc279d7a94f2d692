//! Why a preview may never be clean: a chart that makes a Secret anew at each render.

use krm_yaml::Path;
use krm_yaml::jsonpath;

use super::outcome::PipelineOutcome;
use crate::diagnostic::{Diagnostic, Severity, Sink};
use crate::sources::PreviousOutput;
use crate::stream::Resource;

impl PipelineOutcome {
    /// A note for each Secret from a program or a pipe whose values differ from the output's.
    pub fn notes_on_renewed_secrets(
        &self,
        previous: &PreviousOutput,
        sink: &Sink,
    ) -> Vec<Diagnostic> {
        let mut notes = Vec::new();
        for (_, secret) in self.stream.manifests() {
            if secret.is_secret()
                && self.may_be_from_chart(secret)
                && let Ok(olds) = previous.old_versions(secret, sink)
                && let Some(old) = olds.first()
            {
                notes.extend(note(secret, &old.resource));
            }
        }
        notes
    }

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

fn note(new: &Resource, old: &Resource) -> Option<Diagnostic> {
    let mut renewed = Vec::new();
    for map in ["data", "stringData"] {
        for (key, value) in new.root().get(map).entries() {
            let old_value = old.root().get(map).get(key);
            if old_value.exists() && old_value != value {
                renewed.push(Path::of(&[map]).join(key.to_owned()));
            }
        }
    }
    let (first, others) = renewed.split_first()?;
    let path = if others.is_empty() {
        first.clone()
    } else {
        first.parent()
    };
    let message = format!(
        "differs from the output; if the chart makes it anew at each render, \
        keep it with a `preserve` step, whose `path` is {}",
        jsonpath::of_field(&path)
    );
    Some(new.diagnostic(Severity::Info, first, message))
}
