//! [`App`], the public entry point to the command-line program. Our own `main` uses it, and so does
//! anyone who builds a variant of the program with their own steps, sources or extensions.

use std::process::ExitCode;

use super::source::{Source, source_type};
use super::step::{Step, step_type};
use crate::cli;
use crate::kustomize;
use crate::overlay::Registry;
use crate::plan::Extension;

/// The whole `kubectl-overlay` program, to which steps, sources and extensions can be added.
#[must_use]
pub struct App {
    registry: Registry,
    extensions: Vec<Box<dyn Extension>>,
}

impl Default for App {
    fn default() -> Self {
        Self {
            registry: kustomize::registry(),
            extensions: Vec::new(),
        }
    }
}

impl App {
    /// The program with its built-in steps and sources.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a [`Step`] under this key, in place of any built-in one.
    pub fn step<S: Step>(mut self, key: &'static str) -> Self {
        self.registry.add_step(step_type::<S>(key));
        self
    }

    /// Adds a [`Source`] under this key, in place of any built-in one.
    pub fn source<S: Source>(mut self, key: &'static str) -> Self {
        self.registry.add_source(source_type::<S>(key));
        self
    }

    /// Adds code that runs around `render`, after the plan's own hooks.
    pub fn extension(mut self, extension: impl Extension + 'static) -> Self {
        self.extensions.push(Box::new(extension));
        self
    }

    /// Runs the process's command line. Call it once, from `main`.
    pub fn run(mut self) -> ExitCode {
        cli::main(&self.registry, &mut self.extensions)
    }
}
