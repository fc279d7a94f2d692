//! Opens a config and its module files for the compiler, and records every file that they name.
//!
//! Recording a file is called *declaring* it. The resulting [`DeclaredInputs`] keep an output from
//! overwriting or pruning a patch or a module, and tell `bundle` what to embed. Opening a file
//! gives a [`FileScope`], which holds what all the steps in that file share.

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

/// The compiler's access to files, and the list of inputs declared so far.
pub struct Loader<'a> {
    registry: &'a Registry,
    sandbox: &'a mut Sandbox,
    sink: &'a mut Sink,
    inputs: DeclaredInputs,
    /// The module files that `UnusedConfig` has already searched for inputs.
    visited: HashSet<String>,
    /// `Off` inside a step whose `when` is false, which is compiled only to check its keys and
    /// declare its inputs.
    switch: Switch,
    /// The `spec.files` that switched-off modules added to the sandbox. `restore` removes them, so
    /// that they do not shadow files of the same name for the steps that do run.
    embedded_while_off: Vec<String>,
}

/// The state to restore after compiling a part of the config that is switched off.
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

    /// Opens the config that the run starts from. `name` is `None` if it is not a file on disk.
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

    /// Reads the overlay that `use: {file}` names, and returns its steps and its scope.
    pub(super) fn open_module_file(&mut self, name: &str) -> Result<(Module, FileScope)> {
        let root = only_root(name, &self.sandbox.documents(name)?, self.sink)?;
        let spec: OverlaySpec = config::read(read_spec(root.value(), ConfigKind::Overlay)?)?;
        let (module, shared) = spec.split();
        let scope = self.open(name, shared, Numbers::AsTyped)?;
        Ok((module, scope))
    }

    /// Adds a file's `spec.files` to the sandbox, reads its `spec.schemas`, and makes its scope.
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
        // A named module may never be used, so declare its files and check its step keys here. The
        // rest of it can be checked only once its parameters are known.
        for module in scope.modules.values() {
            self.declare_uncompiled_module(module, &scope);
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

    /// Returns the inputs declared since the last call, including those of steps that failed to
    /// compile.
    pub fn take_inputs(&mut self) -> DeclaredInputs {
        self.visited.clear();
        std::mem::take(&mut self.inputs)
    }

    /// Declares the files that a step names directly, but not those of its module.
    pub(super) fn declare_step(&mut self, step: Value<'_>, scope: &FileScope) {
        let registry = self.registry;
        let mut declarer = self.declarer(scope);
        if step_keys::is_off(step) {
            declarer.switch = Switch::Off;
        }
        step_keys::declare(step, registry, &mut declarer);
    }

    /// Fails if a config in a remote tree gives Helm or kustomize a path that leads out of that tree.
    /// The files that we read ourselves are checked when they are read.
    pub(super) fn check_remote_inputs(&self, scope: &FileScope) -> Result<()> {
        if self.sandbox.remote_tree_of(&scope.folder).is_none() {
            return Ok(());
        }
        for (input, position) in self.inputs.iter() {
            let name = &input.pattern;
            if matches!(input.usage, Usage::ForProgram | Usage::Tree)
                && let Some(tree) = self.sandbox.remote_tree_of(name)
            {
                tree.check_holds_all(&self.sandbox.disk_path(name))
                    .map_err(|error| error.or_at(position.clone()))?;
            }
        }
        Ok(())
    }

    /// Declares the arguments of a command outside any step or source, such as a plan's hook, as
    /// any of them may name a file.
    pub fn declare_command(&mut self, command: &Argv, scope: &FileScope) {
        for argument in command.arguments() {
            self.declarer(scope)
                .declare_name(argument, Usage::Argument, None);
        }
    }

    /// Declares the files of a plan's artifact that is not compiled, because its `each` is empty or
    /// its `when` is false.
    pub fn declare_unused_artifact(&mut self, artifact: Value<'_>, scope: &FileScope) {
        let mut unused = self.unused();
        for source in artifact.get("sources").items() {
            unused.declare_source(source, &scope.folder);
        }
        for step in artifact.get("steps").items() {
            unused.declare_step(step, &scope.folder);
        }
    }

    /// Declares the files of a module that cannot be compiled, as its parameters have no values.
    pub(super) fn declare_uncompiled_module(&mut self, module: &Module, scope: &FileScope) {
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

/// What all the steps in one config file share.
pub struct FileScope {
    /// The file's name in the sandbox, or `(the config)` if it is not a file on disk.
    pub(super) name: String,
    /// The folder that the file's relative paths start from.
    pub(super) folder: String,
    /// The file's `spec.modules`.
    pub(super) modules: IndexMap<String, Module>,
    /// The CRDs from the file's `spec.schemas`.
    pub(super) crds: Vec<Node>,
    pub(super) numbers: Numbers,
    pub(super) validation: Validation,
}

impl FileScope {
    /// Looks up the module that `use: {name}` refers to.
    pub(super) fn module(&self, name: &Located<String>) -> Result<&Module> {
        self.modules.get(&name.value).ok_or_else(|| {
            let hint = suggestion(name, self.modules.keys());
            name.error(format!("`spec.modules` has no `{}`; {hint}", name.value))
        })
    }

    /// Reads the CRDs in the files that one entry of `spec.schemas` matches.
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
