//! The `patch` step, which applies strategic merge patches, JSON patches and JSON merge patches.
//!
//! `config.rs` reads the step's config into one `PatchBody` (`body.rs`) per patch, and `step.rs`
//! finds the places that `edits.rs` applies each to. `strategic.rs` does strategic merges, with
//! `directives.rs` for keys such as `$patch`, `matching.rs` and `lists.rs` for list items, and
//! `choices.rs` for mutually exclusive fields. `json_patch.rs` and `pointer.rs` do JSON patches.
//! Both kinds fail with the `PatchError` of `error.rs`. The user manual is
//! `functions/patch/README.md`.

mod body;
mod choices;
mod config;
mod directives;
mod edits;
mod error;
mod json_patch;
mod lists;
mod matching;
mod pointer;
mod step;
mod strategic;

pub use config::Patch;
