//! Plans: many artifacts, built side by side, written together, and optionally applied.

mod apply;
mod artifact;
mod build;
mod compile;
mod conflicts;
mod console;
mod each;
mod extension;
mod filter;
mod graph;
mod hooks;
mod messages;
mod options;
mod outputs;
mod render;
mod resolve;
mod show;
mod spec;

pub use console::{Console, Preview};
pub use extension::{Artifact, Context, Extension, Status};
pub use filter::{ArtifactFilter, Shard};
pub use options::{RenderMode, RenderOptions};
pub use render::render;
pub use show::show;
pub use spec::PlanSpec;
