//! Gets files that are not in the work tree. This layer deals only in files, and knows nothing of
//! resources. It has no network code: it runs the user's `git`, `curl` and `helm`.
//!
//! - `fetcher.rs` is the entry point for everything remote. It fetches each thing once in a run,
//!   through `checkout.rs` (git), `download.rs` (curl) and `chart.rs` (helm).
//! - `template.rs` renders charts, each once in a run, which `chart_inputs.rs` makes safe.
//! - `cache.rs` keeps the results on disk, and `policy.rs` says what a run may do.
//! - `git.rs` runs git in the user's own repository, for `diff --rev`.

mod cache;
mod chart;
mod chart_inputs;
mod checkout;
mod download;
mod fetcher;
pub mod git;
mod parallel;
mod policy;
mod template;

pub use chart::{ChartRequest, HelmProgram};
pub use checkout::{Checkout, GitRequest, is_commit_id};
pub use fetcher::Fetcher;
pub use parallel::{max_children, side_by_side};
pub use policy::{FetchObserver, Network};
pub use template::{RenderReuse, TemplateArgument, TemplateCall, csv_field};
