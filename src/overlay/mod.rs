//! Overlays: checking a config into a program, with its modules expanded, and running it.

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
