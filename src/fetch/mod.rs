//! Gets files that are not in the work tree. This layer deals only in files, and knows nothing of
//! resources. It has no network code: it runs the user's `git`, `curl` and `helm`.
//!
//! - `fetcher.rs` is the entry point for everything remote. It fetches each thing once in a run,
//!   through `checkout.rs` (git), `download.rs` (curl) and `chart.rs` (helm).
//! - `cache.rs` keeps the results on disk, and `policy.rs` says what a run may do.
//! - `git.rs` runs git in the user's own repository, for `diff --rev`.

mod cache;
mod chart;
mod checkout;
mod download;
mod fetcher;
pub mod git;
mod policy;

pub use chart::{ChartRequest, HelmProgram};
pub use checkout::{Checkout, GitRequest, is_commit_id};
pub use fetcher::{Fetcher, side_by_side};
pub use policy::{FetchObserver, Network};
