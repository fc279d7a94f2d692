//! `render`: the stages of a run, with the hooks around them.

use std::collections::HashSet;
use std::sync::Arc;

use super::apply::{Call, Calls};
use super::artifact::{Involvement, ResolvedArtifact};
use super::build::{ArtifactBuilder, Attempt, BuiltArtifact};
use super::compile::{CompiledPlan, Recipe, compile};
use super::conflicts::{self, Recipient};
use super::console::Preview;
use super::extension::{Artifact, Context, Extension, Point, Status};
use super::graph;
use super::hooks::Listeners;
use super::messages::Messages;
use super::options::{RenderMode, RenderOptions};
use super::outputs::Outputs;
use super::resolve::{ResolvedPlan, resolve};
use crate::diagnostic::{Diagnostic, Error, Result, Sink};
use crate::fs::{FileChange, FileChanges, Sandbox};
use crate::overlay::ConfigFile;
use crate::pipeline::{self, Completeness, Writes};
use crate::sources::{OnError, OtherOutputs, SavedResource};
use crate::stream::Stream;
use crate::stream::write::{self, Grouping, Style};

const INPUT: &str = "an input of the plan";

/// Returns the changes that were made, or previewed. `writes` has the files that the caller needs
/// kept safe.
pub fn render(
    mut file: ConfigFile,
    options: &RenderOptions<'_>,
    mut writes: Writes,
    extensions: &mut [Box<dyn Extension>],
    sink: &mut Sink,
) -> Result<FileChanges> {
    let mut plan = resolve(&mut file, options.settings, &options.choice, sink)?;
    plan.shared.validation = options.validation.or(plan.shared.validation);
    let outputs = Outputs::resolve(&plan, &options.base)?;
    let compiled = compile(&mut plan, &mut file, options.registry, options.exec, sink)?;
    check_recipes(&plan, &compiled, options)?;
    if options.mode == RenderMode::WriteAndApply && options.choice.labels.is_none() {
        conflicts::check_one_environment(&plan.artifacts)?;
    }
    writes.protect_config(&compiled.inputs, &file.sandbox, INPUT);
    outputs.prune_owned(&mut writes)?;
    sink.fail_on_warnings()?;
    // A module's warnings come again with each artifact that uses it.
    let mut warnings = sink.take();
    let mut seen = HashSet::new();
    warnings.retain(|warning| seen.insert(warning.gist()));
    options.console.print(&warnings);

    options.interrupt.defer();
    let mut run = Render {
        options,
        plan: &plan,
        compiled: &compiled,
        outputs: &outputs,
        other_outputs: Arc::new(outputs.for_preserve()),
        sandbox: &file.sandbox,
        built: plan.artifacts.iter().map(|_| None).collect(),
        statuses: vec![Status::Pending; plan.artifacts.len()],
        errors: Vec::new(),
        listeners: Listeners {
            hooks: &compiled.hooks,
            extensions,
        },
        sink,
    };
    let changes = run.stages(writes).unwrap_or_else(|error| {
        run.errors.extend(error.into_diagnostics());
        FileChanges::default()
    });
    run.end();
    Error::if_any(run.errors)?;
    Ok(changes)
}

/// Fails on what is sure to stop the run later.
fn check_recipes(
    plan: &ResolvedPlan,
    compiled: &CompiledPlan,
    options: &RenderOptions<'_>,
) -> Result<()> {
    for (artifact, compiled) in plan.artifacts.iter().zip(&compiled.artifacts) {
        let is_applied = options.mode == RenderMode::WriteAndApply && artifact.is_sent();
        let error = match &compiled.recipe {
            Some(Err(error)) if options.on_error == OnError::Stop => error,
            Some(Ok(Recipe {
                apply: Err(error), ..
            })) if is_applied => error,
            _ => continue,
        };
        return Err(error.clone().within(&artifact.frame));
    }
    Ok(())
}

struct BuildMessages<'a> {
    notes: Messages<'a>,
    errors: Messages<'a>,
}

struct Render<'a> {
    options: &'a RenderOptions<'a>,
    plan: &'a ResolvedPlan,
    compiled: &'a CompiledPlan,
    outputs: &'a Outputs,
    other_outputs: Arc<OtherOutputs>,
    sandbox: &'a Sandbox,
    built: Vec<Option<BuiltArtifact>>,
    statuses: Vec<Status>,
    /// They are printed last, and the `end` hooks hear of them.
    errors: Vec<Diagnostic>,
    listeners: Listeners<'a>,
    sink: &'a mut Sink,
}

impl<'a> Render<'a> {
    fn stages(&mut self, writes: Writes) -> Result<FileChanges> {
        self.call_hooks(Point::Begin)?;
        self.build_all()?;
        if !self.errors.is_empty() && self.options.on_error == OnError::Stop {
            return Ok(FileChanges::default());
        }
        if self.options.mode == RenderMode::Print {
            self.print_manifests()?;
            return Ok(FileChanges::default());
        }
        if self.options.mode == RenderMode::WriteAndApply {
            Error::if_any(conflicts::second_versions(
                &self.final_artifacts(),
                Recipient::Clusters,
            ))?;
        }
        let changes = self.plan_changes(writes)?;
        self.options.console.print(&self.sink.take());
        if self.options.mode == RenderMode::Preview {
            self.preview(&changes.list)?;
            return Ok(changes);
        }
        pipeline::commit(&changes, self.options.interrupt)?;
        for status in self
            .statuses
            .iter_mut()
            .filter(|status| **status == Status::Built)
        {
            *status = Status::Written;
        }
        if self.options.mode == RenderMode::WriteAndApply && self.errors.is_empty() {
            self.call_hooks(Point::BeforeApply)?;
            if let Err(error) = self.apply_all() {
                self.errors.extend(error.into_diagnostics());
            }
            self.call_hooks(Point::AfterApply)?;
        }
        Ok(changes)
    }

    fn build_all(&mut self) -> Result<()> {
        let mut messages = self.build_levels()?;
        // That a preserved Secret has moved to another artifact shows only once both are built.
        if self.other_outputs.release(|old| self.is_given_up(old)) {
            self.built.fill_with(|| None);
            messages = self.build_levels()?;
        }
        self.print(messages.notes);
        self.errors.extend(messages.errors.into_diagnostics());
        self.options.interrupt.check()
    }

    /// Whether the artifact whose output holds a resource has been built without it.
    fn is_given_up(&self, old: &SavedResource) -> bool {
        let owner = self.outputs.artifact_of(&old.file);
        let built = owner.and_then(|index| self.built[index].as_ref());
        built.is_some_and(|built| !old.is_in(&built.outcome.stream))
    }

    /// Builds level by level, so that what an artifact needs is there when it starts.
    fn build_levels(&mut self) -> Result<BuildMessages<'a>> {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(self.options.concurrency.unwrap_or(0))
            .build();
        let pool = pool.map_err(|error| {
            Error::new(format!(
                "cannot start threads: {error}; lower --concurrency"
            ))
        })?;
        let artifacts = &self.plan.artifacts;
        let mut to_build: Vec<_> = (0..artifacts.len())
            .filter(|&index| artifacts[index].involvement != Involvement::None)
            .collect();
        to_build.sort_by_key(|&index| artifacts[index].level);
        self.options.console.expect_artifacts(to_build.len());

        let (mut notes, mut errors) = (Messages::default(), Messages::default());
        for level in to_build.chunk_by(|&a, &b| artifacts[a].level == artifacts[b].level) {
            let builder = ArtifactBuilder {
                options: self.options,
                plan: self.plan,
                compiled: self.compiled,
                sandbox: self.sandbox,
                other_outputs: &self.other_outputs,
                built: &self.built,
            };
            let sink = &mut *self.sink;
            let attempts = pool.install(|| builder.build_side_by_side(level, sink));
            let is_interrupted = self.options.interrupt.is_asked_for();
            for (&index, Attempt { outcome, messages }) in level.iter().zip(attempts) {
                notes.add(&artifacts[index], messages);
                self.statuses[index] = if outcome.is_ok() {
                    Status::Built
                } else {
                    Status::Failed
                };
                match outcome {
                    Ok(built) => self.built[index] = Some(built),
                    Err(_) if is_interrupted => {}
                    Err(error) => errors.add(&artifacts[index], error.into_diagnostics()),
                }
            }
            if is_interrupted {
                break;
            }
        }
        Ok(BuildMessages { notes, errors })
    }

    fn print(&self, messages: Messages<'_>) {
        self.options
            .console
            .print(&self.sink.mask(messages.into_diagnostics()));
    }

    fn final_artifacts(&self) -> Vec<(&ResolvedArtifact, &Stream)> {
        let artifacts = self.plan.artifacts.iter().zip(&self.built);
        artifacts
            .filter(|(artifact, _)| artifact.is_sent())
            .filter_map(|(artifact, built)| Some((artifact, &built.as_ref()?.outcome.stream)))
            .collect()
    }

    fn print_manifests(&mut self) -> Result<()> {
        let artifacts = self.final_artifacts();
        if artifacts.is_empty() {
            return Err(Error::new(
                "there is no artifact to print, and a deployment tool may take no output for \
                \"delete everything\"; if that is right, add an artifact with `allowEmpty: true`",
            ));
        }
        let warnings = conflicts::second_versions(&artifacts, Recipient::Stdout);
        let manifests = artifacts.iter().flat_map(|(_, stream)| stream.manifests());
        let text = write::text(
            manifests.map(|(_, resource)| resource),
            Grouping::AsRead,
            Style::Yaml,
        )?;
        self.sink.report_all(warnings);
        self.sink.fail_on_warnings()?;
        self.options.console.print_manifests(&text)
    }

    fn preview(&self, changes: &[FileChange]) -> Result<()> {
        let artifacts = &self.plan.artifacts;
        let title_of = |change: &FileChange| match self.outputs.artifact_of(&change.target.real) {
            Some(_) if artifacts.len() == 1 => None,
            Some(index) => Some(artifacts[index].name().to_owned()),
            None => Some(change.target.shown.display().to_string()),
        };
        let built = self.built.iter().flatten();
        let resources: Vec<_> = built
            .flat_map(|built| built.outcome.stream.resources())
            .collect();
        let preview = Preview {
            changes,
            title_of: &title_of,
            resources: &resources,
        };
        self.options.console.preview(&preview, self.sink)
    }

    fn plan_changes(&mut self, mut writes: Writes) -> Result<FileChanges> {
        // A hook may have made some of the inputs.
        if self.listeners.count() > 0 {
            writes.protect_config(&self.compiled.inputs, self.sandbox, INPUT);
        }
        let guarded = self
            .built
            .iter()
            .flatten()
            .flat_map(|built| &built.guarded_secrets);
        let missing = guarded.filter(|old| {
            let has_no_artifact = self.outputs.artifact_of(&old.file).is_none();
            (has_no_artifact || self.is_given_up(old)) && !self.other_outputs.is_taken_over(old)
        });
        writes.protect_secrets(missing.cloned());
        // An artifact that this run leaves out may still need a Secret from its old output.
        let mut artifacts = self.statuses.iter().zip(&self.compiled.artifacts);
        writes.spares_owned_secrets = artifacts.any(|(status, compiled)| {
            *status == Status::Pending && compiled.inputs.reads_previous_output
        });
        for (artifact, built) in self.plan.artifacts.iter().zip(&mut self.built) {
            if let Some(built) = built
                && let Some(files) = built.files.take()
            {
                writes
                    .add(&built.outcome, files, self.sink)
                    .map_err(|error| artifact.at_output(error))?;
            }
        }
        writes.finish(
            if self.errors.is_empty() {
                Completeness::Complete
            } else {
                Completeness::Partial
            },
            self.sink,
        )
    }

    /// Stops at the first failure.
    fn apply_all(&mut self) -> Result<()> {
        let calls = self.calls()?;
        let mut calls_left = vec![0_usize; self.statuses.len()];
        for call in &calls {
            calls_left[call.artifact] += 1;
        }
        for (index, artifact) in self.plan.artifacts.iter().enumerate() {
            if artifact.is_sent() && calls_left[index] == 0 {
                self.statuses[index] = Status::Applied;
            }
        }
        for (done, call) in calls.iter().enumerate() {
            let index = call.artifact;
            if let Err(error) = call.run(&calls[..done], self.options, self.sink) {
                self.statuses[index] = Status::Failed;
                return Err(error.within(&self.plan.artifacts[index].frame));
            }
            calls_left[index] -= 1;
            if calls_left[index] == 0 {
                self.statuses[index] = Status::Applied;
            }
        }
        Ok(())
    }

    fn calls(&self) -> Result<Vec<Call>> {
        let (mut calls, mut notes) = (Calls::default(), Messages::default());
        for index in graph::in_dependency_order(&self.plan.artifacts)? {
            let artifact = &self.plan.artifacts[index];
            if artifact.is_sent()
                && let Some(built) = &self.built[index]
                && let Some(Ok(Recipe {
                    apply: Ok(applier), ..
                })) = &self.compiled.artifacts[index].recipe
            {
                let held_back = calls.add(index, applier, &built.outcome.stream);
                notes.add(
                    artifact,
                    held_back.map_err(|error| error.within(&artifact.frame))?,
                );
            }
        }
        self.print(notes);
        Ok(calls.in_order())
    }

    /// Stops at the first failure.
    fn call_hooks(&mut self, point: Point) -> Result<()> {
        for listener in 0..self.listeners.count() {
            self.call(listener, point)?;
        }
        Ok(())
    }

    /// Each `end` hook runs, whatever happened before it.
    fn end(&mut self) {
        for listener in 0..self.listeners.count() {
            if let Err(error) = self.call(listener, Point::End) {
                self.errors.extend(error.into_diagnostics());
            }
        }
    }

    fn call(&mut self, listener: usize, point: Point) -> Result<()> {
        let context = self.context(point);
        self.listeners
            .call(listener, point, &context, self.options, self.sink)
    }

    fn context(&self, point: Point) -> Context {
        let mut artifacts = Vec::new();
        for (artifact, &status) in self.plan.artifacts.iter().zip(&self.statuses) {
            if artifact.involvement == Involvement::Written {
                artifacts.push(Artifact {
                    name: artifact.name().to_owned(),
                    output: artifact.spec.output.value.clone(),
                    status,
                });
            }
        }
        let errors: Vec<_> = self
            .sink
            .mask(self.errors.clone())
            .iter()
            .map(ToString::to_string)
            .collect();
        let error = (!errors.is_empty()).then(|| errors.join("\n"));
        Context {
            point: point.name(),
            plan: self.plan.name.clone(),
            artifacts,
            error,
        }
    }
}
