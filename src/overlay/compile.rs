//! Compiles the steps of a config into a [`Program`]: substitutes parameters, expands modules and
//! checks every step, all before any step runs.
//!
//! A module is a reusable list of steps with parameters, which a step such as
//! `use: {file: base.yaml, with: {env: prod}}` calls.
//!
//! Compiling also *declares* the config's inputs: it records each file that a step names, so that
//! no output overwrites or prunes it. That includes steps that are switched off (`when: false`) or
//! that fail to compile, which is why compiling carries on after an error.

use std::sync::atomic::AtomicBool;

use krm_yaml::{Node, Value};

use super::computed_step::ComputedStep;
use super::loader::{FileScope, Loader};
use super::program::{CompiledStep, Program, StepAction};
use super::registry::{Registry, USE};
use super::spec::{GitModule, Module, StepOptions, UseModule};
use super::step_keys::{self, StepBody};
use crate::config::{self, Located, ParamValues, Params, Substituted};
use crate::diagnostic::{Error, ErrorKind, Frame, Result, Sink};
use crate::fetch::Fetcher;
use crate::fs::{Sandbox, names};
use crate::functions::{self, Build};
use crate::sources::{self, ConfigCommit, ExecPermission, ResourceSource, Setup, Switch};
use crate::stream::Selection;

const MAX_MODULE_DEPTH: usize = 32;
/// Limits the expansion of modules, which is exponential if each module uses the next one twice.
const MAX_STEPS: usize = 100_000;

/// How many steps have been expanded, for `MAX_STEPS`. Steps that are switched off are counted
/// apart, as they cost nothing when the program runs.
#[derive(Default)]
struct StepCounts {
    on: usize,
    off: usize,
}

/// The module that a `use` step calls.
struct Callee<'a> {
    /// Identifies the module when detecting and reporting a cycle: `FILE`, or `FILE#NAME`.
    label: String,
    module: &'a Module,
    /// The file that defines the module.
    scope: &'a FileScope,
}

/// Compiles the steps and sources of one overlay or plan, and of the modules that they use.
pub struct Compiler<'a> {
    pub loader: Loader<'a>,
    registry: &'a Registry,
    exec: ExecPermission,
    fetcher: &'a Fetcher,
    /// Whether the steps will be bundled and not run. Even those that are off then need their files.
    pub(super) is_for_bundle: bool,
    /// The CRDs from `spec.schemas` of the module files that the current program uses.
    module_crds: Vec<Node>,
    /// The labels of the modules being expanded, outermost first.
    module_stack: Vec<String>,
    counts: StepCounts,
}

impl<'a> Compiler<'a> {
    pub fn new(
        registry: &'a Registry,
        sandbox: &'a mut Sandbox,
        exec: ExecPermission,
        fetcher: &'a Fetcher,
        sink: &'a mut Sink,
    ) -> Self {
        Self {
            loader: Loader::new(registry, sandbox, sink),
            registry,
            exec,
            fetcher,
            is_for_bundle: false,
            module_crds: Vec::new(),
            module_stack: Vec::new(),
            counts: StepCounts::default(),
        }
    }

    /// What a step or source in the file `scope` needs in order to be built.
    pub fn setup<'s>(&'s self, scope: &'s FileScope, params: &'s Params) -> Setup<'s> {
        Setup {
            sandbox: self.loader.sandbox(),
            folder: &scope.folder,
            params,
            exec: self.exec,
            fetcher: self.fetcher,
            is_for_bundle: self.is_for_bundle,
            numbers: scope.numbers,
        }
    }

    /// Compiles one source of a plan's artifact. `own_keys` are keys of `map` that the caller reads
    /// itself.
    pub fn source(
        &mut self,
        map: Value<'_>,
        own_keys: &[&'static str],
        scope: &FileScope,
        params: &Params,
    ) -> Result<Box<dyn ResourceSource>> {
        let types = &self.registry.sources;
        sources::declare(map, types, &mut self.loader.declarer(scope));
        sources::build(map, own_keys, types, &self.setup(scope, params))
    }

    /// Compiles a list of steps whose parameters have already been substituted.
    pub fn program(
        &mut self,
        steps: &[Substituted],
        scope: &FileScope,
        params: &Params,
    ) -> Result<Program> {
        self.counts = StepCounts::default();
        self.module_crds.clear();
        let steps = all_or_first_error(steps.iter().map(|step| self.step(step, scope, params)))?;
        Ok(self.finish(steps.into_iter().flatten().collect(), scope))
    }

    /// Compiles one of a plan's validators into a program with a single `validate` step.
    pub fn validator(
        &mut self,
        body: &Substituted,
        scope: &FileScope,
        params: &Params,
    ) -> Result<Program> {
        self.program(
            &[step_keys::from_flat_map(functions::VALIDATE.key, body)],
            scope,
            params,
        )
    }

    /// Makes a program of compiled steps, with the CRDs of the file and of the modules it used.
    pub(super) fn finish(&mut self, steps: Vec<CompiledStep>, scope: &FileScope) -> Program {
        let mut crds = scope.crds.clone();
        crds.append(&mut self.module_crds);
        Program {
            steps,
            crds,
            validation: scope.validation,
            tracks_changes: false,
        }
    }

    /// Compiles the steps of a module with `params` substituted. An overlay's own steps are
    /// compiled as a module too.
    pub(super) fn module(
        &mut self,
        label: String,
        module: &Module,
        scope: &FileScope,
        params: &Params,
    ) -> Result<Vec<CompiledStep>> {
        if let Some(start) = self.module_stack.iter().position(|outer| *outer == label) {
            return Err(Error::new(format!(
                "the modules form a cycle: {} -> {label}; remove one of these `use` steps",
                self.module_stack[start..].join(" -> ")
            )));
        }
        if self.module_stack.len() > MAX_MODULE_DEPTH {
            return Err(Error::new(format!(
                "modules are nested deeper than the limit of {MAX_MODULE_DEPTH}"
            )));
        }
        self.module_stack.push(label);
        let steps = all_or_first_error(module.steps.iter().map(|raw_step| {
            self.count_step(raw_step.value())?;
            let step = params.substitute_step(raw_step.value())?;
            self.step(&step, scope, params)
        }));
        self.module_stack.pop();
        Ok(steps?.into_iter().flatten().collect())
    }

    fn count_step(&mut self, step: Value<'_>) -> Result<()> {
        let count = match self.loader.switch() {
            Switch::On => &mut self.counts.on,
            Switch::Off => &mut self.counts.off,
        };
        *count += 1;
        if *count > MAX_STEPS {
            return Err(Error::at(
                step,
                "modules expand to more than the limit of 100,000 steps",
            ));
        }
        Ok(())
    }

    /// Declares a step's files and compiles it. Returns `None` if the step is switched off.
    fn step(
        &mut self,
        substituted: &Substituted,
        scope: &FileScope,
        params: &Params,
    ) -> Result<Option<CompiledStep>> {
        let step = substituted.node.value();
        self.loader.declare_step(step, scope);
        let compiled = self
            .loader
            .check_remote_inputs(scope)
            .and_then(|()| self.check_and_build(substituted, scope, params));
        // A `use` step may not have compiled its module: it is switched off, it failed first, or
        // `with` is an empty list. The module's files must be declared all the same.
        if !matches!(&compiled, Ok(Some(step)) if step.is_used()) {
            self.loader.unused().declare_step(step, &scope.folder);
        }
        compiled
    }

    fn check_and_build(
        &mut self,
        substituted: &Substituted,
        scope: &FileScope,
        params: &Params,
    ) -> Result<Option<CompiledStep>> {
        let step = substituted.node.value();
        let body = step_keys::body(step, self.registry)?;
        let frame = Frame {
            name: body.key.to_owned(),
            position: step.position(),
        };
        step_keys::check_options(step).map_err(|error| error.within(&frame))?;
        let locate = |error: Error| error.or_at(body.value.position()).within(&frame);
        if !step_keys::is_off(step) {
            return self
                .build(substituted, body, scope, params)
                .map(Some)
                .map_err(locate);
        }
        // A step that is switched off is compiled only to declare its files and to catch misspelt
        // keys. Its other errors are ignored.
        match self.switched_off(|compiler| compiler.build(substituted, body, scope, params)) {
            Err(error) if body.key != USE && error.has_kind(ErrorKind::UnknownKey) => {
                Err(locate(error))
            }
            _ => Ok(None),
        }
    }

    /// Runs `compile` for a part of the config that will not run. Its files are declared, but its
    /// messages, CRDs and embedded files are discarded.
    pub fn switched_off<T>(&mut self, compile: impl FnOnce(&mut Self) -> T) -> T {
        let checkpoint = self.loader.switch_off();
        let crd_count = self.module_crds.len();
        let outcome = compile(self);
        self.module_crds.truncate(crd_count);
        self.loader.restore(checkpoint);
        outcome
    }

    /// Builds a step from the registry, or expands the module of a `use` step.
    fn build(
        &mut self,
        substituted: &Substituted,
        body: StepBody<'_>,
        scope: &FileScope,
        params: &Params,
    ) -> Result<CompiledStep> {
        let step = substituted.node.value();
        let computed_body = step_keys::computed_body(substituted, body)?;
        let StepOptions {
            select,
            except,
            optional,
            ..
        } = config::read_with(step, scope.numbers)?;
        let selection = Selection::new(select, except, params)?;
        let mut frame = Frame {
            name: body.key.to_owned(),
            position: step.position(),
        };
        let action = if let Some(step_type) = self.registry.step(body.key) {
            let build = Build {
                setup: self.setup(scope, params),
                select: selection.select(),
                sources: &self.registry.sources,
                computed_for: None,
            };
            if computed_body.computed.is_empty() {
                StepAction::Apply((step_type.build)(body.value, &build)?)
            } else {
                let step = ComputedStep::new(*step_type, computed_body, &build)?;
                StepAction::Computed(Box::new(step))
            }
        } else {
            let call: UseModule = config::read_with(body.value, scope.numbers)?;
            let in_git = call.git.as_ref().map(|git| &git.file);
            if let Some(module) = call.file.as_ref().or(call.name.as_ref()).or(in_git) {
                frame.name = format!("{USE} {}", module.value);
            }
            let uses = self.expand(&call, body.value, scope)?;
            if !call.isolated {
                StepAction::Use(uses)
            } else if selection.is_everything() {
                StepAction::UseIsolated(uses)
            } else {
                return Err(Error::new(
                    "an isolated module sees only what it adds, so it takes no `select` or \
                    `except`; remove that, or `isolated`",
                ));
            }
        };
        Ok(CompiledStep {
            frame,
            config: step.to_node(),
            selection,
            is_optional: optional,
            action,
            has_changed_something: AtomicBool::default(),
        })
    }

    /// Compiles the module that a `use` step names, once for each entry of `with`.
    fn expand(
        &mut self,
        call: &UseModule,
        body: Value<'_>,
        caller: &FileScope,
    ) -> Result<Vec<Vec<CompiledStep>>> {
        let open = |compiler: &mut Self, folder: &str, file: &Located<String>| {
            let name = names::join(folder, file);
            let opened = compiler.loader.open_module_file(&name);
            let (module, scope) = opened.map_err(|error| file.locate(error))?;
            compiler.module_crds.extend(scope.crds.iter().cloned());
            Ok::<_, Error>((name, module, scope))
        };
        let from_file = match (&call.file, &call.git, &call.name) {
            (Some(file), None, None) => Some(open(self, &caller.folder, file)?),
            (None, Some(git), None) => {
                let folder = self.mount(git, caller)?;
                Some(open(self, &folder, &git.file)?)
            }
            _ => None,
        };
        let callee = match (&from_file, &call.name) {
            (Some((name, module, scope)), _) => Callee {
                label: name.clone(),
                module,
                scope,
            },
            (None, Some(name)) if call.file.is_none() && call.git.is_none() => Callee {
                label: format!("{}#{}", caller.name, name.value),
                module: caller.module(name)?,
                scope: caller,
            },
            _ => return Err(Error::new("give one of `file`, `name` and `git`")),
        };
        let no_arguments = [Node::empty_map().in_place_of(body)];
        let mut uses = Vec::new();
        for map in call.with.as_deref().unwrap_or(&no_arguments) {
            let arguments = ParamValues {
                map: map.value(),
                numbers: caller.numbers,
            };
            uses.push(self.call(&callee, arguments));
        }
        all_or_first_error(uses)
    }

    /// Fetches the commit of a module, and returns its folder in the sandbox.
    fn mount(&self, git: &GitModule, caller: &FileScope) -> Result<String> {
        let sandbox = self.loader.sandbox();
        // The errors of a step that is off are ignored, so this just saves the fetch.
        if self.loader.switch() == Switch::Off && !self.is_for_bundle {
            return Err(Error::new("the step is switched off"));
        }
        let commit = ConfigCommit::new(&git.url, git.r#ref.as_ref())?;
        commit.check_allowed_in(&caller.folder, sandbox)?;
        let why = "a module is code, so `use` takes only a whole commit id";
        commit.require_pinned(why, self.fetcher)?;
        commit.mount(self.fetcher, sandbox)
    }

    /// Compiles a module with one set of arguments.
    fn call(
        &mut self,
        callee: &Callee<'_>,
        arguments: ParamValues<'_>,
    ) -> Result<Vec<CompiledStep>> {
        let Callee {
            label,
            module,
            scope,
        } = callee;
        if !arguments.map.is_map() {
            let message = "`with` is a map of parameters, or a list of such maps";
            return Err(Error::at(arguments.map, message));
        }
        match module.params.bind(arguments, scope.numbers) {
            Ok(params) => self.module(label.clone(), module, scope, &params),
            Err(error) => {
                self.loader.declare_uncompiled_module(module, scope);
                Err(error)
            }
        }
    }
}

/// Returns all the values, or the first error. Unlike `collect`, it consumes the whole iterator
/// even after an error, so that every part of a config declares its inputs.
pub fn all_or_first_error<T>(outcomes: impl IntoIterator<Item = Result<T>>) -> Result<Vec<T>> {
    let mut values = Vec::new();
    let mut first_error = None;
    for outcome in outcomes {
        match outcome {
            Ok(value) => values.push(value),
            Err(error) => _ = first_error.get_or_insert(error),
        }
    }
    first_error.map_or(Ok(values), Err)
}
