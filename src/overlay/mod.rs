//! Overlays: checking a config into a program, with its modules expanded, and running it.

mod bundle;
mod compile;
mod config;
mod explain;
mod run;

pub use bundle::bundle;
pub use compile::{Compiler, Registry, Unit};
pub use config::{Module, Overlay, Shared, StepSchema, config_root, one_step, read_header};
pub use run::{Program, Runner};
