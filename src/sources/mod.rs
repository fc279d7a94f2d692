//! Sources: the ways in which the `add` step and a plan's artifacts get resources, such as
//! `files: [app/*.yaml]` or `helm: {chart: ./web}`.
//!
//! `source.rs` defines what a source is, and `registry.rs` lists the built-in ones: `files.rs`,
//! `resources.rs`, `generator.rs`, and `helm.rs` and `exec.rs`, which share `program.rs`. To add a
//! source, write a module and list it in `registry.rs`. The other files serve steps too: `setup.rs`
//! is the context that both get, `inputs.rs` records the files that a config names, and
//! `previous.rs` and `saved.rs` read an earlier run's output for the `preserve` step.

mod exec;
mod files;
mod generator;
mod git;
mod helm;
mod inputs;
mod previous;
mod program;
mod registry;
mod resources;
mod saved;
mod setup;
mod source;

pub use files::FilesSource;
pub use git::{ConfigCommit, declare_git_files};
pub use inputs::{DeclaredInputs, Declarer, Switch, Usage, one_or_many};
pub use previous::{OtherOutputs, PreviousOutput};
pub use program::resources_of_program;
pub use registry::BUILT_IN;
pub use saved::SavedResource;
pub use setup::{Environment, ExecPermission, InputFiles, OnError, Setup, Validation};
pub use source::{ResourceSource, SourceConfig, SourceType, build, declare, resources_in_output};
