//! Records the files named by the parts of a config that this run does not, or cannot, compile: a
//! module that is never called, a step with `when: false`, or a step that has an error.
//!
//! No output may overwrite or prune those files either. The steps are read as raw YAML, with no
//! parameters and no checks, so that an error in one step cannot leave another's files unprotected.

use std::collections::HashSet;

use krm_yaml::Value;

use super::registry::{Registry, USE};
use super::step_keys;
use crate::fs::{Sandbox, names};
use crate::sources::{self, DeclaredInputs, Declarer, Switch, Usage};

/// Adds the files of uncompiled steps to `inputs`, marked as switched off.
pub struct UnusedConfig<'a> {
    pub registry: &'a Registry,
    pub sandbox: &'a Sandbox,
    pub inputs: &'a mut DeclaredInputs,
    /// The module files that have been searched already. This also stops cycles.
    pub visited: &'a mut HashSet<String>,
}

impl UnusedConfig<'_> {
    /// Declares the files of a step, and of every module file that it uses, however indirectly.
    /// Relative paths start from `folder`.
    pub fn declare_step(&mut self, step: Value<'_>, folder: &str) {
        let mut modules = Vec::new();
        self.declare_one_step(step, folder, &mut modules);
        while let Some(name) = modules.pop() {
            for document in self.sandbox.documents(&name).unwrap_or_default() {
                let spec = document.root().get("spec");
                let folder = names::folder_of(&name);
                self.declarer(folder)
                    .declare(spec.get("schemas"), Usage::Content);
                let named_modules = spec.get("modules").entries().map(|(_, module)| module);
                for module in named_modules.chain([spec]) {
                    for step in module.get("steps").items() {
                        self.declare_one_step(step, folder, &mut modules);
                    }
                }
            }
        }
    }

    pub fn declare_source(&mut self, source: Value<'_>, folder: &str) {
        let types = &self.registry.sources;
        sources::declare(source, types, &mut self.declarer(folder));
    }

    /// Declares the step's own files, and queues its module file in `modules` if that is new.
    fn declare_one_step(&mut self, step: Value<'_>, folder: &str, modules: &mut Vec<String>) {
        let registry = self.registry;
        step_keys::declare(step, registry, &mut self.declarer(folder));
        if let Some(file) = step.get(USE).get("file").text() {
            let name = names::join(folder, file);
            if self.visited.insert(name.clone()) {
                modules.push(name);
            }
        }
    }

    fn declarer<'s>(&'s mut self, folder: &'s str) -> Declarer<'s> {
        Declarer {
            inputs: self.inputs,
            folder,
            switch: Switch::Off,
        }
    }
}
