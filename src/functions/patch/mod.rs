//! The `patch` step.

mod body;
mod choices;
mod config;
mod directives;
mod error;
mod json_patch;
mod lists;
mod matching;
mod pointer;
mod step;
mod strategic;

pub use config::Patch;
