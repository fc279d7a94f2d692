//! The API server's own rules for the built-in kinds.
//!
//! Most are rows in `tables/`, in the format that `row.rs` describes. A rule that compares fields
//! is a function, listed in `by_type.rs`. A rule belongs to the smallest type that holds all the
//! fields it reads, because it runs again only if a value of that type has changed.
//!
//! Each was learnt from a real server: see `scripts/compare-verdicts`.

mod access;
mod admission;
mod autoscalers;
mod by_type;
mod checks;
mod choices;
mod compute_resources;
mod containers;
mod data;
mod definitions;
mod metadata;
mod namespaces;
mod network;
mod pod_annotations;
mod pods;
mod row;
mod services;
mod string_formats;
mod workloads;

pub use by_type::of;
pub use metadata::check_metadata;
