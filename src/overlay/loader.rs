//! Opening the files of a config, and keeping the list of all files that it names.

use std::collections::HashSet;

use indexmap::IndexMap;
use krm_yaml::{Node, Value};

use super::config_file::{ConfigKind, only_root, read_spec};
use super::registry::Registry;
use super::spec::{Module, OverlaySpec, Shared};
use super::step_keys;
use super::unused::UnusedConfig;
use crate::config::{self, Argv, Located, Numbers};
use crate::diagnostic::{Result, Sink, suggestion};
use crate::fs::{Sandbox, names};
use crate::sources::{DeclaredInputs, Declarer, Switch, Usage, Validation};
use crate::stream::{ResourceOrigin, read};

pub struct Loader<'a> {
    registry: &'a Registry,
    sandbox: &'a mut Sandbox,
    sink: &'a mut Sink,
    inputs: DeclaredInputs,
    /// See `UnusedConfig::visited`.
    visited: HashSet<String>,
    /// Off inside a step whose `when` is false, which is compiled only for its keys and its inputs.
    switch: Switch,
    /// Files that a switched-off module holds, which must not hide others from the steps that run.
    embedded_while_off: Vec<String>,
}

/// What a loader goes back to after a part that is switched off.
pub(super) struct Checkpoint {
    switch: Switch,
    sink: Sink,
    embedded_count: usize,
}

impl<'a> Loader<'a> {
    pub(super) fn new(
        registry: &'a Registry,
        sandbox: &'a mut Sandbox,
        sink: &'a mut Sink,
    ) -> Self {
        Self {
            registry,
            sandbox,
            sink,
            inputs: DeclaredInputs::default(),
            visited: HashSet::new(),
            switch: Switch::On,
            embedded_while_off: Vec::new(),
        }
    }

    pub(super) fn sandbox(&self) -> &Sandbox {
        self.sandbox
    }

    pub(super) fn switch(&self) -> Switch {
        self.switch
    }

    /// Until `restore`, messages are dropped, and inputs are declared as switched off.
    pub(super) fn switch_off(&mut self) -> Checkpoint {
        let muted = self.sink.fork();
        Checkpoint {
            switch: std::mem::replace(&mut self.switch, Switch::Off),
            sink: std::mem::replace(self.sink, muted),
            embedded_count: self.embedded_while_off.len(),
        }
    }

    pub(super) fn restore(&mut self, checkpoint: Checkpoint) {
        for name in self.embedded_while_off.split_off(checkpoint.embedded_count) {
            self.sandbox.remove_embedded(&name);
        }
        *self.sink = checkpoint.sink;
        self.switch = checkpoint.switch;
    }

    pub fn open_top_config(
        &mut self,
        name: Option<&str>,
        shared: Shared,
        numbers: Numbers,
    ) -> Result<FileScope> {
        if let Some(name) = name {
            let mut declarer = Declarer {
                inputs: &mut self.inputs,
                folder: "",
                switch: Switch::On,
            };
            declarer.declare_name(name, Usage::TopConfig, None);
        }
        self.open(name.unwrap_or("(the config)"), shared, numbers)
    }

    pub(super) fn open_module_file(&mut self, name: &str) -> Result<(Module, FileScope)> {
        let root = only_root(name, &self.sandbox.documents(name)?, self.sink)?;
        let spec: OverlaySpec = config::read(read_spec(root.value(), ConfigKind::Overlay)?)?;
        let (module, shared) = spec.split();
        let scope = self.open(name, shared, Numbers::AsTyped)?;
        Ok((module, scope))
    }

    fn open(&mut self, name: &str, shared: Shared, numbers: Numbers) -> Result<FileScope> {
        self.sandbox.mark_as_config(name);
        let folder = names::folder_of(name).to_owned();
        for (file, text) in shared.files {
            let file = names::join(&folder, &file);
            if self.sandbox.embed(&file, text) && self.switch == Switch::Off {
                self.embedded_while_off.push(file);
            }
        }
        let mut scope = FileScope {
            name: name.to_owned(),
            folder,
            modules: shared.modules,
            crds: Vec::new(),
            numbers,
            validation: shared.validation,
        };
        for pattern in shared.schemas.iter() {
            self.declarer(&scope)
                .declare_name(pattern, Usage::Content, pattern.position.clone());
        }
        // A module may never be used. The rest of it can be checked only with its parameters.
        for module in scope.modules.values() {
            self.declare_as_written(module, &scope);
        }
        for step in scope.modules.values().flat_map(|module| &module.steps) {
            if step.value().is_map() {
                step_keys::body(step.value(), self.registry)?;
            }
        }
        for pattern in shared.schemas.iter() {
            scope
                .add_crds(pattern, self.sandbox, self.sink)
                .map_err(|error| pattern.locate(error))?;
        }
        Ok(scope)
    }

    /// What has been declared since the last call, whether or not it compiled.
    pub fn take_inputs(&mut self) -> DeclaredInputs {
        self.visited.clear();
        std::mem::take(&mut self.inputs)
    }

    pub(super) fn declare_step(&mut self, step: Value<'_>, scope: &FileScope) {
        let registry = self.registry;
        let mut declarer = self.declarer(scope);
        if step_keys::is_off(step) {
            declarer.switch = Switch::Off;
        }
        step_keys::declare(step, registry, &mut declarer);
    }

    /// For a command that is no step or source, such as a hook.
    pub fn declare_command(&mut self, command: &Argv, scope: &FileScope) {
        for word in command.arguments() {
            self.declarer(scope)
                .declare_name(word, Usage::Argument, None);
        }
    }

    /// For an artifact of a plan whose `each` is empty, or whose `when` is false.
    pub fn declare_unused_artifact(&mut self, artifact: Value<'_>, scope: &FileScope) {
        let mut unused = self.unused();
        for source in artifact.get("sources").items() {
            unused.declare_source(source, &scope.folder);
        }
        for step in artifact.get("steps").items() {
            unused.declare_step(step, &scope.folder);
        }
    }

    /// For a module that has no parameters to be compiled with.
    pub(super) fn declare_as_written(&mut self, module: &Module, scope: &FileScope) {
        for step in &module.steps {
            self.unused().declare_step(step.value(), &scope.folder);
        }
    }

    pub(super) fn declarer<'s>(&'s mut self, scope: &'s FileScope) -> Declarer<'s> {
        Declarer {
            inputs: &mut self.inputs,
            folder: &scope.folder,
            switch: self.switch,
        }
    }

    pub(super) fn unused(&mut self) -> UnusedConfig<'_> {
        UnusedConfig {
            registry: self.registry,
            sandbox: self.sandbox,
            inputs: &mut self.inputs,
            visited: &mut self.visited,
        }
    }
}

pub struct FileScope {
    pub(super) name: String,
    pub(super) folder: String,
    pub(super) modules: IndexMap<String, Module>,
    pub(super) crds: Vec<Node>,
    pub(super) numbers: Numbers,
    pub(super) validation: Validation,
}

impl FileScope {
    pub(super) fn module(&self, name: &Located<String>) -> Result<&Module> {
        self.modules.get(&name.value).ok_or_else(|| {
            let hint = suggestion(name, self.modules.keys());
            name.error(format!("`spec.modules` has no `{}`; {hint}", name.value))
        })
    }

    /// Reads the files of one entry of `spec.schemas`.
    fn add_crds(&mut self, pattern: &str, sandbox: &Sandbox, sink: &Sink) -> Result<()> {
        let mut resources = Vec::new();
        for name in sandbox.expand(&names::join(&self.folder, pattern))? {
            let documents = sandbox.documents(&name)?;
            // These files are not output, so warnings about them would not help.
            resources.extend(read::of_source(
                documents,
                ResourceOrigin::unnamed(),
                &mut sink.fork(),
            ));
        }
        self.crds.extend(read::crds(&resources, pattern)?);
        Ok(())
    }
}
