//! What every step has in common.

use krm_kube::Catalog;
use krm_yaml::{Node, Value};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;

use crate::diagnostic::{Diagnostic, Hint, Result, Severity, Sink};
use crate::sources::{Declarer, Environment, Setup, SourceType};
use crate::stream::{LocalConfig, ResourceId, Selection, Selector, Stream, Visible};

pub trait StreamStep: Send + Sync {
    /// `selected` is in the stream's order.
    fn apply(&self, stream: &mut Stream, selected: &[ResourceId], run: &mut Run<'_>) -> Result<()>;

    /// How bad it is if `select` matches nothing. Steps that remove things must be able to run
    /// again on their output.
    fn no_match_severity(&self) -> Severity {
        Severity::Error
    }

    /// A step that names its targets' kinds itself may see local config.
    fn local_config(&self) -> LocalConfig {
        LocalConfig::Skip
    }

    /// The documents of files that it writes from, in which a fault's line is looked for.
    fn files(&self) -> Vec<Node> {
        Vec::new()
    }

    /// Whether it removes whole resources, so that a misspelt `except` would lose one.
    fn drops_resources(&self) -> bool {
        false
    }

    /// Whether it mends the references to what it renames.
    fn follows_references(&self) -> bool {
        false
    }

    /// Whether it asks for a `kustomization.yaml` that lists the files of the output.
    fn wants_kustomization(&self) -> bool {
        false
    }

    /// Whether it has work to do even if an optional `select` matches nothing.
    fn runs_without_matches(&self) -> bool {
        false
    }

    /// False spares the search for a selection that the step would not use.
    fn takes_resources(&self) -> bool {
        true
    }
}

/// What a running step can use, besides the stream.
pub struct Run<'a> {
    pub sink: &'a mut Sink,
    pub catalog: &'a Catalog,
    pub environment: &'a Environment<'a>,
    /// What the step could have selected.
    pub visible: &'a Visible<'a>,
    /// The step's `select` and `except`.
    pub selection: &'a Selection,
    pub is_optional: bool,
}

impl Run<'_> {
    /// Reports that something matched nothing, unless the step is optional. Looking for near misses
    /// is costly, so `describe` is called only if need be.
    pub fn no_match(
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
        let mut diagnostic = Diagnostic {
            severity,
            ..describe(hint)
        };
        diagnostic.message = diagnostic.message.words(" (`optional: true` allows this)");
        if severity == Severity::Error {
            return Err(diagnostic.into());
        }
        self.sink.report(diagnostic);
        Ok(())
    }
}

/// What a step can use while it is built from its config.
pub struct Build<'a> {
    pub setup: Setup<'a>,
    pub select: Option<&'a [Selector]>,
    pub sources: &'a [SourceType],
}

/// A step's config.
pub trait StepConfig: DeserializeOwned + JsonSchema {
    /// Checks all that can be checked without the resources.
    fn build(self, build: &Build<'_>) -> Result<Box<dyn StreamStep>>;

    /// Declares the files that this config names.
    fn declare(_body: Value<'_>, _sources: &[SourceType], _declarer: &mut Declarer<'_>) {}
}

/// A key that names a step.
#[derive(Clone, Copy)]
pub struct StepType {
    pub key: &'static str,
    pub declare: fn(Value<'_>, &[SourceType], &mut Declarer<'_>),
    pub build: fn(Value<'_>, &Build<'_>) -> Result<Box<dyn StreamStep>>,
    pub schema: fn(&mut SchemaGenerator) -> Schema,
}

impl StepType {
    pub const fn new<C: StepConfig>(key: &'static str) -> Self {
        Self {
            key,
            declare: C::declare,
            build: |body, build| build.setup.read::<C>(body)?.build(build),
            schema: SchemaGenerator::subschema_for::<C>,
        }
    }
}
