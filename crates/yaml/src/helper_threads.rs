//! The threads that help the calling thread with a job of `parallel.rs`.
//!
//! They sleep between jobs. Linux wakes a sleeping thread on an idle core at once, whereas a new
//! thread can wait for milliseconds behind the one that started it, and few jobs take that long.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, TryLockError};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// Helpers get as much stack as the main thread, because tree walks are recursive.
const STACK_BYTES: usize = 8 << 20;

/// A helper that starts this long after the job is done has had no free core to run on.
const LONG_WAIT: Duration = Duration::from_millis(1);

/// After such a wait, the helpers are left out for this many times as long. That limits the time
/// that a run loses on a busy machine.
const PAUSE_PER_WAIT: u32 = 20;

static HELPERS: Mutex<HelperThreads> = Mutex::new(HelperThreads {
    pool: None,
    paused_until: None,
});

struct HelperThreads {
    pool: Option<ThreadPool>,
    paused_until: Option<Instant>,
}

/// Runs `own_part` on this thread, while `count` helpers each run `help` with their number, from 1.
/// The helpers may not be available, so `own_part` must be able to do the whole job.
pub fn run_with_helpers(count: usize, own_part: &mut dyn FnMut(), help: &(dyn Fn(usize) + Sync)) {
    let mut helpers = match HELPERS.try_lock() {
        Ok(helpers) => helpers,
        Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
        // The job that has the helpers may be waiting for this one.
        Err(TryLockError::WouldBlock) => return own_part(),
    };
    let Some(pool) = helpers.pool_of_at_least(count) else {
        return own_part();
    };
    let started = &AtomicUsize::new(0);
    let waiting_since = pool.in_place_scope(|scope| {
        for number in 1..=count {
            scope.spawn(move |_| {
                started.fetch_add(1, Ordering::Relaxed);
                help(number);
            });
        }
        own_part();
        // The scope ends only when each helper has run, even if no work is left for it.
        (started.load(Ordering::Relaxed) < count).then(Instant::now)
    });
    if let Some(since) = waiting_since {
        helpers.note_wait(since.elapsed());
    }
}

impl HelperThreads {
    /// `None` during a pause, or if no threads can be started, as in a container with tight limits.
    fn pool_of_at_least(&mut self, count: usize) -> Option<&ThreadPool> {
        if self.paused_until.is_some_and(|end| Instant::now() < end) {
            return None;
        }
        if self
            .pool
            .as_ref()
            .map_or(0, ThreadPool::current_num_threads)
            < count
        {
            let builder = ThreadPoolBuilder::new().num_threads(count);
            let pool = builder.stack_size(STACK_BYTES).build().ok()?;
            // Sleep until they all run, so that none is left waiting behind this thread.
            pool.broadcast(|_| ());
            self.pool = Some(pool);
        }
        self.pool.as_ref()
    }

    fn note_wait(&mut self, wait: Duration) {
        if wait >= LONG_WAIT {
            self.paused_until = Instant::now().checked_add(wait * PAUSE_PER_WAIT);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_long_wait_pauses_the_helpers() {
        let mut helpers = HelperThreads {
            pool: None,
            paused_until: None,
        };
        helpers.note_wait(LONG_WAIT / 2);
        assert!(helpers.pool_of_at_least(1).is_some());
        helpers.note_wait(Duration::from_secs(3600));
        assert!(helpers.pool_of_at_least(1).is_none());
    }
}
