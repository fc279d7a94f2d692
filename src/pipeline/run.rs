//! Runs a compiled overlay on an input, and then the checks that every mode shares.
//!
//! The command line, the KRM function, plans and the library all go through [`Pipeline::run`], so
//! they validate, protect SOPS files and apply `--strict` in the same way.

use krm_kube::annotations::{self, HELM_PREFIX};

use super::input::{Input, InputText, Provenance};
use super::outcome::PipelineOutcome;
use super::sops;
use crate::diagnostic::{Result, Sink};
use crate::overlay::{Explain, Program};
use crate::sources::Environment;
use crate::stream::Stream;

/// A program, with what it needs to run on an input.
pub struct Pipeline<'a> {
    pub program: &'a Program,
    pub environment: &'a Environment<'a>,
    pub explain: Explain,
}

impl Pipeline<'_> {
    /// Runs the steps, and then checks the result. Fails on warnings too under `--strict`.
    pub fn run(&self, input: Input, sink: &mut Sink) -> Result<PipelineOutcome> {
        let Input {
            resources,
            provenance,
        } = input;
        let result = self
            .program
            .run(resources, self.environment, self.explain, sink)?;
        self.program.check_result(&result, sink)?;
        let mut stream = result.stream;
        sops::check_edits(&stream, self.environment.input_files, sink)?;
        restore_annotations(&mut stream, &provenance)?;
        sink.fail_on_warnings()?;
        Ok(PipelineOutcome {
            stream,
            wants_kustomization: result.wants_kustomization,
            provenance,
        })
    }
}

/// Puts back the bookkeeping annotations that kustomize, kpt or Helm added to the input, if a step
/// removed or changed them. Those programs need them in the output.
fn restore_annotations(stream: &mut Stream, provenance: &Provenance) -> Result<()> {
    let is_under_helm = provenance.texts.iter().any(InputText::is_from_helm);
    let is_under_orchestrator = provenance.request.is_some();
    if !is_under_helm && !is_under_orchestrator {
        return Ok(());
    }
    let is_needed = |key: &str| {
        (is_under_helm && key.starts_with(HELM_PREFIX))
            || (is_under_orchestrator && annotations::is_orchestrator_annotation(key))
    };
    let mut lost = Vec::new();
    for id in stream.ids().filter(|&id| stream[id].origin.input.is_some()) {
        let Some(before) = stream.root_before_edits(id).map(annotations::of) else {
            continue;
        };
        let now = annotations::of(stream[id].root());
        if before.is(now) {
            continue;
        }
        for (key, value) in before.entries() {
            if is_needed(key) && now.get(key) != value {
                lost.push((id, annotations::path(key), value.to_node()));
            }
        }
    }
    for (id, path, value) in lost {
        stream.set(id, &path, &value)?;
    }
    Ok(())
}
