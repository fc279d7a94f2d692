//! Plans, the configs of the `render` and `show` commands. A plan lists artifacts: each is a file
//! or folder of manifests, built from sources and steps. The user manual is `docs/plans.md`.
//!
//! `render.rs` drives these stages, with the settings in `options.rs`. `show.rs` stops after the
//! second.
//!
//! 1. `resolve.rs` turns the config (`spec.rs`) into a list of artifacts (`artifact.rs`), with
//!    `each.rs` for copies, `graph.rs` for dependencies and `filter.rs` for `-l` and `--shard`.
//! 2. `compile.rs` checks the hooks, sources and steps.
//! 3. `build.rs` builds the artifacts in parallel, and `outputs.rs` says where to write and prune.
//! 4. `conflicts.rs` and `apply.rs` check the result and send it to a cluster.
//!
//! `hooks.rs` and `extension.rs` call the user's code around these stages. `messages.rs` and
//! `console.rs` handle what is printed.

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
mod in_memory;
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
pub use in_memory::{InMemoryOptions, build_in_memory};
pub use options::{RenderMode, RenderOptions};
pub use render::render;
pub use show::show;
pub use spec::PlanSpec;
