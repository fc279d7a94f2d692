//! `kubectl overlay derive`: given a vendor's manifests (old) and an edited copy (new), writes an
//! overlay that turns the first into the second, so that the copy need not be kept.
//!
//! `overlay.rs` drives the work:
//!
//! 1. It pairs each old resource with a new one, its *target* (`progress.rs`).
//! 2. It tries steps that explain many differences at once, such as `namespace`, and keeps those
//!    that reduce the differences (`broad_steps.rs`, `images.rs`).
//! 3. It writes patches for what is left (`patches.rs`, `edits.rs`).
//! 4. It runs the overlay, to prove that it gives exactly the new side (`proof.rs`).
//!
//! The steps name list items by key and never by index, so that they still fit the vendor's next
//! release.

mod action;
mod broad_steps;
mod edits;
mod fallbacks;
mod images;
mod item_filter;
mod key_path;
mod lists;
mod overlay;
mod patches;
mod progress;
mod proof;
mod selectors;
mod strings;
mod trial;

pub use overlay::overlay;
