//! Runs the `render` command on a plan: builds its artifacts, writes them, and optionally applies
//! them.
//!
//! An artifact is one file or folder of manifests. The plan is resolved and compiled first, so that
//! mistakes in it are found before any program runs. Then come the `begin` hooks, the build of all
//! artifacts in memory, one commit of all files, `--apply` with its hooks, and the `end` hooks. If
//! an artifact fails, nothing is written, unless `--keep-going` is given.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::apply::{ApplyCall, ApplyCalls};
use super::artifact::{Involvement, ResolvedArtifact};
use super::build::{ArtifactBuilder, BuildAttempt, BuiltArtifact};
use super::compile::{CompiledPlan, Recipe, compile};
use super::conflicts::{self, Recipient};
use super::console::Preview;
use super::extension::{Artifact, Context, Extension, HookPoint, Status};
use super::graph;
use super::hooks::Listeners;
use super::messages::ArtifactMessages;
use super::options::{RenderMode, RenderOptions};
use super::outputs::OutputPaths;
use super::resolve::{ResolvedPlan, resolve};
use crate::diagnostic::{Diagnostic, Error, Result, Sink};
use crate::fetch::max_children;
use crate::fs::{FileChange, FileChanges, Sandbox};
use crate::overlay::{ConfigFile, idle_steps};
use crate::pipeline::{self, Completeness, Writes};
use crate::sources::{OnError, OtherOutputs, SavedResource};
use crate::stream::write::{self, Grouping, Style};
use crate::stream::{Resource, Stream};

/// How messages describe a file that the plan reads, and that must not be overwritten.
const INPUT_DESCRIPTION: &str = "an input of the plan";

/// Renders the plan in `file`, and returns the file changes that were made or previewed. `writes`
/// arrives with the files that the caller wants protected from being overwritten or pruned.
pub fn render(
    mut file: ConfigFile,
    options: &RenderOptions<'_>,
    mut writes: Writes,
    extensions: &mut [Box<dyn Extension>],
    sink: &mut Sink,
) -> Result<FileChanges> {
    let mut plan = resolve(&mut file, options.settings, &options.choice, sink)?;
    plan.shared.validation = options.validation.or(plan.shared.validation);
    let outputs = OutputPaths::resolve(&plan, &options.base)?;
    let mut compiled = compile(&mut plan, &mut file, options.registry, options.exec, sink)?;
    if options.reports_idle_steps {
        compiled.track_changes();
    }
    check_recipes(&plan, &compiled, options)?;
    if options.mode == RenderMode::WriteAndApply && options.choice.labels.is_none() {
        conflicts::check_one_environment(&plan.artifacts)?;
    }
    writes.protect_config(&compiled.inputs, &file.sandbox, INPUT_DESCRIPTION);
    outputs.prune_owned(&mut writes)?;
    sink.fail_on_warnings()?;
    // A module's warnings are repeated for each artifact that uses it, so print each only once.
    let mut warnings = sink.take();
    let mut seen = HashSet::new();
    warnings.retain(|warning| seen.insert(warning.gist()));
    options.console.print(&warnings);

    // From here on Ctrl-C must not end the process at once, since the `end` hooks have to run.
    options.interrupt.defer();
    let mut run = Render::new(options, &plan, &compiled, &outputs, &file.sandbox, sink);
    run.listeners.extensions = extensions;
    let changes = run.run_stages(writes).unwrap_or_else(|error| {
        run.errors.extend(error.into_diagnostics());
        FileChanges::default()
    });
    run.call_end_hooks();
    Error::if_any(run.errors)?;
    Ok(changes)
}

/// Does the work of [`super::build_in_memory`].
pub(super) fn build_only(
    mut file: ConfigFile,
    options: &RenderOptions<'_>,
    files: &mut Vec<PathBuf>,
    sink: &mut Sink,
) -> Result<Vec<(String, Vec<Resource>)>> {
    let mut plan = resolve(&mut file, options.settings, &options.choice, sink)?;
    plan.shared.validation = options.validation.or(plan.shared.validation);
    plan.hooks = None;
    let outputs = OutputPaths::resolve(&plan, &options.base)?;
    files.extend(outputs.of_artifacts().cloned());
    let compiled = compile(&mut plan, &mut file, options.registry, options.exec, sink)?;
    let mut inputs = Writes::default();
    inputs.protect_config(&compiled.inputs, &file.sandbox, INPUT_DESCRIPTION);
    files.extend(inputs.protected_paths().cloned());
    check_recipes(&plan, &compiled, options)?;

    let mut run = Render::new(options, &plan, &compiled, &outputs, &file.sandbox, sink);
    let BuildMessages { notes, errors } = run.build_artifacts()?;
    Error::if_any(errors.into_diagnostics())?;
    let with_resources = |(artifact, stream): (&ResolvedArtifact, &Stream)| {
        (
            artifact.name().to_owned(),
            stream.resources().cloned().collect(),
        )
    };
    let artifacts = run
        .final_artifacts()
        .into_iter()
        .map(with_resources)
        .collect();
    run.sink.report_all(notes.into_diagnostics());
    Ok(artifacts)
}

/// Fails early on a compile error that would certainly stop the run later: any artifact's without
/// `--keep-going`, or one in the `apply` of an artifact that is to be applied.
fn check_recipes(
    plan: &ResolvedPlan,
    compiled: &CompiledPlan,
    options: &RenderOptions<'_>,
) -> Result<()> {
    for (artifact, compiled) in plan.artifacts.iter().zip(&compiled.artifacts) {
        let is_applied =
            options.mode == RenderMode::WriteAndApply && artifact.is_printed_or_applied();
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

/// The diagnostics from building the artifacts. `notes` includes warnings.
struct BuildMessages<'a> {
    notes: ArtifactMessages<'a>,
    errors: ArtifactMessages<'a>,
}

/// The state of a run, from the `begin` hooks to the `end` hooks.
struct Render<'a> {
    options: &'a RenderOptions<'a>,
    plan: &'a ResolvedPlan,
    compiled: &'a CompiledPlan,
    outputs: &'a OutputPaths,
    other_outputs: Arc<OtherOutputs>,
    sandbox: &'a Sandbox,
    /// The result of each artifact, by its index in the plan. `None` if it is not built, or failed.
    built: Vec<Option<BuiltArtifact>>,
    /// The progress of each artifact, by its index in the plan. Hooks receive it.
    statuses: Vec<Status>,
    /// The errors so far. They are passed to the `end` hooks, and printed last.
    errors: Vec<Diagnostic>,
    listeners: Listeners<'a>,
    sink: &'a mut Sink,
}

impl<'a> Render<'a> {
    fn new(
        options: &'a RenderOptions<'a>,
        plan: &'a ResolvedPlan,
        compiled: &'a CompiledPlan,
        outputs: &'a OutputPaths,
        sandbox: &'a Sandbox,
        sink: &'a mut Sink,
    ) -> Self {
        Self {
            options,
            plan,
            compiled,
            outputs,
            other_outputs: Arc::new(outputs.for_preserve()),
            sandbox,
            built: plan.artifacts.iter().map(|_| None).collect(),
            statuses: vec![Status::Pending; plan.artifacts.len()],
            errors: Vec::new(),
            listeners: Listeners {
                hooks: &compiled.hooks,
                extensions: &mut [],
            },
            sink,
        }
    }

    /// Runs everything before the `end` hooks. The errors of failed artifacts and apply commands
    /// are added to `self.errors`, so `Ok` does not mean that the run succeeded.
    fn run_stages(&mut self, writes: Writes) -> Result<FileChanges> {
        self.call_hooks(HookPoint::Begin)?;
        self.build_all()?;
        if !self.errors.is_empty() && self.options.on_error == OnError::Stop {
            return Ok(FileChanges::default());
        }
        if self.options.reports_idle_steps && self.errors.is_empty() {
            self.sink.report_all(idle_steps(&self.compiled.programs()));
            self.sink.fail_on_warnings()?;
        }
        if self.options.mode == RenderMode::Print {
            self.print_manifests()?;
            return Ok(FileChanges::default());
        }
        if self.options.mode == RenderMode::WriteAndApply {
            Error::if_any(conflicts::conflicting_copies(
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
            self.call_hooks(HookPoint::BeforeApply)?;
            if let Err(error) = self.apply_all() {
                self.errors.extend(error.into_diagnostics());
            }
            self.call_hooks(HookPoint::AfterApply)?;
        }
        Ok(changes)
    }

    /// Builds the artifacts, prints their warnings and notes, and adds their errors to
    /// `self.errors`.
    fn build_all(&mut self) -> Result<()> {
        let mut messages = self.build_artifacts()?;
        // Only after a build is it known that a Secret has left one artifact for another. If one
        // has, build again, so that `preserve` can copy its old values.
        if self
            .other_outputs
            .release(|old| self.is_dropped_by_artifact(old))
        {
            self.built.fill_with(|| None);
            messages = self.build_artifacts()?;
        }
        self.print(messages.notes);
        self.errors.extend(messages.errors.into_diagnostics());
        self.options.interrupt.check()
    }

    /// Whether the artifact whose old output holds `old` has been built, and no longer produces it.
    fn is_dropped_by_artifact(&self, old: &SavedResource) -> bool {
        let owner = self.outputs.artifact_of(&old.file);
        let built = owner.and_then(|index| self.built[index].as_ref());
        built.is_some_and(|built| !old.is_in(&built.outcome.stream))
    }

    /// Builds the artifacts that take part in this run. Their messages are in the order of the
    /// dependency graph's levels, so that a failure comes before those that it causes.
    fn build_artifacts(&mut self) -> Result<BuildMessages<'a>> {
        // With 0, there is one thread for each core. More help only if some wait for other programs.
        let has_programs = self
            .plan
            .artifacts
            .iter()
            .any(ResolvedArtifact::has_program_source);
        let default_threads = if has_programs { max_children() } else { 0 };
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(self.options.concurrency.unwrap_or(default_threads))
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

        let builder = ArtifactBuilder {
            options: self.options,
            plan: self.plan,
            compiled: self.compiled,
            sandbox: self.sandbox,
            other_outputs: &self.other_outputs,
            attempts: artifacts.iter().map(|_| OnceLock::new()).collect(),
        };
        let sink = &*self.sink;
        pool.install(|| builder.build_in_parallel(&to_build, sink));

        let mut attempts = builder.attempts;
        let is_interrupted = self.options.interrupt.is_asked_for();
        let (mut notes, mut errors) = (ArtifactMessages::default(), ArtifactMessages::default());
        for index in to_build {
            let Some(BuildAttempt { outcome, messages }) = attempts[index].take() else {
                continue;
            };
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
        Ok(BuildMessages { notes, errors })
    }

    fn print(&self, messages: ArtifactMessages<'_>) {
        self.options
            .console
            .print(&self.sink.mask(messages.into_diagnostics()));
    }

    /// Returns the built artifacts that `--stdout` prints and `--apply` applies, with their
    /// resources.
    fn final_artifacts(&self) -> Vec<(&ResolvedArtifact, &Stream)> {
        let artifacts = self.plan.artifacts.iter().zip(&self.built);
        artifacts
            .filter(|(artifact, _)| artifact.is_printed_or_applied())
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
        let warnings = conflicts::conflicting_copies(&artifacts, Recipient::Stdout);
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

    /// Works out which files to write and which to remove, without changing the disk.
    fn plan_changes(&mut self, mut writes: Writes) -> Result<FileChanges> {
        // A hook may have created input files since they were first protected.
        if self.listeners.count() > 0 {
            writes.protect_config(&self.compiled.inputs, self.sandbox, INPUT_DESCRIPTION);
        }
        // Refuse to lose a Secret with preserved values: one that no artifact has kept or taken
        // over.
        let guarded = self
            .built
            .iter()
            .flatten()
            .flat_map(|built| &built.guarded_secrets);
        let missing = guarded.filter(|old| {
            let has_no_artifact = self.outputs.artifact_of(&old.file).is_none();
            (has_no_artifact || self.is_dropped_by_artifact(old))
                && !self.other_outputs.is_taken_over(old)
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
                    .map_err(|error| artifact.locate_at_output(error))?;
            }
        }
        // If an artifact failed under --keep-going, the output is partial and nothing is pruned.
        writes.finish(
            if self.errors.is_empty() {
                Completeness::Complete
            } else {
                Completeness::Partial
            },
            self.sink,
        )
    }

    /// Runs the apply commands in order, and stops at the first failure. An artifact counts as
    /// applied once all of its commands have succeeded.
    fn apply_all(&mut self) -> Result<()> {
        let calls = self.apply_calls()?;
        let mut calls_left = vec![0_usize; self.statuses.len()];
        for call in &calls {
            calls_left[call.artifact] += 1;
        }
        for (index, artifact) in self.plan.artifacts.iter().enumerate() {
            if artifact.is_printed_or_applied() && calls_left[index] == 0 {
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

    /// Returns the apply commands of all final artifacts in order, and prints a note for each
    /// resource that is skipped.
    fn apply_calls(&self) -> Result<Vec<ApplyCall>> {
        let (mut calls, mut notes) = (ApplyCalls::default(), ArtifactMessages::default());
        for index in graph::in_dependency_order(&self.plan.artifacts)? {
            let artifact = &self.plan.artifacts[index];
            if artifact.is_printed_or_applied()
                && let Some(built) = &self.built[index]
                && let Some(Ok(Recipe {
                    apply: Ok(applier), ..
                })) = &self.compiled.artifacts[index].recipe
            {
                let skipped = calls.add(index, applier, &built.outcome.stream);
                notes.add(
                    artifact,
                    skipped.map_err(|error| error.within(&artifact.frame))?,
                );
            }
        }
        self.print(notes);
        Ok(calls.in_order())
    }

    /// Calls the hook programs and extensions for `point`, and stops at the first failure.
    fn call_hooks(&mut self, point: HookPoint) -> Result<()> {
        for listener in 0..self.listeners.count() {
            self.call_listener(listener, point)?;
        }
        Ok(())
    }

    /// Calls every `end` hook, even if the run or an earlier hook has failed.
    fn call_end_hooks(&mut self) {
        for listener in 0..self.listeners.count() {
            if let Err(error) = self.call_listener(listener, HookPoint::End) {
                self.errors.extend(error.into_diagnostics());
            }
        }
    }

    fn call_listener(&mut self, listener: usize, point: HookPoint) -> Result<()> {
        let context = self.context(point);
        self.listeners
            .call(listener, point, &context, self.options, self.sink)
    }

    /// Describes the state of the run for a hook. Secrets are masked in the errors.
    fn context(&self, point: HookPoint) -> Context {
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
