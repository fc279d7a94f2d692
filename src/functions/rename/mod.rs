//! The `rename` step, which renames resources and updates the references to them.
//!
//! `step.rs` holds the config and runs the stages. `names.rs` computes each new name,
//! `earlier_run.rs` skips names that already have the prefix or suffix, and `renames.rs` indexes
//! the result. `fields.rs` then updates the fields that are meant for a name, and `rewriter.rs`
//! decides about old names in other text. `claims.rs` warns about volume claims that a renamed
//! StatefulSet loses.

mod claims;
mod earlier_run;
mod fields;
mod names;
mod renames;
mod rewriter;
mod step;

pub use names::has_fixed_name;
pub use step::Rename;
