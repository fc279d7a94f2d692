//! Read, run, check, write: the path that every mode takes.
//!
//! An [`Input`] goes through a [`Pipeline`] and becomes an [`PipelineOutcome`]. That is either written as
//! one text, or laid out as [`OutputFiles`], which [`Writes`] turns into planned changes. A preview is
//! those changes, not committed.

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
