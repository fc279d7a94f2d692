//! Running a program's steps on a stream.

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

/// Whether each change gets a note.
#[derive(Clone, Copy, PartialEq)]
pub enum Explain {
    On,
    Off,
}

/// The resources after the last step.
pub struct RunResult {
    pub stream: Stream,
    /// With the CRDs that the stream has now.
    pub catalog: Catalog,
    /// Whether a `slice` step asked for a `kustomization.yaml`. It is made when the files are known.
    pub wants_kustomization: bool,
}

impl Compiled {
    /// Runs the overlay on resources that are at hand, with no output to replace.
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
    pub fn run(
        &self,
        resources: Vec<Resource>,
        environment: &Environment<'_>,
        explain: Explain,
        sink: &mut Sink,
    ) -> Result<RunResult> {
        let mut stream = Stream::new(resources);
        let catalog = catalog(self, [&stream]);
        let written: Vec<_> = stream
            .ids()
            .filter(|&id| stream[id].author == ResourceAuthor::Config)
            .collect();
        for id in written {
            stream.edit(id, |resource| typing::type_parameters(resource, &catalog))?;
        }
        let mut runner = Runner {
            program: self,
            stream,
            set_aside: Vec::new(),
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

    /// Fails if the steps have written something that would not work in a cluster.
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
            last.message = std::mem::take(&mut last.message).words(
            " (to write the result anyway, pass --validate=false or set `spec.validate: false`)",
        );
        }
        Error::if_any(errors)
    }
}

/// A CRD in the stream wins over one in the config's `schemas`.
fn catalog<'a>(program: &'a Program, streams: impl IntoIterator<Item = &'a Stream>) -> Catalog {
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

/// As with `add`, what is there already with the same values is not added again.
fn not_yet_there(made: &Stream, stream: &Stream) -> Result<Vec<ResourceId>> {
    let mut new = Vec::new();
    for id in made.ids() {
        let resource = &made[id];
        let rivals = stream.same_kind_and_name(resource, Some(resource.identity().namespace()));
        if rivals.is_empty() {
            new.push(id);
        } else if !rivals
            .iter()
            .any(|&rival| stream[rival].has_same_content(resource))
        {
            let message = "a different resource of this identity is already there; \
                have the module give it a name or a namespace of its own";
            return Err(resource.error(&[], message));
        }
    }
    // Comments come with their resources, and not again on a second run.
    if new
        .iter()
        .all(|&id| made[id].role == ObjectRole::PassThrough)
    {
        new.clear();
    }
    Ok(new)
}

struct Runner<'a> {
    program: &'a Program,
    stream: Stream,
    wants_kustomization: bool,
    /// The streams around the isolated modules that are running, outermost first.
    set_aside: Vec<Stream>,
    /// It is built again only after a step has touched a CRD.
    catalog: Catalog,
    environment: &'a Environment<'a>,
    explain: Explain,
}

impl Runner<'_> {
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
        if !selected.is_empty()
            && !step.is_optional
            && step.drops_resources()
            && let Some(message) = step.selection.unmatched_exception(&self.stream, visible)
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
                        first_own: self.stream.next_id(),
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

    /// A checksum must cover the content as the last step leaves it.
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
        self.set_aside.push(std::mem::take(&mut self.stream));
        let outcome = self.run_steps(steps, &Visible::All, sink);
        let made = std::mem::replace(&mut self.stream, self.set_aside.pop().unwrap_or_default());
        outcome?;
        let new = not_yet_there(&made, &self.stream)?;
        self.stream.absorb(made, &new);
        Ok(())
    }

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
        let near = || {
            let ids = visible.ids(&self.stream);
            step.selection
                .near_misses(ids.into_iter().map(|id| &self.stream[id]))
        };
        run.no_match(severity, |hint| {
            let message = format!("{} matches nothing", step.selection.describe());
            Diagnostic::warning(hint.add_to(message, "; ", near))
        })
    }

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

        // Even a step that failed may have put new values into a Secret.
        secrets::note_edits(stream, sink);
        outcome?;
        if self.explain == Explain::On {
            sink.report_all(explain::notes_on_step(stream, selected, &self.catalog));
        }
        check_identities(stream)?;
        let is_crd = |edit: &RecordedEdit| stream[edit.resource].identity().is_crd();
        if stream.edits_of_step().iter().any(is_crd) {
            self.catalog = catalog(self.program, self.set_aside.iter().chain([&*stream]));
        }
        stream.end_step();
        Ok(())
    }
}
