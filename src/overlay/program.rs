//! The compiled form of a config: a list of checked steps, with parameters substituted and modules
//! expanded.
//!
//! `compile.rs` makes a [`Program`], and `run.rs` runs it. Commands that have no config, such as
//! `validate` and `slice`, make one with [`Program::of_step`].

use std::sync::atomic::AtomicBool;

use krm_yaml::Node;

use super::computed_step::ComputedStep;
use crate::diagnostic::Frame;
use crate::functions::StreamStep;
use crate::sources::Validation;
use crate::stream::Selection;

/// Steps that are ready to run on any input.
#[derive(Default)]
pub struct Program {
    pub(super) steps: Vec<CompiledStep>,
    /// The CRDs from the `spec.schemas` of the config and of its modules.
    pub(super) crds: Vec<Node>,
    /// Whether to validate the result, and for which Kubernetes version.
    pub validation: Validation,
    /// Whether to note which steps change something, for `--unused`.
    pub tracks_changes: bool,
}

pub(super) struct CompiledStep {
    /// The step's name and position in the config, for messages.
    pub frame: Frame,
    /// The step's config with parameters substituted, in which to find the line behind an error.
    pub config: Node,
    /// The step's `select` and `except`.
    pub selection: Selection,
    /// `optional: true`: it is not an error for the step to match nothing.
    pub is_optional: bool,
    pub action: StepAction,
    /// Set by a run of a program that `tracks_changes`.
    pub has_changed_something: AtomicBool,
}

impl CompiledStep {
    /// The step that answers questions about its behaviour. `None` for `use`, and for a computed
    /// step that has no sample.
    pub fn sample(&self) -> Option<&dyn StreamStep> {
        match &self.action {
            StepAction::Apply(step) => Some(step.as_ref()),
            StepAction::Computed(step) => step.sample.as_deref(),
            StepAction::Use(_) | StepAction::UseIsolated(_) => None,
        }
    }

    /// For `use`, the steps of each run of the module.
    pub fn module_steps(&self) -> impl Iterator<Item = &Self> {
        let uses = match &self.action {
            StepAction::Use(uses) | StepAction::UseIsolated(uses) => &uses[..],
            StepAction::Apply(_) | StepAction::Computed(_) => &[],
        };
        uses.iter().flatten()
    }

    /// Whether the step, or a step of its module, removes resources that it is given.
    pub fn drops_resources(&self) -> bool {
        match &self.action {
            StepAction::Use(_) => self.module_steps().any(Self::drops_resources),
            _ => self.sample().is_some_and(StreamStep::drops_resources),
        }
    }

    /// False for a step that is of use even if it changes nothing, as `validate` and `preserve` are.
    pub fn is_meant_to_change(&self) -> bool {
        match &self.action {
            StepAction::Use(_) | StepAction::UseIsolated(_) => {
                self.module_steps().any(Self::is_meant_to_change)
            }
            _ => !self
                .sample()
                .is_some_and(|step| step.only_checks() || step.runs_without_matches()),
        }
    }

    /// False for a `use` step whose `with` is an empty list, so that its module never runs.
    pub fn is_used(&self) -> bool {
        !matches!(&self.action, StepAction::Use(uses) | StepAction::UseIsolated(uses) if uses.is_empty())
    }
}

pub(super) enum StepAction {
    /// A step whose config is the same for all resources.
    Apply(Box<dyn StreamStep>),
    /// A step with values that are computed for each resource.
    Computed(Box<ComputedStep>),
    /// The steps of a module, once for each entry of `with`.
    Use(Vec<Vec<CompiledStep>>),
    /// Like `Use`, but each run starts with no resources, and what it makes is then added.
    UseIsolated(Vec<Vec<CompiledStep>>),
}

impl Program {
    /// A program of one step that is made in code, and that applies to all resources.
    pub fn of_step(name: &str, step: impl StreamStep + 'static) -> Self {
        let step = CompiledStep {
            frame: Frame {
                name: name.to_owned(),
                position: None,
            },
            config: Node::null(),
            selection: Selection::default(),
            is_optional: false,
            action: StepAction::Apply(Box::new(step)),
            has_changed_something: AtomicBool::default(),
        };
        Self {
            steps: vec![step],
            ..Self::default()
        }
    }

    pub fn with_crds(self, crds: Vec<Node>) -> Self {
        Self { crds, ..self }
    }
}
