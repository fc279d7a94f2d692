//! Patches as kustomize applies them, which is not quite as kubectl or the RFCs do.

mod json_patch;
mod keyed_items;
mod list_keys;
mod strategic;

pub use json_patch::KustomizeJsonPatch;
pub use strategic::{Merged, directive_of, merge};
