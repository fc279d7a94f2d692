//! What a run may do to get a remote file, and how it shows that work to the user.

use crate::diagnostic::{Error, Result, without_credentials};
use crate::process::Interrupt;

/// Whether remotes may be asked for anything.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Network {
    /// Not even the cache is read. A KRM function must give the same result anywhere.
    #[default]
    Forbidden,
    /// `--offline`: only the cache is read.
    Offline,
    Online,
}

/// Shows fetches and renders on a terminal.
pub trait FetchObserver: Send + Sync {
    /// `what` is a phrase such as `fetching URL`, without credentials.
    fn started(&self, what: &str);
    fn finished(&self, what: &str);
    /// Keeps the terminal free while `prompt` runs, which may ask for a password.
    fn with_terminal(&self, prompt: &mut dyn FnMut());
}

#[derive(Default)]
pub struct FetchPolicy {
    pub network: Network,
    pub interrupt: Interrupt,
    /// `None` if there is no terminal, so that nobody could answer a prompt.
    pub observer: Option<Box<dyn FetchObserver>>,
}

impl FetchPolicy {
    pub fn check_not_forbidden(&self, what: &str) -> Result<()> {
        if self.network == Network::Forbidden {
            return Err(Error::new(format!(
                "{what} is remote, and a KRM function fetches nothing; \
                put it into the config with `kubectl overlay bundle`"
            )));
        }
        Ok(())
    }

    /// Runs `fetch`, which needs the network, or fails under `--offline`.
    pub fn online<T>(&self, what: &str, fetch: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.network != Network::Online {
            return Err(Error::new(format!(
                "{what} is not in the cache; run once without --offline to fetch it"
            )));
        }
        self.observed(&format!("fetching {what}"), fetch)
    }

    /// Runs `work`, and meanwhile shows `what` on the terminal.
    pub fn observed<T>(&self, what: &str, work: impl FnOnce() -> T) -> T {
        let Some(observer) = &self.observer else {
            return work();
        };
        let what = without_credentials(what);
        observer.started(&what);
        let outcome = work();
        observer.finished(&what);
        outcome
    }
}
