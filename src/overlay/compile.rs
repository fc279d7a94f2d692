//! From config to program. Every step is checked, and every module expanded, before any step runs.

use krm_yaml::{Node, Value};

use super::loader::{FileScope, Loader};
use super::program::{CompiledStep, Program, StepAction};
use super::registry::{Registry, USE};
use super::spec::{Module, StepOptions, UseModule};
use super::step_keys::{self, StepBody};
use crate::config::{self, ParamValues, Params};
use crate::diagnostic::{Error, ErrorKind, Frame, Result, Sink};
use crate::fs::{Sandbox, names};
use crate::functions::{self, Build};
use crate::sources::{self, ExecPermission, ResourceSource, Setup, Switch};
use crate::stream::Selection;

const MAX_MODULE_DEPTH: usize = 32;
/// Modules that each use the next twice would otherwise expand without end.
const MAX_STEPS: usize = 100_000;

/// The steps that are switched off have a count of their own, as they take nothing from the run.
#[derive(Default)]
struct StepCounts {
    on: usize,
    off: usize,
}

/// The module that a `use` step names.
struct Callee<'a> {
    /// Its name in a message about a cycle.
    label: String,
    module: &'a Module,
    scope: &'a FileScope,
}

pub struct Compiler<'a> {
    pub loader: Loader<'a>,
    registry: &'a Registry,
    exec: ExecPermission,
    /// From the modules of the program being compiled.
    module_crds: Vec<Node>,
    /// The modules being expanded, outermost first.
    chain: Vec<String>,
    counts: StepCounts,
}

impl<'a> Compiler<'a> {
    pub fn new(
        registry: &'a Registry,
        sandbox: &'a mut Sandbox,
        exec: ExecPermission,
        sink: &'a mut Sink,
    ) -> Self {
        Self {
            loader: Loader::new(registry, sandbox, sink),
            registry,
            exec,
            module_crds: Vec::new(),
            chain: Vec::new(),
            counts: StepCounts::default(),
        }
    }

    pub fn setup<'s>(&'s self, scope: &'s FileScope, params: &'s Params) -> Setup<'s> {
        Setup {
            sandbox: self.loader.sandbox(),
            folder: &scope.folder,
            params,
            exec: self.exec,
            numbers: scope.numbers,
        }
    }

    /// A source of a plan. `own_keys` are the caller's to read.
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

    /// A program of steps whose parameters have been put in.
    pub fn program(
        &mut self,
        steps: &[Node],
        scope: &FileScope,
        params: &Params,
    ) -> Result<Program> {
        self.counts = StepCounts::default();
        self.module_crds.clear();
        let steps = all_or_first_error(
            steps
                .iter()
                .map(|step| self.step(step.value(), scope, params)),
        )?;
        Ok(self.finish(steps.into_iter().flatten().collect(), scope))
    }

    /// A program of one `validate` step.
    pub fn validator(
        &mut self,
        body: Value<'_>,
        scope: &FileScope,
        params: &Params,
    ) -> Result<Program> {
        self.program(
            &[step_keys::of_flat(functions::VALIDATE.key, body)],
            scope,
            params,
        )
    }

    pub(super) fn finish(&mut self, steps: Vec<CompiledStep>, scope: &FileScope) -> Program {
        let mut crds = scope.crds.clone();
        crds.append(&mut self.module_crds);
        Program {
            steps,
            crds,
            validation: scope.validation,
        }
    }

    pub(super) fn module(
        &mut self,
        label: String,
        module: &Module,
        scope: &FileScope,
        params: &Params,
    ) -> Result<Vec<CompiledStep>> {
        if let Some(start) = self.chain.iter().position(|outer| *outer == label) {
            return Err(Error::new(format!(
                "the modules form a cycle: {} -> {label}",
                self.chain[start..].join(" -> ")
            )));
        }
        if self.chain.len() > MAX_MODULE_DEPTH {
            return Err(Error::new(format!(
                "modules are nested deeper than the limit of {MAX_MODULE_DEPTH}"
            )));
        }
        self.chain.push(label);
        let steps = all_or_first_error(module.steps.iter().map(|written| {
            self.count_step(written.value())?;
            let step = params.substitute_switchable(written.value())?;
            self.step(step.value(), scope, params)
        }));
        self.chain.pop();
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

    /// None if the step is switched off.
    fn step(
        &mut self,
        step: Value<'_>,
        scope: &FileScope,
        params: &Params,
    ) -> Result<Option<CompiledStep>> {
        self.loader.declare_step(step, scope);
        let compiled = self.check_and_build(step, scope, params);
        // It may have stopped before it came to its module, or `with` may be an empty list.
        if !matches!(&compiled, Ok(Some(step)) if step.is_used()) {
            self.loader.unused().declare_step(step, &scope.folder);
        }
        compiled
    }

    fn check_and_build(
        &mut self,
        step: Value<'_>,
        scope: &FileScope,
        params: &Params,
    ) -> Result<Option<CompiledStep>> {
        let body = step_keys::body(step, self.registry)?;
        let frame = Frame {
            name: body.key.to_owned(),
            position: step.position(),
        };
        step_keys::check_options(step).map_err(|error| error.within(&frame))?;
        let locate = |error: Error| error.or_at(body.value.position()).within(&frame);
        if !step_keys::is_off(step) {
            return self
                .build(step, body, scope, params)
                .map(Some)
                .map_err(locate);
        }
        match self.switched_off(|compiler| compiler.build(step, body, scope, params)) {
            Err(error) if body.key != USE && error.has_kind(ErrorKind::UnknownKey) => {
                Err(locate(error))
            }
            _ => Ok(None),
        }
    }

    /// Compiles something that leaves no trace but its declared inputs.
    pub fn switched_off<T>(&mut self, compile: impl FnOnce(&mut Self) -> T) -> T {
        let checkpoint = self.loader.switch_off();
        let crd_count = self.module_crds.len();
        let outcome = compile(self);
        self.module_crds.truncate(crd_count);
        self.loader.restore(checkpoint);
        outcome
    }

    fn build(
        &mut self,
        step: Value<'_>,
        body: StepBody<'_>,
        scope: &FileScope,
        params: &Params,
    ) -> Result<CompiledStep> {
        let StepOptions {
            select,
            except,
            optional,
            ..
        } = config::read_with(step, scope.numbers)?;
        let mut frame = Frame {
            name: body.key.to_owned(),
            position: step.position(),
        };
        let action = if let Some(step_type) = self.registry.step(body.key) {
            let build = Build {
                setup: self.setup(scope, params),
                select: select.as_deref(),
                sources: &self.registry.sources,
            };
            StepAction::Apply((step_type.build)(body.value, &build)?)
        } else {
            let call: UseModule = config::read_with(body.value, scope.numbers)?;
            if let Some(module) = call.file.as_ref().or(call.name.as_ref()) {
                frame.name = format!("{USE} {}", module.value);
            }
            let uses = self.expand(&call, body.value, scope)?;
            if !call.isolated {
                StepAction::Use(uses)
            } else if select.is_none() && except.is_empty() {
                StepAction::UseIsolated(uses)
            } else {
                return Err(Error::new(
                    "an isolated module sees only what it adds, so it takes no `select` or `except`",
                ));
            }
        };
        Ok(CompiledStep {
            frame,
            config: step.to_node(),
            selection: Selection { select, except },
            is_optional: optional,
            action,
        })
    }

    /// The module's steps, once for each entry of `with`.
    fn expand(
        &mut self,
        call: &UseModule,
        body: Value<'_>,
        caller: &FileScope,
    ) -> Result<Vec<Vec<CompiledStep>>> {
        let from_file;
        let callee = match (&call.file, &call.name) {
            (None, Some(name)) => Callee {
                label: format!("{}#{}", caller.name, name.value),
                module: caller.module(name)?,
                scope: caller,
            },
            (Some(file), None) => {
                let name = names::join(&caller.folder, file);
                from_file = self
                    .loader
                    .open_module_file(&name)
                    .map_err(|error| file.locate(error))?;
                let (module, scope) = &from_file;
                self.module_crds.extend(scope.crds.iter().cloned());
                Callee {
                    label: name,
                    module,
                    scope,
                }
            }
            _ => return Err(Error::new("give either `file` or `name`")),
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
                self.loader.declare_as_written(module, scope);
                Err(error)
            }
        }
    }
}

/// Unlike `collect`, it goes on after an error, so that every part of a config declares its inputs.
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
