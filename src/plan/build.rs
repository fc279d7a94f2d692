//! Building one artifact: sources side by side, steps in order, validators side by side.

use std::sync::Arc;
use std::time::Instant;

use rayon::prelude::*;

use super::artifact::Involvement;
use super::compile::{ArtifactSource, CompiledPlan, Recipe};
use super::options::{RenderMode, RenderOptions};
use super::resolve::ResolvedPlan;
use crate::diagnostic::{Diagnostic, Error, Result, Sink, counted};
use crate::fs::Sandbox;
use crate::overlay::Program;
use crate::pipeline::{Input, OutputFiles, Pipeline, PipelineOutcome};
use crate::sources::{Environment, OtherOutputs, PreviousOutput, SavedResource};
use crate::stream::Resource;

pub struct BuiltArtifact {
    pub outcome: PipelineOutcome,
    /// None if it is not to be written, or has been.
    pub files: Option<OutputFiles>,
    /// The Secrets of the old output that `preserve` must not lose.
    pub guarded_secrets: Vec<SavedResource>,
}

/// What the artifacts share while they are built.
pub struct ArtifactBuilder<'a> {
    pub options: &'a RenderOptions<'a>,
    pub plan: &'a ResolvedPlan,
    pub compiled: &'a CompiledPlan,
    pub sandbox: &'a Sandbox,
    pub other_outputs: &'a Arc<OtherOutputs>,
    /// The artifacts of the levels below.
    pub built: &'a [Option<BuiltArtifact>],
}

/// What became of an artifact, and the messages on the way.
pub struct Attempt {
    pub outcome: Result<BuiltArtifact>,
    pub messages: Vec<Diagnostic>,
}

impl ArtifactBuilder<'_> {
    /// Builds artifacts that do not need each other.
    pub fn build_side_by_side(&self, indexes: &[usize], sink: &mut Sink) -> Vec<Attempt> {
        let attempt = |&index: &usize, sink: &mut Sink| {
            let mut own = sink.fork();
            Attempt {
                outcome: self.build(index, &mut own),
                messages: own.into_pending(),
            }
        };
        in_parallel(indexes, attempt, sink)
    }

    fn build(&self, index: usize, sink: &mut Sink) -> Result<BuiltArtifact> {
        let name = self.plan.artifacts[index].name();
        let start = Instant::now();
        self.options.console.artifact_started(name);
        let outcome = match &self.compiled.artifacts[index].recipe {
            Some(Ok(recipe)) => self.follow(recipe, index, sink),
            Some(Err(error)) => Err(error.clone()),
            None => Err(Error::new("it is not part of this run")),
        };
        let result = match &outcome {
            Ok(built) => counted(built.outcome.stream.manifests().count(), "resource"),
            Err(_) => "failed".to_owned(),
        };
        let milliseconds = start.elapsed().as_secs_f64() * 1e3;
        self.options
            .console
            .artifact_finished(name, &format!("{result} in {milliseconds:.1} ms"));
        outcome
    }

    fn follow(&self, recipe: &Recipe, index: usize, sink: &mut Sink) -> Result<BuiltArtifact> {
        let artifact = &self.plan.artifacts[index];
        let is_written =
            artifact.involvement == Involvement::Written && self.options.mode != RenderMode::Print;
        let mut previous = PreviousOutput::new(vec![self.options.base.join(artifact.output())])
            .among(self.other_outputs.clone());
        previous.is_replaced = is_written;
        let inputs = &self.compiled.artifacts[index].inputs;
        // Even under --keep-going an artifact stops at its first error, since a part of one must
        // never replace the whole.
        let environment = &Environment {
            previous: Some(&previous),
            validation: self.compiled.validation,
            ..Environment::new(self.sandbox, inputs, self.options.interrupt)
        };
        environment.interrupt.check()?;
        let run = |program: &Program, resources: Vec<Resource>, sink: &mut Sink| {
            Pipeline {
                program,
                environment,
                explain: self.options.explain,
            }
            .run(Input::of_resources(resources), sink)
        };

        let loaded = try_in_parallel(
            &recipe.sources,
            |source, sink| self.load(source, environment, sink),
            sink,
        )?;
        let outcome = run(&recipe.steps, loaded.into_iter().flatten().collect(), sink)?;
        try_in_parallel(
            &recipe.validators,
            |validator, sink| run(validator, resources_of(&outcome), sink).map(|_| ()),
            sink,
        )?;
        if outcome.stream.manifests().next().is_none() && !artifact.spec.allow_empty {
            return Err(Error::new(
                "it has no resources; set `allowEmpty: true` if that is right",
            ));
        }
        let files = if is_written {
            Some(outcome.files(artifact.destination(&self.options.base), sink)?)
        } else {
            None
        };
        sink.fail_on_warnings()?;
        if files.is_some() && self.options.mode == RenderMode::Preview {
            sink.report_all(outcome.notes_on_renewed_secrets(&previous, sink));
        }
        Ok(BuiltArtifact {
            outcome,
            files,
            guarded_secrets: previous.guarded_secrets(),
        })
    }

    fn load(
        &self,
        source: &ArtifactSource,
        environment: &Environment<'_>,
        sink: &mut Sink,
    ) -> Result<Vec<Resource>> {
        match source {
            ArtifactSource::Source(source) => source.load(environment, sink),
            ArtifactSource::Artifact(index) => match &self.built[*index] {
                Some(built) => Ok(resources_of(&built.outcome)),
                None => Err(Error::new(format!(
                    "it needs `{}`, which failed",
                    self.plan.artifacts[*index].name()
                ))),
            },
        }
    }
}

/// What the config wrote has been checked, and is input from here on.
fn resources_of(outcome: &PipelineOutcome) -> Vec<Resource> {
    let resources = outcome.stream.resources();
    resources
        .map(|resource| resource.clone().into_input())
        .collect()
}

/// Does the work for each item on its own thread, and gives the outcomes and the messages in the
/// items' order.
fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T, &mut Sink) -> R + Sync,
    sink: &mut Sink,
) -> Vec<R> {
    let with_own_sink = |item| {
        let mut own = sink.fork();
        (work(item, &mut own), own)
    };
    let finished: Vec<_> = items
        .par_iter()
        .with_max_len(1)
        .map(with_own_sink)
        .collect();
    let mut outcomes = Vec::with_capacity(finished.len());
    for (outcome, own) in finished {
        sink.join(own);
        outcomes.push(outcome);
    }
    outcomes
}

/// Fails with the errors of all items.
fn try_in_parallel<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T, &mut Sink) -> Result<R> + Sync,
    sink: &mut Sink,
) -> Result<Vec<R>> {
    let mut results = Vec::new();
    let mut errors = Vec::new();
    for outcome in in_parallel(items, work, sink) {
        match outcome {
            Ok(result) => results.push(result),
            Err(error) => errors.extend(error.into_diagnostics()),
        }
    }
    Error::if_any(errors)?;
    Ok(results)
}
