//! The `labels` step.

mod at_risk;
mod selectors;
mod step;

pub use step::Labels;
