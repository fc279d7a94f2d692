//! Compiles a whole `Overlay` file: reads its `spec`, binds its parameters and compiles its steps.
//!
//! This is the entry point for everything that runs a single overlay, such as `run`, the KRM
//! function and the library. A plan has many programs, and so calls the [`Compiler`] directly.

use std::path::Path;

use super::compile::Compiler;
use super::config_file::{ConfigFile, ConfigKind, read_spec};
use super::program::Program;
use super::registry::Registry;
use super::spec::{Module, OverlaySpec, Shared};
use crate::config::{self, Numbers, ParamValues, Params, Setting};
use crate::diagnostic::{Result, Sink};
use crate::fs::Sandbox;
use crate::process::Interrupt;
use crate::sources::{DeclaredInputs, Environment, ExecPermission};

/// An overlay that is ready to run.
pub struct Compiled {
    pub program: Program,
    /// Every file that the overlay names. No output may overwrite or prune these.
    pub inputs: DeclaredInputs,
    /// The files that the overlay is allowed to read.
    pub sandbox: Sandbox,
}

impl Compiled {
    /// Wraps a program that was made in code, for a command such as `validate` that has no config.
    pub fn without_config(program: Program) -> Self {
        Self {
            program,
            inputs: DeclaredInputs::default(),
            sandbox: Sandbox::new(Path::new(""), &[]),
        }
    }

    /// The default environment for its steps: stop at the first error, and assume that there is no
    /// previous output.
    pub fn environment(&self, interrupt: Interrupt) -> Environment<'_> {
        Environment::new(&self.sandbox, &self.inputs, interrupt)
    }
}

/// What to do about a required parameter that has no value.
#[derive(Clone, Copy, PartialEq)]
pub enum MissingParams {
    Fail,
    /// Make up a value. For `bundle`, which compiles an overlay without running it.
    UsePlaceholders,
}

impl ConfigFile {
    /// Reads this file as an `Overlay`: its own steps, the rest of its `spec`, and the values of its
    /// parameters. `settings` are those that the user gave.
    pub(super) fn read_overlay(
        &self,
        settings: &[Setting],
        missing: MissingParams,
    ) -> Result<(Module, Shared, Params)> {
        let spec: OverlaySpec = config::read_with(
            read_spec(self.root.value(), ConfigKind::Overlay)?,
            self.numbers,
        )?;
        let (module, shared) = spec.split();
        let mut given = module.params.parse_settings(settings)?;
        if missing == MissingParams::UsePlaceholders {
            module.params.add_placeholders(&mut given);
        }
        let params = module.params.bind(
            ParamValues {
                map: given.value(),
                numbers: Numbers::AsTyped,
            },
            self.numbers,
        )?;
        Ok((module, shared, params))
    }

    /// Compiles this file as an `Overlay`. `settings` are the parameter values that the user gave.
    pub fn compile_overlay(
        mut self,
        registry: &Registry,
        settings: &[Setting],
        missing: MissingParams,
        exec: ExecPermission,
        sink: &mut Sink,
    ) -> Result<Compiled> {
        let (module, shared, params) = self.read_overlay(settings, missing)?;
        let mut compiler = Compiler::new(registry, &mut self.sandbox, exec, &self.fetcher, sink);
        compiler.is_for_bundle = missing == MissingParams::UsePlaceholders;
        let scope = compiler
            .loader
            .open_top_config(self.name.as_deref(), shared, self.numbers)?;
        let steps = compiler.module(scope.name.clone(), &module, &scope, &params)?;
        Ok(Compiled {
            program: compiler.finish(steps, &scope),
            inputs: compiler.loader.take_inputs(),
            sandbox: self.sandbox,
        })
    }
}
