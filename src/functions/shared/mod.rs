//! What several steps need.

pub mod embedded;
pub mod function;
pub mod metadata;
pub mod overrides;
pub mod paths;
pub mod pattern;
pub mod places;
pub mod reference_updater;
pub mod text_edits;
pub mod typing;
