//! The `slice` command, a replacement for kubectl-slice: it splits manifests into one file each.
//!
//! `args.rs` reads kubectl-slice's flags, environment variables and config file. `filter.rs`
//! chooses the documents, and `command.rs` runs them through the usual pipeline. The `slice` step
//! of an overlay is separate, in `functions::slice`, and shares its file name templates.

mod args;
mod command;
mod filter;

pub use args::SliceArgs;
pub use command::run;
