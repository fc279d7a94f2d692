//! The two patch algorithms as kustomize implements them, which differs in details from kubectl and
//! the RFCs. `transformers::patches` selects the resources and calls them.
//!
//! `json_patch` applies JSON patches. `strategic` applies strategic merge patches, using
//! `list_keys` to look up a list's merge keys and `keyed_items` to pair its items, or `odd_lists` if
//! they cannot be paired.

mod json_patch;
mod keyed_items;
mod list_keys;
mod odd_lists;
mod strategic;

pub use json_patch::KustomizeJsonPatch;
pub use strategic::{Merged, directive_of, merge};
