//! The traits that every step implements, and the context that a step is given.
//!
//! When an overlay is compiled, a key such as `set:` is looked up as a [`StepType`]. Its body is
//! deserialised into a [`StepConfig`], which builds a [`StreamStep`]. When the overlay runs, each
//! `StreamStep` in turn edits the [`Stream`], which holds all the resources of the run.

use std::any::Any;

use krm_kube::Catalog;
use krm_yaml::{Node, Path, Segment, Value};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;

use super::computed_key::ComputedKey;
use super::no_matches::NoMatches;
use crate::diagnostic::{Diagnostic, Hint, Result, Severity, Sink};
use crate::sources::{Declarer, Environment, Setup, SourceType};
use crate::stream::{EditJob, LocalConfig, ResourceId, Selection, Selector, Stream, Visible};

/// A step that is ready to run. Only `apply` is required; the other methods tell the runner how to
/// treat the step.
pub trait StreamStep: Any + Send + Sync {
    /// Runs the step. `selected` holds the resources that its `select` and `except` matched, in
    /// stream order. A step may also edit other resources, for example to update references.
    fn apply(&self, stream: &mut Stream, selected: &[ResourceId], run: &mut Run<'_>) -> Result<()>;

    /// The severity to report when `select` matches nothing. Steps that remove things lower it to a
    /// warning, so that they can run again on their own output.
    fn no_match_severity(&self) -> Severity {
        Severity::Error
    }

    /// Whether the step can select local config, that is, resources that configure tools and are
    /// not meant for the cluster. A step that names the kinds of its targets itself may allow this.
    fn local_config(&self) -> LocalConfig {
        LocalConfig::Skip
    }

    /// The documents, such as patch files, that the step copies values from. They are searched to
    /// find the source line of a validation error.
    fn files(&self) -> Vec<Node> {
        Vec::new()
    }

    /// Whether the step removes whole resources, so that a misspelt `except` would lose one.
    fn drops_resources(&self) -> bool {
        false
    }

    /// Whether the step itself updates references to the resources that it renames or moves.
    fn follows_references(&self) -> bool {
        false
    }

    /// Whether the step asks for a `kustomization.yaml` that lists the output files.
    fn wants_kustomization(&self) -> bool {
        false
    }

    /// Whether the step must run even if it is optional and its `select` matches nothing.
    fn runs_without_matches(&self) -> bool {
        false
    }

    /// Whether the step uses `selected`. If not, the runner skips working out the selection.
    fn takes_resources(&self) -> bool {
        true
    }

    /// Whether the step reports problems and never edits.
    fn only_checks(&self) -> bool {
        false
    }

    /// The resources, or places in them, for which the step's computed values are needed.
    fn places(
        &self,
        _stream: &Stream,
        selected: &[ResourceId],
        _run: &mut Run<'_>,
    ) -> Result<Vec<Place>> {
        Ok(Place::whole_resources(selected))
    }

    /// Runs all the parts of a step that has computed values and follows references. They must be
    /// worked out together, or a reference that one part has updated would be taken for an old one by
    /// the next.
    fn apply_together(
        &self,
        parts: &[BuiltPart<'_>],
        stream: &mut Stream,
        run: &mut Run<'_>,
    ) -> Result<()> {
        parts
            .iter()
            .try_for_each(|part| part.step.apply(stream, part.selected, run))
    }

    /// A step with computed values is applied to a few resources at a time. This runs once after
    /// the last of them, for work that must see all the edits.
    fn after_last_part(&self, _stream: &mut Stream, _run: &mut Run<'_>) -> Result<()> {
        Ok(())
    }
}

/// A step as it was built with the computed values of some resources.
#[derive(Clone, Copy)]
pub struct BuiltPart<'a> {
    pub step: &'a dyn StreamStep,
    pub selected: &'a [ResourceId],
}

impl<'a> BuiltPart<'a> {
    /// The steps of `parts` as their own type, which they all share, each with its resources.
    pub fn as_type<Step: Any>(parts: &[Self]) -> Vec<(&'a Step, &'a [ResourceId])> {
        let typed = |part: &Self| Some(((part.step as &dyn Any).downcast_ref()?, part.selected));
        parts.iter().filter_map(typed).collect()
    }
}

/// A resource, or a part of one that `at` names, such as a container.
pub struct Place {
    pub id: ResourceId,
    /// Empty for the whole resource.
    pub path: Path,
}

impl EditJob for Place {
    fn resource(&self) -> ResourceId {
        self.id
    }
}

impl Place {
    /// Puts each resource's places last first, so that removing a container or a list item does not
    /// shift the paths that are still to come. The resources keep their order.
    pub fn reverse_within_resources(places: &mut [Self]) {
        for of_resource in places.chunk_by_mut(|left, right| left.id == right.id) {
            of_resource.reverse();
        }
    }

    pub fn whole_resource(id: ResourceId) -> Self {
        Self {
            id,
            path: Path::default(),
        }
    }

    pub fn whole_resources(ids: &[ResourceId]) -> Vec<Self> {
        ids.iter().copied().map(Self::whole_resource).collect()
    }

    pub fn value<'a>(&self, stream: &'a Stream) -> Value<'a> {
        stream[self.id].root().at(&self.path)
    }
}

/// What a running step can use, besides the stream.
pub struct Run<'a> {
    /// Where warnings and notes are reported.
    pub sink: &'a mut Sink,
    /// The scope and schema of each kind.
    pub catalog: &'a Catalog,
    pub environment: &'a Environment<'a>,
    /// The resources that the step is allowed to select from.
    pub visible: &'a Visible<'a>,
    /// The step's `select` and `except`.
    pub selection: &'a Selection,
    /// Whether the step has `optional: true`, which allows it to match nothing.
    pub is_optional: bool,
    /// Set while the step is applied to just a part of its resources.
    pub no_matches: Option<&'a mut NoMatches>,
}

impl Run<'_> {
    /// Reports that a selector, path or pattern matched nothing, unless the step is optional.
    /// Returns `Err` if `severity` is an error.
    ///
    /// `describe` builds the message, and its [`Hint`] says whether to suggest near misses. It is a
    /// closure because searching for those is costly.
    pub fn no_match(
        &mut self,
        severity: Severity,
        describe: impl FnOnce(Hint) -> Diagnostic,
    ) -> Result<()> {
        if self.no_matches.is_none() {
            return self.not_found(severity, describe);
        }
        if let Some(no_matches) = self.no_matches.as_mut().filter(|_| !self.is_optional) {
            let hint = if no_matches.is_first_part() {
                Hint::Give
            } else {
                Hint::Skip
            };
            no_matches.push(no_match_report(severity, describe(hint)));
        }
        Ok(())
    }

    /// Like [`Self::no_match`], for something that the step looks up outside the selected
    /// resources. With computed values, it must be found for each of them, not just for one.
    pub fn not_found(
        &mut self,
        severity: Severity,
        describe: impl FnOnce(Hint) -> Diagnostic,
    ) -> Result<()> {
        if self.is_optional {
            return Ok(());
        }
        let hint = match severity {
            Severity::Error => Hint::Give,
            _ => self.sink.hints.take(),
        };
        self.report_or_fail(no_match_report(severity, describe(hint)))
    }

    /// Returns an error as `Err`, and passes any other message to the sink.
    pub fn report_or_fail(&mut self, diagnostic: Diagnostic) -> Result<()> {
        if diagnostic.severity == Severity::Error {
            return Err(diagnostic.into());
        }
        self.sink.report(diagnostic);
        Ok(())
    }

    /// Runs one part of a step, and puts its reports of [`Self::no_match`] into `no_matches`.
    pub fn collecting<T>(
        &mut self,
        no_matches: &mut NoMatches,
        apply: impl FnOnce(&mut Run<'_>) -> T,
    ) -> T {
        let outcome = apply(&mut Run {
            sink: self.sink,
            no_matches: Some(no_matches),
            ..*self
        });
        no_matches.end_part();
        outcome
    }
}

fn no_match_report(severity: Severity, diagnostic: Diagnostic) -> Diagnostic {
    Diagnostic {
        severity,
        message: diagnostic.message.words(" (`optional: true` allows this)"),
        ..diagnostic
    }
}

/// What a step can use while it is built from its config.
pub struct Build<'a> {
    pub setup: Setup<'a>,
    /// The step's `select`, if it has one.
    pub select: Option<&'a [Selector]>,
    /// The known types of source, for steps such as `add` that load resources.
    pub sources: &'a [SourceType],
    /// If the config's values were computed for some resources, the path of the place in them.
    pub computed_for: Option<&'a Path>,
}

/// The body of a step, as the user writes it. Doc comments on an implementing type and its fields
/// become the descriptions in the config's JSON Schema.
pub trait StepConfig: DeserializeOwned + JsonSchema {
    /// Builds the runnable step, and checks everything that can be checked without the resources.
    fn build(self, build: &Build<'_>) -> Result<Box<dyn StreamStep>>;

    /// Declares the files that the step's body names, so that they count as inputs of the overlay.
    /// It takes the raw body because it is also called for steps that are skipped.
    fn declare(_body: Value<'_>, _sources: &[SourceType], _declarer: &mut Declarer<'_>) {}

    /// Whether and how the value at `path` in the step's `body` may be computed for each resource.
    fn computed_key(_path: &[Segment], _body: Value<'_>) -> ComputedKey {
        ComputedKey::Unchecked
    }
}

/// A registry entry: the config key of a step, and the functions of its [`StepConfig`] type.
#[derive(Clone, Copy)]
pub struct StepType {
    pub key: &'static str,
    pub declare: fn(Value<'_>, &[SourceType], &mut Declarer<'_>),
    pub build: fn(Value<'_>, &Build<'_>) -> Result<Box<dyn StreamStep>>,
    pub computed_key: fn(&[Segment], Value<'_>) -> ComputedKey,
    pub schema: fn(&mut SchemaGenerator) -> Schema,
}

impl StepType {
    pub const fn new<C: StepConfig>(key: &'static str) -> Self {
        Self {
            key,
            declare: C::declare,
            build: |body, build| build.setup.read::<C>(body)?.build(build),
            computed_key: C::computed_key,
            schema: SchemaGenerator::subschema_for::<C>,
        }
    }
}
