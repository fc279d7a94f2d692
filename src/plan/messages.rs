//! The messages of artifacts. Each says whose it is, and one that several share is given once.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::artifact::ResolvedArtifact;
use crate::diagnostic::{Diagnostic, Frame, Severity, TraceFrame};

const MOST_NAMED: usize = 5;

#[derive(Default)]
pub struct Messages<'a> {
    shared: IndexMap<MessageKey, SharedMessage<'a>>,
}

#[derive(PartialEq, Eq, Hash)]
struct MessageKey {
    gist: String,
    /// An error points to its artifact in the plan, so only the copies of one artifact share it.
    artifact_offset: Option<usize>,
    /// Two messages of one artifact stay two, however alike they are.
    repeat: usize,
}

struct SharedMessage<'a> {
    diagnostic: Diagnostic,
    first: &'a ResolvedArtifact,
    names: Vec<&'a str>,
}

impl<'a> Messages<'a> {
    pub fn add(&mut self, artifact: &'a ResolvedArtifact, diagnostics: Vec<Diagnostic>) {
        let mut repeats = HashMap::new();
        for diagnostic in diagnostics {
            let gist = diagnostic.gist();
            let repeat = repeats.entry(gist.clone()).or_insert(0);
            *repeat += 1;
            let position = artifact.frame.position.as_ref();
            let is_error = diagnostic.severity == Severity::Error;
            let key = MessageKey {
                gist,
                artifact_offset: position
                    .filter(|_| is_error)
                    .map(|position| position.offset),
                repeat: *repeat,
            };
            let shared = self.shared.entry(key).or_insert(SharedMessage {
                diagnostic,
                first: artifact,
                names: Vec::new(),
            });
            shared.names.push(artifact.name());
        }
    }

    pub fn into_diagnostics(self) -> Vec<Diagnostic> {
        let mut diagnostics = Vec::new();
        for SharedMessage {
            mut diagnostic,
            first,
            names,
        } in self.shared.into_values()
        {
            diagnostic.frames.push(TraceFrame::Artifacts(Frame {
                name: listed(&names),
                position: first.frame.position.clone(),
            }));
            diagnostics.push(diagnostic);
        }
        diagnostics
    }
}

fn listed(names: &[&str]) -> String {
    match names {
        [only] => format!("artifact {only}"),
        _ if names.len() <= MOST_NAMED => format!("artifacts {}", names.join(", ")),
        _ => format!(
            "artifacts {} and {} more",
            names[..MOST_NAMED].join(", "),
            names.len() - MOST_NAMED
        ),
    }
}
