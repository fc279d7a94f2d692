//! What a program built on this crate uses.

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
