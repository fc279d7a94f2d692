//! The `rename` step: which resources get new names, and then what follows them.

mod claims;
mod earlier_run;
mod fields;
mod names;
mod renames;
mod rewriter;
mod step;

pub use names::has_fixed_name;
pub use step::Rename;
