//! Plans: many artifacts, built side by side, written together, and optionally applied.

mod build;
mod config;
mod hooks;
mod progress;
mod render;
mod resolve;

pub use config::Plan;
pub use hooks::{Artifact, Context, Extension, Status};
pub use render::{Options, Writing, render};
pub use resolve::{Choice, Resolved, Shard};
