//! Does each piece of work once, however many threads ask for it.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, OnceLock};

use krm_yaml::parallel::lock;

use crate::diagnostic::Result;

/// The outcome of each request. A thread that asks for one under way waits for it.
pub struct Outcomes<Request, T>(Mutex<HashMap<Request, Arc<OnceLock<Result<T>>>>>);

impl<Request, T> Default for Outcomes<Request, T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<Request: Eq + Hash, T: Clone> Outcomes<Request, T> {
    pub fn get(&self, request: Request, fetch: impl FnOnce() -> Result<T>) -> Result<T> {
        let outcome = lock(&self.0).entry(request).or_default().clone();
        outcome.get_or_init(fetch).clone()
    }
}
