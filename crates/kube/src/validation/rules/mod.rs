//! The rules that the API server enforces on built-in kinds beyond their schema, such as
//! "`replicas` may not be negative". Each was learnt from a real server: see
//! `scripts/compare-verdicts`.
//!
//! Most rules are rows in `tables/`. `row.rs` describes their format, and `checks.rs` and
//! `string_formats.rs` hold the checks that a row can name. A rule that compares fields is a
//! function in a file for its area, such as `pods.rs`. `by_type.rs` gathers the rows, the functions
//! and `choices.rs` for each API type. `metadata.rs` applies to every kind.
//!
//! Attach a rule to the smallest type that holds all the fields it reads. After an edit, a rule
//! runs again only if a value of its type has changed.

mod access;
mod admission;
mod autoscalers;
mod by_type;
mod checks;
mod choices;
mod compute_resources;
mod containers;
mod crds_and_api_services;
mod data;
mod metadata;
mod namespaces;
mod network;
mod pod_annotations;
mod pods;
mod row;
mod services;
mod string_formats;
mod workloads;

pub use by_type::for_type;
pub use metadata::check_metadata;
