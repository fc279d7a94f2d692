//! [`Fetcher`]: gets each repository, file and chart once in a run, from any number of threads.
//!
//! So every use of a branch in one run sees the same commit, and a remote that is down is waited for
//! only once.

use std::collections::HashMap;
use std::hash::Hash;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use krm_yaml::parallel::lock;

use super::chart::{self, ChartRequest};
use super::checkout::{self, Checkout, GitRequest};
use super::download;
use super::policy::{FetchObserver, FetchPolicy, Network};
use super::template::{RenderReuse, Renders, TemplateCall};
use crate::diagnostic::Result;
use crate::process::{Finished, Interrupt};

/// A handle whose clones share what has been fetched. The default one fetches nothing.
#[derive(Clone, Default)]
pub struct Fetcher(Arc<FetcherState>);

#[derive(Default)]
struct FetcherState {
    policy: FetchPolicy,
    checkouts: Outcomes<GitRequest, Checkout>,
    downloads: Outcomes<String, PathBuf>,
    charts: Outcomes<ChartRequest, PathBuf>,
    renders: Renders,
}

/// The outcome of each request. A thread that asks for one under way waits for it.
struct Outcomes<Request, T>(Mutex<HashMap<Request, Arc<OnceLock<Result<T>>>>>);

impl<Request, T> Default for Outcomes<Request, T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<Request: Eq + Hash, T: Clone> Outcomes<Request, T> {
    fn get(&self, request: Request, fetch: impl FnOnce() -> Result<T>) -> Result<T> {
        let outcome = lock(&self.0).entry(request).or_default().clone();
        outcome.get_or_init(fetch).clone()
    }
}

impl Fetcher {
    pub fn new(
        network: Network,
        reuse: RenderReuse,
        interrupt: Interrupt,
        observer: Option<Box<dyn FetchObserver>>,
    ) -> Self {
        let policy = FetchPolicy {
            network,
            interrupt,
            observer,
        };
        Self(Arc::new(FetcherState {
            policy,
            renders: Renders::new(reuse),
            ..FetcherState::default()
        }))
    }

    pub fn is_online(&self) -> bool {
        self.0.policy.network == Network::Online
    }

    /// Whether the user has given `--offline`.
    pub fn is_offline(&self) -> bool {
        self.0.policy.network == Network::Offline
    }

    pub fn checkout(&self, request: &GitRequest) -> Result<Checkout> {
        let fetch = || checkout::fetch(request, &self.0.policy);
        self.0.checkouts.get(request.without_timeout(), fetch)
    }

    /// The path of the downloaded file.
    pub fn download(&self, url: &str) -> Result<PathBuf> {
        let fetch = || download::fetch(url, &self.0.policy);
        self.0.downloads.get(url.to_owned(), fetch)
    }

    /// The folder of the pulled chart.
    pub fn chart(&self, request: &ChartRequest) -> Result<PathBuf> {
        let fetch = || chart::fetch(request, &self.0.policy);
        self.0.charts.get(request.clone(), fetch)
    }

    /// Runs `helm template`, unless an earlier call has the same result. A non-zero exit status is
    /// not an error here.
    pub fn render(&self, call: &TemplateCall<'_>, interrupt: Interrupt) -> Result<Finished> {
        let what = format!("rendering the chart {}", call.chart_name());
        self.0
            .policy
            .observed(&what, || self.0.renders.render(call, interrupt))
    }
}
