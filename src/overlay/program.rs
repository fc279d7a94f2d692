//! The compiled form of a config: a list of checked steps, with parameters substituted and modules
//! expanded.
//!
//! `compile.rs` makes a [`Program`], and `run.rs` runs it. Commands that have no config, such as
//! `validate` and `slice`, make one with [`Program::of_step`].

use krm_yaml::Node;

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
}

impl CompiledStep {
    /// Whether the step, or a step of its module, removes resources that it is given.
    pub fn drops_resources(&self) -> bool {
        match &self.action {
            StepAction::Apply(step) => step.drops_resources(),
            StepAction::Use(uses) => uses.iter().flatten().any(Self::drops_resources),
            StepAction::UseIsolated(_) => false,
        }
    }

    /// False for a `use` step whose `with` is an empty list, so that its module never runs.
    pub fn is_used(&self) -> bool {
        !matches!(&self.action, StepAction::Use(uses) | StepAction::UseIsolated(uses) if uses.is_empty())
    }
}

pub(super) enum StepAction {
    /// Any step other than `use`.
    Apply(Box<dyn StreamStep>),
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
