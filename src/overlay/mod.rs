//! Compiles an `Overlay` config into a [`Program`] of steps, and runs that program on resources.
//! Plans use the same compiler for the steps of their artifacts.
//!
//! - Reading: `config_file.rs` loads the file, `spec.rs` and `step_keys.rs` describe its keys,
//!   and `registry.rs` lists the steps and sources that it can name.
//! - Compiling: `compile_overlay.rs` drives `compile.rs`, which makes a `program.rs`. `loader.rs`
//!   opens modules and, with `unused.rs`, records every file that the config names.
//! - Running: `run.rs` and `runner.rs` apply the steps, with `computed_step.rs` for those whose values depend on
//!   the resource. `explain.rs` describes their edits, and `idle_steps.rs` finds those with none.
//! - Checking the result: `new_errors.rs`, with `config_line.rs`, and `old_names.rs`.
//! - Other commands: `bundle.rs` is `bundle`, `show.rs` is `show`, and `json_schema.rs` is `schema`,
//!   from which `reference.rs` takes the text of `explain`.

mod bundle;
mod compile;
mod compile_overlay;
mod computed_step;
mod config_file;
mod config_line;
mod explain;
mod idle_steps;
mod json_schema;
mod loader;
mod new_errors;
mod old_names;
mod program;
mod reference;
mod registry;
mod run;
mod runner;
mod show;
mod spec;
mod step_keys;
mod unused;

pub use bundle::bundle;
pub use compile::{Compiler, all_or_first_error};
pub use compile_overlay::{Compiled, MissingParams};
pub use config_file::{ConfigFile, ConfigKind, overlay_of_steps, parameters_in, read_spec};
pub use explain::{Explain, notes_on_step};
pub use idle_steps::idle_steps;
pub use json_schema::json_schema;
pub use loader::FileScope;
pub use new_errors::introduced_errors;
pub use program::Program;
pub use reference::{KeyDescription, Reference};
pub use registry::Registry;
pub use runner::RunResult;
pub use show::{mentions_params, show};
pub use spec::{Module, Shared, StepOptions};

pub use crate::sources::Validation;
