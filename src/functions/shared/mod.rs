//! Code that several steps use. It is here because steps may not import each other.
//!
//! - Writing at a JSONPath: `paths`, `typing` (scalar types) and `embedded` (the `in` option).
//! - Updating references: `reference_updater`, `overrides` and `text_edits`.
//! - Others: `function` (external KRM functions), `metadata` (labels and annotations), `pattern`
//!   (regexes) and `places` (the `at` option).

pub mod embedded;
pub mod function;
pub mod metadata;
pub mod overrides;
pub mod paths;
pub mod pattern;
pub mod places;
pub mod reference_updater;
mod string_edit;
pub mod text_edits;
pub mod typing;
