//! A checked config, ready to run.

use crate::diagnostic::Frame;
use crate::functions::Step;
use crate::kube::KubeVersion;
use crate::stream::Selection;
use crate::yaml::Node;

#[derive(Default)]
pub struct Program {
    pub(super) steps: Vec<CompiledStep>,
    /// From the `schemas` of the config and of its modules.
    pub(super) crds: Vec<Node>,
    pub validation: Validation,
}

/// How the result of a run is judged.
#[derive(Clone, Copy, Default)]
pub struct Validation {
    /// Whether what the steps wrote is checked. None means yes.
    pub is_on: Option<bool>,
    pub kube_version: Option<KubeVersion>,
}

impl Validation {
    pub const OFF: Self = Self {
        is_on: Some(false),
        kube_version: None,
    };

    pub fn checks_what_steps_wrote(self) -> bool {
        self.is_on.unwrap_or(true)
    }

    /// These settings, and for what they leave open the others.
    pub fn or(self, others: Self) -> Self {
        Self {
            is_on: self.is_on.or(others.is_on),
            kube_version: self.kube_version.or(others.kube_version),
        }
    }
}

pub(super) struct CompiledStep {
    pub frame: Frame,
    /// The step as it was written, with its parameters put in.
    pub config: Node,
    pub selection: Selection,
    pub is_optional: bool,
    pub action: Action,
}

impl CompiledStep {
    /// False for a module that is used zero times.
    pub fn is_used(&self) -> bool {
        !matches!(&self.action, Action::Use(uses) | Action::UseIsolated(uses) if uses.is_empty())
    }
}

pub(super) enum Action {
    Apply(Box<dyn Step>),
    /// The steps of a module, once for each entry of `with`.
    Use(Vec<Vec<CompiledStep>>),
    /// The same, each on a stream of its own.
    UseIsolated(Vec<Vec<CompiledStep>>),
}

impl Program {
    /// One step that no config describes, on the whole stream.
    pub fn of_step(name: &str, step: impl Step + 'static) -> Self {
        let step = CompiledStep {
            frame: Frame {
                name: name.to_owned(),
                position: None,
            },
            config: Node::null(),
            selection: Selection::default(),
            is_optional: false,
            action: Action::Apply(Box::new(step)),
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
