//! Merges the diagnostics of a plan's artifacts, and labels each with the artifacts that it is
//! about.
//!
//! With `each`, the same chart may be built for many environments, and give the same warning in
//! every one. `render.rs` collects diagnostics here, so that such a warning is printed once, with a
//! label such as "artifacts web-dev, web-prod".

use std::collections::HashMap;

use indexmap::IndexMap;

use super::artifact::ResolvedArtifact;
use crate::diagnostic::{Diagnostic, Frame, Severity, TraceFrame, some_of};

/// The distinct diagnostics of some artifacts, in the order in which they were first added.
#[derive(Default)]
pub struct ArtifactMessages<'a> {
    shared: IndexMap<MessageKey, SharedMessage<'a>>,
}

/// Diagnostics of different artifacts are merged if their keys are equal.
#[derive(PartialEq, Eq, Hash)]
struct MessageKey {
    /// The diagnostic's content, from [`Diagnostic::gist`].
    gist: String,
    /// For an error, the offset of its artifact in the plan file. An error points there, so it is
    /// only merged among the `each` copies of one artifact.
    artifact_offset: Option<usize>,
    /// Numbers the equal diagnostics of one artifact, so that those are not merged with each other.
    occurrence: usize,
}

struct SharedMessage<'a> {
    diagnostic: Diagnostic,
    /// The first artifact that reported it, whose position the label points to.
    first: &'a ResolvedArtifact,
    /// The names of all artifacts that reported it.
    names: Vec<&'a str>,
}

impl<'a> ArtifactMessages<'a> {
    pub fn add(&mut self, artifact: &'a ResolvedArtifact, diagnostics: Vec<Diagnostic>) {
        let mut occurrences = HashMap::new();
        for diagnostic in diagnostics {
            let gist = diagnostic.gist();
            let occurrence = occurrences.entry(gist.clone()).or_insert(0);
            *occurrence += 1;
            let position = artifact.frame.position.as_ref();
            let is_error = diagnostic.severity == Severity::Error;
            let key = MessageKey {
                gist,
                artifact_offset: position
                    .filter(|_| is_error)
                    .map(|position| position.offset),
                occurrence: *occurrence,
            };
            let shared = self.shared.entry(key).or_insert(SharedMessage {
                diagnostic,
                first: artifact,
                names: Vec::new(),
            });
            shared.names.push(artifact.name());
        }
    }

    /// Returns each diagnostic once, labelled with its artifacts.
    pub fn into_diagnostics(self) -> Vec<Diagnostic> {
        let mut diagnostics = Vec::new();
        for SharedMessage {
            mut diagnostic,
            first,
            names,
        } in self.shared.into_values()
        {
            diagnostic.frames.push(TraceFrame::Artifacts(Frame {
                name: artifacts_label(&names),
                position: first.frame.position.clone(),
            }));
            diagnostics.push(diagnostic);
        }
        diagnostics
    }
}

fn artifacts_label(names: &[&str]) -> String {
    match names {
        [only] => format!("artifact {only}"),
        _ => format!("artifacts {}", some_of(names)),
    }
}
