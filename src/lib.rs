//! Change Kubernetes manifests without forking them: the library behind `kubectl overlay`.
//!
//! An [`Overlay`] takes manifests as text, and gives text back in which only what it asked for has
//! changed:
//!
//! ```
//! use krm_overlay::Overlay;
//!
//! let overlay = Overlay::parse(
//!     "
//! apiVersion: krm-overlay.dev/v1
//! kind: Overlay
//! spec:
//!   steps:
//!     - namespace: {name: shop}
//! ",
//! )?;
//! let outcome = overlay.apply(
//!     "apiVersion: v1
//! kind: Service
//! metadata:
//!   name: web # the front door
//! ",
//! )?;
//! assert_eq!(
//!     outcome.text(),
//!     "apiVersion: v1
//! kind: Service
//! metadata:
//!   name: web # the front door
//!   namespace: shop
//! "
//! );
//! assert!(outcome.diagnostics().is_empty());
//! # Ok::<(), krm_overlay::Error>(())
//! ```
//!
//! It prints nothing, reads no arguments, and takes no signal and no global thread pool. Each error
//! and warning is a [`Diagnostic`], with its file, line, resource and field. [`Overlay::builder`]
//! takes parameters, and a [`Step`] or [`Source`] of your own.
//!
//! [`App`] is the whole command-line program. Use it to build one with your own steps, sources and
//! [`Extension`]s:
//!
//! ```no_run
//! use krm_overlay::{App, Error, Resource, Step, StepContext};
//!
//! #[derive(serde::Deserialize)]
//! struct Pause {}
//!
//! impl Step for Pause {
//!     fn apply(
//!         &self,
//!         selected: &mut [Resource<'_>],
//!         _: &mut StepContext<'_>,
//!     ) -> Result<(), Error> {
//!         for resource in selected {
//!             resource.set(&["spec", "paused"], true)?;
//!         }
//!         Ok(())
//!     }
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     App::new().step::<Pause>("pause").run()
//! }
//! ```

#![warn(missing_docs)]

/// Makes `cargo test` compile and run the examples in the library's manual page.
#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct Manual;

// The layers, lowest first. Each may use only those listed before it. The blank lines keep rustfmt
// from sorting them.
mod diagnostic;

mod config;

mod fs;

mod process;

mod fetch;

mod stream;

mod diff;

mod sources;

mod functions;

mod overlay;

mod kustomize;

mod pipeline;

mod derive;

mod plan;

mod repo;

mod cli;

mod api;

pub use api::{
    App, Outcome, Overlay, OverlayBuilder, Resource, Source, SourceContext, Step, StepContext,
};
pub use diagnostic::{Diagnostic, Error, ResourceRef, Severity};
pub use plan::{Artifact, Context, Extension, Status};
