//! The table of the steps and sources that a config can name, such as `patch` and `helm`.
//!
//! A step edits resources, and a source loads or generates them. The compiler looks each key of a
//! config up here, and the JSON Schema is generated from the same table. Users of the library can
//! add their own steps and sources.

use crate::functions::{self, StepType};
use crate::sources::{self, SourceType};

/// The key of the step that runs a module. The compiler implements it, so it has no `StepType`.
pub const USE: &str = "use";

#[derive(Clone)]
pub struct Registry {
    pub steps: Vec<StepType>,
    pub sources: Vec<SourceType>,
}

impl Registry {
    /// The built-in steps and sources, except for the `kustomization` source. That source runs
    /// overlays itself, so it is defined in a later layer and added there.
    pub fn without_kustomization() -> Self {
        Self {
            steps: functions::BUILT_IN.into(),
            sources: sources::BUILT_IN.into(),
        }
    }

    /// Adds a step, replacing any that has the same key.
    pub fn add_step(&mut self, step: StepType) {
        self.steps.retain(|other| other.key != step.key);
        self.steps.push(step);
    }

    /// Adds a source, replacing any that has the same key.
    pub fn add_source(&mut self, source: SourceType) {
        self.sources.retain(|other| other.key != source.key);
        self.sources.push(source);
    }

    pub fn step(&self, key: &str) -> Option<&StepType> {
        self.steps.iter().find(|step| step.key == key)
    }

    /// Every key that can say what a step does, including `use`.
    pub fn step_keys(&self) -> impl Iterator<Item = &'static str> {
        self.steps.iter().map(|step| step.key).chain([USE])
    }
}
