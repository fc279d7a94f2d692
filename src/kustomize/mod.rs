//! Building a kustomization as `kustomize build` 5.8 does, but without losing comments or layout.
//!
//! All of kustomize's quirks are in here, and nowhere else. [`build`] reads the tree in `layers`,
//! where each kustomization gathers its resources, runs its `generators` and then its
//! `transformers`. What is left for the top is in `finish`.

mod build;
mod fallback;
mod field_config;
mod field_paths;
mod field_specs;
mod field_transformers;
mod files;
mod folded_blocks;
mod generated;
mod generators;
mod id;
mod inline;
mod kustomization;
mod layers;
mod merge;
mod name_references;
mod named_files;
mod options;
mod order;
mod origins;
mod overlays;
mod pattern;
mod plugins;
mod resources;
mod scalars;
mod settings;
mod shared_values;
mod source;
mod target;
mod tracking;
mod transformers;
mod vars;
mod warnings;
mod workspace;

pub use build::{BuiltKustomization, build, build_here};
pub use files::{KUSTOMIZATION_NAMES, kustomization_files};
pub use named_files::named_files;
pub use options::{LoadRestrictor, Options};
pub use source::registry;
