//! Builds a plan's artifacts in memory, for `render.rs`, which writes them afterwards.
//!
//! For each artifact, the sources are loaded in parallel, the steps run in order on their
//! resources, and the validators run in parallel on the result. Independent artifacts are built in
//! parallel too. Results and messages are always collected in the plan's order, so the output does
//! not depend on the number of threads.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use rayon::ScopeFifo;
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
    /// The files to write. `None` if this run does not write the artifact, or once `render.rs` has
    /// taken them.
    pub files: Option<OutputFiles>,
    /// The Secrets in the old output that hold values which `preserve` keeps. The run must not
    /// delete them.
    pub guarded_secrets: Vec<SavedResource>,
}

/// What the artifacts share while they are built.
pub struct ArtifactBuilder<'a> {
    pub options: &'a RenderOptions<'a>,
    pub plan: &'a ResolvedPlan,
    pub compiled: &'a CompiledPlan,
    pub sandbox: &'a Sandbox,
    /// The plan's old output, in which `preserve` looks for resources that have moved.
    pub other_outputs: &'a Arc<OtherOutputs>,
    /// By the artifact's index in the plan. Each starts empty, and is set once it is built.
    pub attempts: Vec<OnceLock<BuildAttempt>>,
}

/// The result of building one artifact, with the warnings and notes that were reported for it.
pub struct BuildAttempt {
    pub outcome: Result<BuiltArtifact>,
    pub messages: Vec<Diagnostic>,
}

/// Tells when an artifact can start.
struct Schedule {
    /// For each artifact, those that have it as a source.
    dependents: Vec<Vec<usize>>,
    /// For each artifact, how many of its dependencies are not built yet.
    waiting_for: Vec<AtomicUsize>,
}

impl ArtifactBuilder<'_> {
    /// Builds the artifacts at `indexes`, each as soon as its dependencies are built. Those must be
    /// among `indexes`.
    pub fn build_in_parallel(&self, indexes: &[usize], sink: &Sink) {
        let artifacts = &self.plan.artifacts;
        let mut schedule = Schedule {
            dependents: vec![Vec::new(); artifacts.len()],
            waiting_for: artifacts
                .iter()
                .map(|artifact| artifact.dependencies.len().into())
                .collect(),
        };
        for &index in indexes {
            for &dependency in &artifacts[index].dependencies {
                schedule.dependents[dependency].push(index);
            }
        }
        rayon::scope_fifo(|scope| {
            for &index in indexes {
                if artifacts[index].dependencies.is_empty() {
                    self.start(index, &schedule, scope, sink);
                }
            }
        });
    }

    fn start<'s>(
        &'s self,
        index: usize,
        schedule: &'s Schedule,
        scope: &ScopeFifo<'s>,
        sink: &'s Sink,
    ) {
        scope.spawn_fifo(move |scope| {
            let mut own_sink = sink.fork();
            let attempt = BuildAttempt {
                outcome: self.build(index, &mut own_sink),
                messages: own_sink.into_pending(),
            };
            self.attempts[index].get_or_init(|| attempt);
            for &dependent in &schedule.dependents[index] {
                let was_last = schedule.waiting_for[dependent].fetch_sub(1, Ordering::AcqRel) == 1;
                if was_last && !self.options.interrupt.is_asked_for() {
                    self.start(dependent, schedule, scope, sink);
                }
            }
        });
    }

    /// Builds one artifact, and shows its progress and its time on the console.
    fn build(&self, index: usize, sink: &mut Sink) -> Result<BuiltArtifact> {
        let name = self.plan.artifacts[index].name();
        let start = Instant::now();
        self.options.console.artifact_started(name);
        let outcome = match &self.compiled.artifacts[index].recipe {
            Some(Ok(recipe)) => self.run_recipe(recipe, index, sink),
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

    /// Runs an artifact's sources, steps and validators, and prepares its files if it is to be
    /// written.
    fn run_recipe(&self, recipe: &Recipe, index: usize, sink: &mut Sink) -> Result<BuiltArtifact> {
        let artifact = &self.plan.artifacts[index];
        let is_written =
            artifact.involvement == Involvement::Written && self.options.mode != RenderMode::Print;
        let mut previous = PreviousOutput::new(vec![self.options.base.join(artifact.output())])
            .in_plan(self.other_outputs.clone());
        previous.is_replaced = is_written;
        let inputs = &self.compiled.artifacts[index].inputs;
        // Even under --keep-going an artifact stops at its first error, since an incomplete
        // artifact must never replace the complete one on disk.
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
            |validator, sink| run(validator, resources_as_input(&outcome), sink).map(|_| ()),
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
            ArtifactSource::Artifact(index) => {
                match self.attempts[*index].get().map(|it| &it.outcome) {
                    Some(Ok(built)) => Ok(resources_as_input(&built.outcome)),
                    _ => Err(Error::new(format!(
                        "it needs `{}`, which failed",
                        self.plan.artifacts[*index].name()
                    ))),
                }
            }
        }
    }
}

/// Copies an artifact's resources as the input of a validator or another artifact. They are marked
/// as input because what the config wrote in them has been validated already.
fn resources_as_input(outcome: &PipelineOutcome) -> Vec<Resource> {
    let resources = outcome.stream.resources();
    resources
        .map(|resource| resource.clone().into_input())
        .collect()
}

/// Runs `work` on the items in parallel, each with its own sink. Returns the results, and adds the
/// messages to `sink`, in the order of the items.
fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T, &mut Sink) -> R + Sync,
    sink: &mut Sink,
) -> Vec<R> {
    let with_own_sink = |item| {
        let mut own_sink = sink.fork();
        (work(item, &mut own_sink), own_sink)
    };
    let finished: Vec<_> = items
        .par_iter()
        .with_max_len(1)
        .map(with_own_sink)
        .collect();
    let mut outcomes = Vec::with_capacity(finished.len());
    for (outcome, own_sink) in finished {
        sink.join(own_sink);
        outcomes.push(outcome);
    }
    outcomes
}

/// Like [`in_parallel`], but fails with the errors of all items if any of them fails.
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
