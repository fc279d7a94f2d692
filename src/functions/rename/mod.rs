//! The `rename` step: which resources get new names, and then what follows them.

mod claims;
mod earlier_run;
mod fields;
mod names;
mod renames;
mod step;
mod verdicts;

pub use names::has_fixed_name;
pub use step::Rename;
