//! What several steps need.

pub mod embedded;
pub mod follow;
pub mod function;
pub mod metadata;
pub mod overrides;
pub mod paths;
pub mod pattern;
pub mod places;
pub mod text_edits;
pub mod typing;
