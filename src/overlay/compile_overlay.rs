//! Compiling a file that holds an overlay. A plan drives the compiler itself.

use super::compile::Compiler;
use super::config_file::{ConfigFile, ConfigKind, read_spec};
use super::program::Program;
use super::registry::Registry;
use super::spec::OverlaySpec;
use crate::config::{self, Arguments, Numbers, Setting};
use crate::diagnostic::{Result, Sink};
use crate::sources::{DeclaredInputs, ExecPermission};

/// An overlay's program, and every file that it names.
pub struct Compiled {
    pub program: Program,
    pub inputs: DeclaredInputs,
}

/// What to do about a required parameter that has no value.
#[derive(Clone, Copy, PartialEq)]
pub enum MissingParams {
    Fail,
    UsePlaceholders,
}

impl ConfigFile {
    pub fn compile_overlay(
        &mut self,
        registry: &Registry,
        settings: &[Setting],
        missing: MissingParams,
        exec: ExecPermission,
        sink: &mut Sink,
    ) -> Result<Compiled> {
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
            Arguments {
                map: given.value(),
                numbers: Numbers::AsTyped,
            },
            self.numbers,
        )?;

        let mut compiler = Compiler::new(registry, &mut self.sandbox, exec, sink);
        let scope = compiler
            .loader
            .open_top_config(self.name.as_deref(), shared, self.numbers)?;
        let steps = compiler.module(scope.name.clone(), &module, &scope, &params)?;
        Ok(Compiled {
            program: compiler.finish(steps, &scope),
            inputs: compiler.loader.take_inputs(),
        })
    }
}
