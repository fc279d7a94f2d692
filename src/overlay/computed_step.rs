//! A step whose config has values that are computed for each resource, as in
//! `labels: {set: {app: "${{ object.metadata.name }}"}}`.
//!
//! No step needs code for this. The values are computed for every resource or place first, from the
//! resources as they were before the step. Those with equal values form one [`StepPart`]. For each
//! part the step is built from its finished config, and applied to that part's resources.
//!
//! When the config is compiled, the step is also built once from placeholders. That *sample* shows
//! mistakes in the rest of the config before any step runs, and finds the places to compute for.

use indexmap::IndexMap;
use krm_yaml::parallel::Workers;
use krm_yaml::{Node, Path, Position, Value};

use crate::config::{ComputedField, ComputedForm, Numbers, Params, Substituted};
use crate::diagnostic::{Diagnostic, Error, ErrorKind, Message, Result};
use crate::fetch::Fetcher;
use crate::functions::{
    Build, BuiltPart, ComputedKey, NoMatches, PLACEHOLDER, Place, Run, StepType, StreamStep,
};
use crate::sources::{ExecPermission, Setup, SourceType};
use crate::stream::{ComputedValues, ResourceId, Stream};

pub struct ComputedStep {
    step_type: StepType,
    body: Substituted,
    /// The step as built from placeholders. `None` if it does not take them, as for an image's
    /// digest. Its config is then checked when it runs.
    pub sample: Option<Box<dyn StreamStep>>,
    // What `Build` holds, kept to build the step again.
    folder: String,
    params: Params,
    exec: ExecPermission,
    fetcher: Fetcher,
    numbers: Numbers,
    sources: Vec<SourceType>,
}

/// Resources for which the step's config is the same.
pub struct StepPart {
    /// In stream order.
    pub ids: Vec<ResourceId>,
    /// Under `at`, the path of the place. The part then has just one resource.
    place: Path,
    values: ComputedValues,
}

impl ComputedStep {
    /// `body` is the value of the step's key, with paths that start there.
    pub fn new(step_type: StepType, mut body: Substituted, build: &Build<'_>) -> Result<Self> {
        let mut placeholders = Vec::new();
        let mut unchecked = Vec::new();
        for (index, field) in body.computed.iter_mut().enumerate() {
            let key = match &field.path[..] {
                [] => ComputedKey::Refused("compute its values one by one"),
                path => (step_type.computed_key)(path, body.node.value()),
            };
            let mut placeholder = Node::string(format!("{PLACEHOLDER}-{index}"));
            match key {
                ComputedKey::Refused(advice) => return Err(refusal(field, advice)),
                ComputedKey::Data { example, refuse } => {
                    placeholder = example.unwrap_or(placeholder);
                    field.refuse = Some(refuse);
                }
                _ if field.form == ComputedForm::Key => {}
                ComputedKey::Required => field.is_required = true,
                ComputedKey::Unchecked => unchecked.push(field.path.clone()),
                ComputedKey::Anything => {}
                ComputedKey::Like(example) => placeholder = example,
                ComputedKey::InCode { example, escape } => {
                    placeholder = Node::string(example);
                    field.escape = Some(escape);
                }
            }
            placeholders.push(Some(placeholder.in_place_of(field.original.value())));
        }
        let sample = match (step_type.build)(body.filled(&placeholders)?.value(), build) {
            Ok(sample) => Some(sample),
            Err(error) if is_about_any(&error, &unchecked, body.node.value()) => None,
            Err(error) => return Err(error),
        };
        Ok(Self {
            step_type,
            body,
            sample,
            folder: build.setup.folder.to_owned(),
            params: build.setup.params.clone(),
            exec: build.setup.exec,
            fetcher: build.setup.fetcher.clone(),
            numbers: build.setup.numbers,
            sources: build.sources.to_vec(),
        })
    }

    /// Computes the values for each selected resource or place, and groups those that are equal.
    pub fn parts(
        &self,
        stream: &Stream,
        selected: &[ResourceId],
        run: &mut Run<'_>,
    ) -> Result<Vec<StepPart>> {
        let mut places = match &self.sample {
            Some(sample) => sample.places(stream, selected, run)?,
            None => Place::whole_resources(selected),
        };
        if !self.only_checks() {
            // Deleting a container must not shift the paths of those that are still to come.
            for of_resource in places.chunk_by_mut(|left, right| left.id == right.id) {
                of_resource.reverse();
            }
        }
        let computed = Workers::for_resources(places.len()).map(&places, |place| {
            ComputedValues::new(&self.body.computed, &stream[place.id], &place.path)
        });
        let mut groups: IndexMap<_, Vec<_>> = IndexMap::with_capacity(places.len());
        for (Place { id, path }, values) in places.into_iter().zip(computed) {
            let values = values?;
            if !self.lacks_own_key(&values) {
                let owner = (!path.is_empty()).then_some(id);
                groups.entry((values, path, owner)).or_default().push(id);
            }
        }
        let parts = groups.into_iter();
        Ok(parts
            .map(|((values, place, _), ids)| StepPart { ids, place, values })
            .collect())
    }

    /// Whether an optional has left out a key of the step itself, such as the `value` of `set`. The
    /// step then passes over that resource. A check does not: its `message` just has a default.
    fn lacks_own_key(&self, values: &ComputedValues) -> bool {
        let mut fields = self.body.computed.iter().zip(&values.values);
        !self.only_checks() && fields.any(|(field, value)| field.path.len() == 1 && value.is_none())
    }

    fn only_checks(&self) -> bool {
        self.sample.as_ref().is_some_and(|step| step.only_checks())
    }

    /// Builds the step with the values of one part.
    pub fn build(
        &self,
        part: &StepPart,
        stream: &Stream,
        run: &Run<'_>,
    ) -> Result<Box<dyn StreamStep>> {
        part.values.hide_secrets(run.sink);
        let build = Build {
            setup: Setup {
                sandbox: run.environment.sandbox,
                folder: &self.folder,
                params: &self.params,
                exec: self.exec,
                fetcher: &self.fetcher,
                is_for_bundle: false,
                numbers: self.numbers,
            },
            select: run.selection.select(),
            sources: &self.sources,
            computed_for: Some(&part.place),
        };
        let body = self.body.filled(&part.values.values);
        body.and_then(|body| (self.step_type.build)(body.value(), &build))
            .map_err(|error| part.locate(error, stream))
    }

    /// Applies the step to each of `parts`. A path or pattern may match nothing in some of them, so
    /// such reports are left in `no_matches`.
    pub fn apply(
        &self,
        parts: &[StepPart],
        stream: &mut Stream,
        no_matches: &mut NoMatches,
        run: &mut Run<'_>,
    ) -> Result<()> {
        let mut findings = Vec::new();
        let mut last = None;
        for part in parts {
            run.environment.interrupt.check()?;
            let step = self.build(part, stream, run)?;
            match part.apply(step.as_ref(), stream, no_matches, run) {
                // A check reports every offender, not just the first.
                Err(error) if step.only_checks() => findings.extend(error.into_diagnostics()),
                outcome => outcome?,
            }
            last = Some(step);
        }
        Error::if_any(findings)?;
        last.map_or(Ok(()), |step| step.after_last_part(stream, run))
    }

    /// Like [`Self::apply`], for a step that follows references.
    pub fn apply_together(
        &self,
        parts: &[StepPart],
        stream: &mut Stream,
        run: &mut Run<'_>,
    ) -> Result<()> {
        let steps = parts.iter().map(|part| self.build(part, stream, run));
        let steps: Vec<_> = steps.collect::<Result<_>>()?;
        let mut built = Vec::new();
        for (step, part) in steps.iter().zip(parts) {
            built.push(BuiltPart {
                step: step.as_ref(),
                selected: &part.ids,
            });
        }
        match built.first() {
            Some(first) => first.step.apply_together(&built, stream, run),
            None => Ok(()),
        }
    }
}

impl StepPart {
    fn apply(
        &self,
        step: &dyn StreamStep,
        stream: &mut Stream,
        no_matches: &mut NoMatches,
        run: &mut Run<'_>,
    ) -> Result<()> {
        let size = self.values.size();
        for &id in &self.ids {
            stream.count_growth(id, &self.place, size)?;
        }
        let first_added = stream.next_id();
        let outcome = run.collecting(no_matches, |run| step.apply(stream, &self.ids, run));
        if self.values.has_secrets() {
            for id in self
                .ids
                .iter()
                .copied()
                .chain(stream.ids_since(first_added))
            {
                let before = (id < first_added).then(|| stream.root_before_step(id).to_node());
                let before = before.as_ref().map_or(Value::MISSING, Node::value);
                stream.edit(id, |resource| {
                    self.values.mark_secret_copies(resource, before);
                });
            }
        }
        outcome
    }

    /// Adds the resource to an error in the config that was computed for it.
    fn locate(&self, error: Error, stream: &Stream) -> Error {
        let resource = &stream[self.ids[0]];
        let locate = |error: Diagnostic| {
            // Such a message may quote the value, which is masked only if it is known as one.
            let message = if self.values.has_secrets() {
                Message::default().foreign(error.message.unmasked())
            } else {
                error.message
            };
            let about_resource = resource.diagnostic(error.severity, &self.place, message);
            about_resource.at(error.position)
        };
        Error::from_diagnostics(error.into_diagnostics().into_iter().map(locate).collect())
    }
}

/// The error for an expression in a place where no resource is known, or none may decide.
pub fn refusal(field: &ComputedField, advice: &str) -> Error {
    Error::new(format!(
        "this cannot depend on `object` or `resource`; {advice}"
    ))
    .or_at(field.position())
}

/// Whether an error may be the fault of a placeholder: it points at one of `paths` in `body`, or at
/// a map or list inside `body` that holds one.
fn is_about_any(error: &Error, paths: &[Path], body: Value<'_>) -> bool {
    let offset = |position: Option<Position>| position.map(|position| position.offset);
    let is_at = |wanted: usize| {
        paths.iter().any(|path| {
            (1..=path.len())
                .any(|length| offset(body.at(&path[..length]).position()) == Some(wanted))
        })
    };
    !error.has_kind(ErrorKind::UnknownKey)
        && error
            .diagnostics()
            .iter()
            .any(|error| offset(error.position.clone()).is_some_and(is_at))
}
