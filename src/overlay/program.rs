//! A checked config, ready to run.

use krm_yaml::Node;

use crate::diagnostic::Frame;
use crate::functions::StreamStep;
use crate::sources::Validation;
use crate::stream::Selection;

#[derive(Default)]
pub struct Program {
    pub(super) steps: Vec<CompiledStep>,
    /// From the `schemas` of the config and of its modules.
    pub(super) crds: Vec<Node>,
    pub validation: Validation,
}

pub(super) struct CompiledStep {
    pub frame: Frame,
    /// The step as it was written, with its parameters put in.
    pub config: Node,
    pub selection: Selection,
    pub is_optional: bool,
    pub action: StepAction,
}

impl CompiledStep {
    /// Whether it, or a step of its module, removes resources that it is given.
    pub fn drops_resources(&self) -> bool {
        match &self.action {
            StepAction::Apply(step) => step.drops_resources(),
            StepAction::Use(uses) => uses.iter().flatten().any(Self::drops_resources),
            StepAction::UseIsolated(_) => false,
        }
    }

    /// False for a module that is used zero times.
    pub fn is_used(&self) -> bool {
        !matches!(&self.action, StepAction::Use(uses) | StepAction::UseIsolated(uses) if uses.is_empty())
    }
}

pub(super) enum StepAction {
    Apply(Box<dyn StreamStep>),
    /// The steps of a module, once for each entry of `with`.
    Use(Vec<Vec<CompiledStep>>),
    /// The same, each on a stream of its own.
    UseIsolated(Vec<Vec<CompiledStep>>),
}

impl Program {
    /// One step that no config describes, on the whole stream.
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
