//! Reimplements `kustomize build` (version 5.8) without losing comments or layout. It serves
//! `kubectl overlay build`, the `kustomization` source and other commands that take a kustomization
//! folder. All of kustomize's quirks are reproduced here and nowhere else.
//!
//! A *tree* is a kustomization with all its bases and components. A *layer* is the resources that
//! one kustomization of the tree has accumulated. The files fit together as follows:
//!
//! - `build` is the entry point, configured by `options`; `source` calls it for a config. It runs
//!   `layers`, which walks the tree, then the final passes `name_references` (with
//!   `reference_targets`), `vars` and `order`.
//! - `fallback` runs the real kustomize program for a tree with a Go plugin.
//! - `files`, `kustomization`, `settings`, `inline` and `resources` read the input. `named_files`
//!   lists a tree's files without building it. `parsed_files` lets builds share what they have read,
//!   and `edit` changes a kustomization as Flux and Argo CD do.
//! - `remote_url` and `remotes` turn URLs into fetched files, and `prefetch` gets them side by side.
//! - `charts` and `chart_job` render `helmCharts`. `plugin_programs` and `external_plugins` run
//!   functions and exec plugins. `open_api` and `crd_fields` read schemas.
//! - `generators` and `generated` run generators. `field_transformers` and `plugins` set up the
//!   `transformers`, whose patch algorithms are in `merge`; `overlays` runs an Overlay as a plugin.
//! - `id`, `target`, `pattern` and `lookup` select resources. `field_specs`, `field_config` and `field_paths`
//!   select fields in them.
//! - `workspace` holds the state of a build, including `tracking`, `origins` and `warnings`.
//! - `scalars`, `folded_blocks`, `shared_values`, `repeated_keys`, `embedded_text` and `go_json`
//!   reproduce the side effects of how kustomize reads, stores and writes YAML and JSON.

mod build;
mod chart_job;
mod charts;
mod crd_fields;
mod edit;
mod embedded_text;
mod external_plugins;
mod fallback;
mod field_config;
mod field_paths;
mod field_specs;
mod field_transformers;
mod files;
mod folded_blocks;
mod generated;
mod generators;
mod go_json;
mod iam_policy;
mod id;
mod inline;
mod kustomization;
mod layers;
mod lookup;
mod merge;
mod name_references;
mod named_files;
mod open_api;
mod options;
mod order;
mod origins;
mod overlays;
mod parsed_files;
mod pattern;
mod plugin_programs;
mod plugin_runs;
mod plugins;
mod prefetch;
mod reference_targets;
mod remote_url;
mod remotes;
mod repeated_keys;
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

pub use build::{BuiltKustomization, GivenKustomization, build, build_given, build_here};
pub use edit::KustomizationEdit;
pub use files::{KUSTOMIZATION_NAMES, kustomization_files};
pub use named_files::{directly_named_files, named_files, named_files_with};
pub use options::{ConfinedSource, HelmOptions, LoadRestrictor, Options, PluginOptions};
pub use parsed_files::ParsedFiles;
pub use source::registry;
