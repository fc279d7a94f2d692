//! An overlay that turns old resources into new ones, written as a person would.
//!
//! Steps that explain many changes at once are tried first, and kept if they bring the resources
//! nearer. What is left becomes patches. Nothing is printed before a run has proved it exact.

mod action;
mod broad_steps;
mod edits;
mod fallbacks;
mod images;
mod key_path;
mod lists;
mod overlay;
mod patches;
mod progress;
mod proof;
mod selectors;
mod strings;
mod trial;
mod unkeyed;

pub use overlay::overlay;
