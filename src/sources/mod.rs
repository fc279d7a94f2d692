//! Where resources come from: for the `add` step, and for a plan's artifacts.
//!
//! To add a source: a module here, and a line in `registry.rs`.

mod exec;
mod files;
mod generator;
mod helm;
mod inputs;
mod previous;
mod program;
mod registry;
mod resources;
mod saved;
mod setup;
mod source;

pub use inputs::{DeclaredInputs, Declarer, Switch, Usage, one_or_many};
pub use previous::{OtherOutputs, PreviousOutput};
pub use program::resources_of_program;
pub use registry::BUILT_IN;
pub use saved::SavedResource;
pub use setup::{Environment, ExecPermission, InputFiles, OnError, Setup, Validation};
pub use source::{ResourceSource, SourceConfig, SourceType, build, declare, resources_in_output};
