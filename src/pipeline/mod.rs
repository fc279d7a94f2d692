//! The path that every command takes: read the input, run the steps, check the result, write it.
//!
//! An [`Input`] (`input.rs`) goes through a [`Pipeline`] (`run.rs`) and becomes a
//! [`PipelineOutcome`] (`outcome.rs`); `kustomization.rs` makes an outcome from a built
//! kustomization instead. The outcome is either printed as one text, or laid out as [`OutputFiles`]
//! (`files.rs`, `in_place.rs`, `output_file.rs`). [`Writes`] (`writes.rs`) compares those files
//! with the disk and plans the changes, which [`commit`] makes and `--diff` and `--check` only
//! show.
//!
//! `existing_file.rs`, `prune.rs` and `sops.rs` keep a run from destroying the user's files, and
//! `regenerated_secrets.rs` explains one common reason for `--check` to fail.

mod existing_file;
mod files;
mod in_place;
mod input;
mod kustomization;
mod outcome;
mod output_file;
mod prune;
mod regenerated_secrets;
mod run;
mod sops;
mod writes;

pub use files::{OutputDestination, OutputFiles};
pub use input::{Input, InputReader};
pub use outcome::{PipelineOutcome, Results};
pub use output_file::OutputFile;
pub use prune::{IfEmpty, Prune, Stale, kept_files};
pub use run::Pipeline;
pub use writes::{Completeness, Writes, commit};
