//! The public API for running Rust code before and after the stages of `render`.
//!
//! A program that embeds this crate implements [`Extension`], for example to send a notification
//! when a run ends. The programs in a plan's `spec.hooks` run at the same points, and get the same
//! [`Context`] as JSON. `hooks.rs` calls both.

use serde::Serialize;

use crate::diagnostic::Error;

/// Code that runs around a plan. Each method does nothing by default, and more may be added.
pub trait Extension {
    /// Before any source runs. An error stops the run.
    fn begin(&mut self, _context: &Context) -> Result<(), Error> {
        Ok(())
    }

    /// With `--apply`, before the first artifact is applied. An error stops the run.
    fn before_apply(&mut self, _context: &Context) -> Result<(), Error> {
        Ok(())
    }

    /// With `--apply`, after the last artifact is applied, or one has failed.
    fn after_apply(&mut self, _context: &Context) -> Result<(), Error> {
        Ok(())
    }

    /// Last, whatever happened, even after a failed `begin` or Ctrl-C.
    fn end(&mut self, _context: &Context) -> Result<(), Error> {
        Ok(())
    }
}

/// The current state of a run. Hook programs get it as JSON.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Context {
    /// The hook point that is being called: `begin`, `beforeApply`, `afterApply` or `end`.
    pub point: &'static str,
    /// The plan's name.
    pub plan: String,
    /// The artifacts that this run is to write.
    pub artifacts: Vec<Artifact>,
    /// What went wrong, after a failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// One artifact of a run: a file or folder of manifests that the plan builds.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Artifact {
    /// The artifact's name, with parameters substituted.
    pub name: String,
    /// Its `output`, as in the plan.
    pub output: String,
    /// How far it has got.
    pub status: Status,
}

/// How far an artifact has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    /// Not built yet.
    Pending,
    /// Built and validated, but not written.
    Built,
    /// Its output is up to date.
    Written,
    /// Written, and applied to the cluster.
    Applied,
    /// It could not be built or applied.
    Failed,
}

/// A point in a run at which hooks are called. There is one for each method of [`Extension`].
#[derive(Clone, Copy, PartialEq)]
pub enum HookPoint {
    Begin,
    BeforeApply,
    AfterApply,
    End,
}

impl HookPoint {
    /// The point's key in `spec.hooks`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Begin => "begin",
            Self::BeforeApply => "beforeApply",
            Self::AfterApply => "afterApply",
            Self::End => "end",
        }
    }

    /// Calls the method of `extension` for this point.
    pub fn call(self, extension: &mut dyn Extension, context: &Context) -> Result<(), Error> {
        match self {
            Self::Begin => extension.begin(context),
            Self::BeforeApply => extension.before_apply(context),
            Self::AfterApply => extension.after_apply(context),
            Self::End => extension.end(context),
        }
    }
}
