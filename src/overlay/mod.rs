//! Compiles an `Overlay` config into a [`Program`] of steps, and runs that program on resources.
//! Plans use the same compiler for the steps of their artifacts.
//!
//! - Reading: `config_file.rs` loads the file, `spec.rs` and `step_keys.rs` describe its keys,
//!   and `registry.rs` lists the steps and sources that it can name.
//! - Compiling: `compile_overlay.rs` drives `compile.rs`, which makes a `program.rs`. `loader.rs`
//!   opens modules and, with `unused.rs`, records every file that the config names.
//! - Running: `run.rs` applies the steps, and `explain.rs` describes their edits.
//! - Checking the result: `new_errors.rs`, with `config_line.rs`, and `old_names.rs`.
//! - Other commands: `bundle.rs` is `bundle`, and `json_schema.rs` is `schema`.

mod bundle;
mod compile;
mod compile_overlay;
mod config_file;
mod config_line;
mod explain;
mod json_schema;
mod loader;
mod new_errors;
mod old_names;
mod program;
mod registry;
mod run;
mod spec;
mod step_keys;
mod unused;

pub use bundle::bundle;
pub use compile::{Compiler, all_or_first_error};
pub use compile_overlay::{Compiled, MissingParams};
pub use config_file::{ConfigFile, ConfigKind, overlay_of_steps, parameters_in, read_spec};
pub use explain::notes_on_step;
pub use json_schema::json_schema;
pub use loader::FileScope;
pub use new_errors::introduced_errors;
pub use program::Program;
pub use registry::Registry;
pub use run::{Explain, RunResult};
pub use spec::{Module, Shared, StepOptions};

pub use crate::sources::Validation;
