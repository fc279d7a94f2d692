//! `slice`: kubectl-slice's command line over our pipeline.

mod args;
mod command;
mod filter;

pub use args::SliceArgs;
pub use command::run;
