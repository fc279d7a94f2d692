//! Runs the steps of a compiled [`Program`] on a stream of resources, and checks the result.
//!
//! For each step, the runner resolves `select` and `except` to resources, reports a selector that
//! matches nothing, and applies the step. The stream records every edit, which `--explain` and the
//! later checks read. A `use` step runs its module's steps on only the selected resources, or, with
//! `isolated: true`, on an empty stream.

use krm_kube::{Catalog, ObjectRole};
use krm_yaml::Node;

use super::compile_overlay::Compiled;
use super::program::{CompiledStep, Program, StepAction};
use super::{explain, new_errors, old_names};
use crate::diagnostic::{Diagnostic, Error, Frame, Result, Severity, Sink};
use crate::functions::{Run, StreamStep, refresh_checksums, typing};
use crate::process::Interrupt;
use crate::sources::Environment;
use crate::stream::{
    LocalConfig, RecordedEdit, Resource, ResourceAuthor, ResourceId, StepRecord, Stream, Visible,
    check_identities, secrets,
};

const VALIDATION_HINT: &str =
    " (to write the result anyway, pass --validate=false or set `spec.validate: false`)";

/// Whether to report each change as a note, for `--explain`.
#[derive(Clone, Copy, PartialEq)]
pub enum Explain {
    On,
    Off,
}

/// The resources after the last step.
pub struct RunResult {
    pub stream: Stream,
    /// The known kinds and their schemas, including the CRDs in the final stream.
    pub catalog: Catalog,
    /// Whether a `slice` step asked for a `kustomization.yaml`. That file is generated later, once
    /// the output files are known.
    pub wants_kustomization: bool,
}

impl Compiled {
    /// Runs the overlay in its default environment, without `--explain` or a previous output.
    pub fn run(
        &self,
        resources: Vec<Resource>,
        interrupt: Interrupt,
        sink: &mut Sink,
    ) -> Result<RunResult> {
        self.program
            .run(resources, &self.environment(interrupt), Explain::Off, sink)
    }
}

impl Program {
    /// Runs all the steps. The result is not validated until `check_result` is called.
    pub fn run(
        &self,
        resources: Vec<Resource>,
        environment: &Environment<'_>,
        explain: Explain,
        sink: &mut Sink,
    ) -> Result<RunResult> {
        let mut stream = Stream::new(resources);
        let catalog = build_catalog(self, [&stream]);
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
            program: self,
            stream,
            outer_streams: Vec::new(),
            wants_kustomization: false,
            catalog,
            environment: &Environment {
                validation: self.validation,
                ..*environment
            },
            explain,
        };
        runner.run_steps(&self.steps, &Visible::All, sink)?;
        runner.refresh_checksums(sink)?;
        Ok(RunResult {
            stream: runner.stream,
            catalog: runner.catalog,
            wants_kustomization: runner.wants_kustomization,
        })
    }

    /// Fails if the steps have written something that would not work in a cluster. With validation
    /// turned off, only stale references and broken SealedSecrets are reported, as warnings.
    pub fn check_result(&self, result: &RunResult, sink: &mut Sink) -> Result<()> {
        let RunResult {
            stream, catalog, ..
        } = result;
        let (mut reports, severity) = if self.validation.checks_what_steps_wrote() {
            (
                new_errors::introduced_errors(stream, catalog),
                Severity::Error,
            )
        } else {
            (Vec::new(), Severity::Warning)
        };
        reports.extend(old_names::references_left_behind(stream, catalog, severity));
        reports.extend(old_names::broken_seals(stream, severity));
        let (mut errors, warnings): (Vec<_>, Vec<_>) = reports
            .into_iter()
            .partition(|report| report.severity == Severity::Error);
        sink.report_all(warnings);
        if let Some(last) = errors.last_mut() {
            last.message = std::mem::take(&mut last.message).words(VALIDATION_HINT);
        }
        Error::if_any(errors)
    }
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
        for step in steps {
            self.environment.interrupt.check()?;
            sink.within(&step.frame, |sink| self.run_step(step, visible, sink))?;
        }
        Ok(())
    }

    fn run_step(
        &mut self,
        step: &CompiledStep,
        visible: &Visible<'_>,
        sink: &mut Sink,
    ) -> Result<()> {
        let mut selected = match &step.action {
            StepAction::Apply(action) if !action.takes_resources() => Vec::new(),
            StepAction::UseIsolated(_) => Vec::new(),
            StepAction::Apply(action) => {
                step.selection
                    .resolve(&self.stream, visible, action.local_config())
            }
            StepAction::Use(_) => {
                step.selection
                    .resolve(&self.stream, visible, LocalConfig::Include)
            }
        };
        if selected.is_empty() && step.selection.select.is_some() {
            self.report_no_match(step, visible, sink)?;
            if !matches!(&step.action, StepAction::Apply(action) if action.runs_without_matches()) {
                return Ok(());
            }
        }
        // A misspelt `except` on a step that drops resources would silently lose one.
        if !selected.is_empty()
            && !step.is_optional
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
                self.apply(step, action.as_ref(), visible, &selected, sink)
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

    /// Reports that a step's `select` matches nothing, with the resources that nearly match.
    fn report_no_match(
        &self,
        step: &CompiledStep,
        visible: &Visible<'_>,
        sink: &mut Sink,
    ) -> Result<()> {
        let severity = match &step.action {
            StepAction::Apply(action) => action.no_match_severity(),
            StepAction::Use(_) | StepAction::UseIsolated(_) => Severity::Error,
        };
        let mut run = Run {
            sink,
            catalog: &self.catalog,
            environment: self.environment,
            visible,
            selection: &step.selection,
            is_optional: step.is_optional,
        };
        let near_misses = || {
            let ids = visible.ids(&self.stream);
            step.selection
                .near_misses(ids.into_iter().map(|id| &self.stream[id]))
        };
        run.no_match(severity, |hint| {
            let message = format!("{} matches nothing", step.selection.describe());
            Diagnostic::warning(hint.add_to(message, "; ", near_misses))
        })
    }

    /// Applies one step to the selected resources, and records its edits under the step's name.
    fn apply(
        &mut self,
        step: &CompiledStep,
        action: &dyn StreamStep,
        visible: &Visible<'_>,
        selected: &[ResourceId],
        sink: &mut Sink,
    ) -> Result<()> {
        self.wants_kustomization |= action.wants_kustomization();
        let stream = &mut self.stream;
        let mut configs = action.files();
        configs.push(step.config.clone());
        stream.begin_step(StepRecord {
            frame: step.frame.clone(),
            configs,
            follows_references: action.follows_references(),
        });
        let mut run = Run {
            sink,
            catalog: &self.catalog,
            environment: self.environment,
            visible,
            selection: &step.selection,
            is_optional: step.is_optional,
        };
        let outcome = action.apply(stream, selected, &mut run);

        // Tell the sink which values to mask before any error is returned: even a step that failed
        // may have put new values into a Secret.
        secrets::note_edits(stream, sink);
        outcome?;
        if self.explain == Explain::On {
            sink.report_all(explain::notes_on_step(stream, selected, &self.catalog));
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
