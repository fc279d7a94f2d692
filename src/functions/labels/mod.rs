//! The `labels` step, which sets and removes labels without breaking the selectors that use them.
//!
//! `step.rs` holds the config and edits the labels. `at_risk.rs` then finds the selectors that
//! mention a changed label and what they matched before. `selectors.rs` uses that to update them
//! (with `includeSelectors`), and to report any that no longer match.

mod at_risk;
mod selectors;
mod step;

pub use step::Labels;
