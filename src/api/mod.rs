//! The public Rust API, which is the only code that must stay compatible between releases.
//!
//! [`Overlay`] applies an overlay to a string, and [`App`] is the whole command-line program. Both
//! can be given a custom [`Step`] or [`Source`]. These types are thin wrappers, so that the layers
//! below can change freely.

mod app;
mod files;
mod overlay;
mod resource;
mod source;
mod step;

pub use app::App;
pub use overlay::{Outcome, Overlay, OverlayBuilder};
pub use resource::Resource;
pub use source::{Source, SourceContext};
pub use step::{Step, StepContext};
