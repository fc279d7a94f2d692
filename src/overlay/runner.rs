//! Applies the steps of a [`Program`] to a stream of resources, one after the other.
//!
//! For each step, the runner resolves `select` and `except` to resources, reports a selector that
//! matches nothing, and applies the step. The stream records every edit, which `--explain` and the
//! later checks read. A `use` step runs its module's steps on only the selected resources, or, with
//! `isolated: true`, on an empty stream.

use std::sync::atomic::Ordering;

use krm_kube::{Catalog, ObjectRole};
use krm_yaml::Node;

use super::computed_step::ComputedStep;
use super::explain::{self, Explain};
use super::program::{CompiledStep, Program, StepAction};
use crate::diagnostic::{Diagnostic, Error, Frame, Result, Severity, Sink};
use crate::functions::{NoMatches, Run, StreamStep, refresh_checksums, typing};
use crate::sources::Environment;
use crate::stream::{
    LocalConfig, RecordedEdit, Resource, ResourceAuthor, ResourceId, StepRecord, Stream, Visible,
    check_identities, secrets,
};

/// The resources after the last step.
pub struct RunResult {
    pub stream: Stream,
    /// The known kinds and their schemas, including the CRDs in the final stream.
    pub catalog: Catalog,
    /// Whether a `slice` step asked for a `kustomization.yaml`. That file is generated later, once
    /// the output files are known.
    pub wants_kustomization: bool,
}

pub fn run(
    program: &Program,
    resources: Vec<Resource>,
    environment: &Environment<'_>,
    explain: Explain,
    sink: &mut Sink,
) -> Result<RunResult> {
    let mut stream = Stream::new(resources);
    let catalog = build_catalog(program, [&stream]);
    // In resources that the config defines, give each substituted parameter the type that its
    // field needs.
    let from_config: Vec<_> = stream
        .ids()
        .filter(|&id| stream[id].author == ResourceAuthor::Config)
        .collect();
    for id in from_config {
        stream.edit(id, |resource| typing::type_parameters(resource, &catalog))?;
    }
    let mut runner = Runner {
        program,
        stream,
        outer_streams: Vec::new(),
        wants_kustomization: false,
        catalog,
        environment: &Environment {
            validation: program.validation,
            ..*environment
        },
        explain,
        is_optional: false,
    };
    runner.run_steps(&program.steps, &Visible::All, sink)?;
    runner.refresh_checksums(sink)?;
    Ok(RunResult {
        stream: runner.stream,
        catalog: runner.catalog,
        wants_kustomization: runner.wants_kustomization,
    })
}

/// Builds the catalog of kinds from the program's CRDs and those in the streams. A CRD in a stream
/// wins over one in the config's `spec.schemas`.
fn build_catalog<'a>(
    program: &'a Program,
    streams: impl IntoIterator<Item = &'a Stream>,
) -> Catalog {
    let in_stream = streams
        .into_iter()
        .flat_map(Stream::resources)
        .filter(|resource| resource.identity().is_crd());
    Catalog::new(
        program
            .crds
            .iter()
            .map(Node::value)
            .chain(in_stream.map(Resource::root)),
        program.validation.kube_version.unwrap_or_default(),
    )
}

/// The resources that an isolated module has `made` and that `stream` lacks. As with the `add`
/// step, an identical resource is not added again, and a different one with the same identity is an
/// error.
fn resources_to_add(made: &Stream, stream: &Stream) -> Result<Vec<ResourceId>> {
    let mut new = Vec::new();
    for id in made.ids() {
        let resource = &made[id];
        let same_identity =
            stream.same_kind_and_name(resource, Some(resource.identity().namespace()));
        if same_identity.is_empty() {
            new.push(id);
        } else if !same_identity
            .iter()
            .any(|&other| stream[other].has_same_content(resource))
        {
            let message = "a different resource of this identity is already there; \
                have the module give it a name or a namespace of its own";
            return Err(resource.error(&[], message));
        }
    }
    // If only pass-through documents such as comments are new, this is a second run over the
    // module's own output. They must not be added again.
    if new
        .iter()
        .all(|&id| made[id].role == ObjectRole::PassThrough)
    {
        new.clear();
    }
    Ok(new)
}

/// The state of a program while it runs.
struct Runner<'a> {
    program: &'a Program,
    stream: Stream,
    wants_kustomization: bool,
    /// The outer streams that are suspended while isolated modules run, outermost first.
    outer_streams: Vec<Stream>,
    /// The known kinds and their schemas. Rebuilt only after a step has touched a CRD.
    catalog: Catalog,
    environment: &'a Environment<'a>,
    explain: Explain,
    /// Whether the running step, or a `use` that it is inside, has `optional: true`.
    is_optional: bool,
}

/// A step that is about to be applied, with the resources that it may see.
#[derive(Clone, Copy)]
struct StepInScope<'a> {
    step: &'a CompiledStep,
    visible: &'a Visible<'a>,
}

impl Runner<'_> {
    /// Runs steps in order. `visible` limits a module's steps to the resources that the module was
    /// given or has added.
    fn run_steps(
        &mut self,
        steps: &[CompiledStep],
        visible: &Visible<'_>,
        sink: &mut Sink,
    ) -> Result<()> {
        let is_module_optional = self.is_optional;
        for step in steps {
            self.environment.interrupt.check()?;
            self.is_optional = is_module_optional || step.is_optional;
            sink.within(&step.frame, |sink| {
                self.run_step(StepInScope { step, visible }, sink)
            })?;
        }
        self.is_optional = is_module_optional;
        Ok(())
    }

    /// The resources that a step's `select` and `except` choose.
    fn selected(&self, StepInScope { step, visible }: StepInScope<'_>) -> Result<Vec<ResourceId>> {
        let local_config = match &step.action {
            StepAction::Apply(action) if !action.takes_resources() => return Ok(Vec::new()),
            StepAction::UseIsolated(_) => return Ok(Vec::new()),
            StepAction::Use(_) => LocalConfig::Include,
            _ => step
                .sample()
                .map_or(LocalConfig::Skip, StreamStep::local_config),
        };
        step.selection.resolve(&self.stream, visible, local_config)
    }

    fn run_step(&mut self, current: StepInScope<'_>, sink: &mut Sink) -> Result<()> {
        let StepInScope { step, visible } = current;
        let mut selected = self.selected(current)?;
        if selected.is_empty() && step.selection.select().is_some() {
            self.report_no_match(current, sink)?;
            if !step.sample().is_some_and(StreamStep::runs_without_matches) {
                return Ok(());
            }
        }
        // A misspelt `except` on a step that drops resources would silently lose one.
        if !selected.is_empty()
            && !self.is_optional
            && step.drops_resources()
            && let Some(message) = step
                .selection
                .unmatched_except_message(&self.stream, visible)
        {
            return Err(Error::new(format!(
                "{message}; the step would drop what it was meant to spare, so correct it, \
                or set `optional: true` if that resource may be absent"
            )));
        }
        match &step.action {
            StepAction::Apply(action) => {
                self.record(current, action.as_ref(), &selected, sink, |stream, run| {
                    action.apply(stream, &selected, run)
                })
            }
            StepAction::Computed(computed) => {
                self.apply_computed(current, computed, &selected, sink)
            }
            StepAction::Use(uses) => {
                selected.sort_unstable();
                for steps in uses {
                    let visible = Visible::Module {
                        given: &selected,
                        first_added: self.stream.next_id(),
                    };
                    self.run_steps(steps, &visible, sink)?;
                }
                Ok(())
            }
            StepAction::UseIsolated(uses) => uses
                .iter()
                .try_for_each(|steps| self.run_isolated(steps, sink)),
        }
    }

    /// Updates the hashes that `checksum` steps wrote, as later steps may have changed the content
    /// that they cover.
    fn refresh_checksums(&mut self, sink: &mut Sink) -> Result<()> {
        let frame = Frame {
            name: "checksum".to_owned(),
            position: None,
        };
        self.stream.begin_step(StepRecord {
            frame: frame.clone(),
            configs: Vec::new(),
            follows_references: false,
        });
        sink.within(&frame, |sink| {
            refresh_checksums(&mut self.stream, &self.catalog)?;
            if self.explain == Explain::On {
                sink.report_all(explain::notes_on_step(&self.stream, &[], &self.catalog));
            }
            Ok(())
        })?;
        self.stream.end_step();
        Ok(())
    }

    /// Runs the steps on an empty stream, and then adds what they have made.
    fn run_isolated(&mut self, steps: &[CompiledStep], sink: &mut Sink) -> Result<()> {
        self.outer_streams.push(std::mem::take(&mut self.stream));
        let outcome = self.run_steps(steps, &Visible::All, sink);
        let made = std::mem::replace(
            &mut self.stream,
            self.outer_streams.pop().unwrap_or_default(),
        );
        outcome?;
        let new = resources_to_add(&made, &self.stream)?;
        self.stream.absorb(made, &new);
        Ok(())
    }

    /// Splits the runner into the stream, and everything else that a step needs.
    fn stream_and_run<'s>(
        &'s mut self,
        current: StepInScope<'s>,
        sink: &'s mut Sink,
    ) -> (&'s mut Stream, Run<'s>) {
        let run = Run {
            sink,
            catalog: &self.catalog,
            environment: self.environment,
            visible: current.visible,
            selection: &current.step.selection,
            is_optional: self.is_optional,
            no_matches: None,
        };
        (&mut self.stream, run)
    }

    /// Reports that a step's `select` matches nothing, with the resources that nearly match.
    fn report_no_match(&mut self, current: StepInScope<'_>, sink: &mut Sink) -> Result<()> {
        let StepInScope { step, visible } = current;
        let severity = step
            .sample()
            .map_or(Severity::Error, StreamStep::no_match_severity);
        let (stream, mut run) = self.stream_and_run(current, sink);
        let near_misses = || {
            let ids = visible.ids(stream);
            if ids
                .iter()
                .any(|&id| step.selection.is_excepted(&stream[id]))
            {
                return "`except` leaves out all that it would match".to_owned();
            }
            step.selection
                .near_misses(ids.into_iter().map(|id| &stream[id]))
        };
        run.no_match(severity, |hint| {
            let message = format!("{} matches nothing", step.selection.describe());
            Diagnostic::warning(hint.add_to(message, "; ", near_misses))
        })
    }

    fn apply_computed(
        &mut self,
        current: StepInScope<'_>,
        computed: &ComputedStep,
        selected: &[ResourceId],
        sink: &mut Sink,
    ) -> Result<()> {
        let (stream, mut run) = self.stream_and_run(current, sink);
        let parts = computed.parts(stream, selected, &mut run)?;
        let Some(first) = parts.first() else {
            return Ok(());
        };
        let action = computed.build(first, stream, &run)?;
        let ids = if parts.len() == 1 {
            &first.ids
        } else {
            selected
        };
        let mut no_matches = NoMatches::default();
        self.record(current, action.as_ref(), ids, sink, |stream, run| {
            if action.follows_references() {
                computed.apply_together(&parts, stream, run)
            } else {
                computed.apply(&parts, stream, &mut no_matches, run)
            }
        })?;
        let (_, mut run) = self.stream_and_run(current, sink);
        let mut reports = no_matches.in_all_parts().into_iter();
        reports.try_for_each(|report| run.report_or_fail(report))
    }

    /// Calls `apply`, and records its edits under the step's name.
    fn record(
        &mut self,
        current: StepInScope<'_>,
        action: &dyn StreamStep,
        selected: &[ResourceId],
        sink: &mut Sink,
        apply: impl FnOnce(&mut Stream, &mut Run<'_>) -> Result<()>,
    ) -> Result<()> {
        let step = current.step;
        self.wants_kustomization |= action.wants_kustomization();
        let mut configs = action.files();
        configs.push(step.config.clone());
        self.stream.begin_step(StepRecord {
            frame: step.frame.clone(),
            configs,
            follows_references: action.follows_references(),
        });
        let (stream, mut run) = self.stream_and_run(current, sink);
        let outcome = apply(stream, &mut run);
        let stream = &mut self.stream;

        // Tell the sink which values to mask before any error is returned: even a step that failed
        // may have put new values into a Secret.
        secrets::note_edits(stream, sink);
        outcome?;
        if self.explain == Explain::On || self.program.tracks_changes {
            let notes = explain::notes_on_step(stream, selected, &self.catalog);
            if !notes.is_empty() || action.wants_kustomization() {
                step.has_changed_something.store(true, Ordering::Relaxed);
            }
            if self.explain == Explain::On {
                sink.report_all(notes);
            }
        }
        check_identities(stream)?;
        let is_crd = |edit: &RecordedEdit| stream[edit.resource].identity().is_crd();
        if stream.edits_of_step().iter().any(is_crd) {
            self.catalog = build_catalog(self.program, self.outer_streams.iter().chain([&*stream]));
        }
        stream.end_step();
        Ok(())
    }
}
