//! Runs a job on several threads, if it is large enough to gain from them.
//!
//! Parsing a large input uses this, as do searching and validating many resources. [`Workers`]
//! picks the number of threads from the size of the job, and returns the results in input order, so
//! the output does not depend on that number.

use std::num::NonZero;
use std::panic::resume_unwind;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread;

/// A thread with fewer resources than this to search or validate costs more than it saves.
const RESOURCES_PER_THREAD: usize = 400;

/// A thread with less text than this to parse costs more than it saves.
const BYTES_PER_THREAD: usize = 300 << 10;

/// Workers get as much stack as the main thread, because tree walks are recursive.
const STACK_BYTES: usize = 8 << 20;

/// Items differ in size, so the work is cut into several batches per thread to balance the load.
const BATCHES_PER_THREAD: usize = 16;

/// The number of cores. Finding it reads several files, so it is done once, and only for a large
/// job.
pub static CORES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));

/// The threads for one job: the calling thread, and perhaps some started just for this job.
///
/// There is no thread pool because most jobs take a few milliseconds. With a pool the caller would
/// sleep while the threads start, which costs as much time as they save.
pub struct Workers {
    count: usize,
}

impl Workers {
    pub fn for_resources(count: usize) -> Self {
        Self::at_most(count / RESOURCES_PER_THREAD)
    }

    /// For work that takes many times as long for each resource as an edit does.
    pub fn for_slow_items(count: usize) -> Self {
        Self::at_most(count * 8 / RESOURCES_PER_THREAD)
    }

    pub fn for_text(bytes: usize, documents: usize) -> Self {
        Self::at_most(documents.min(bytes / BYTES_PER_THREAD))
    }

    fn at_most(mut threads: usize) -> Self {
        // On a rayon thread, `render` is already building several artifacts in parallel.
        if rayon::current_thread_index().is_some() {
            threads = 1;
        }
        if threads > 1 {
            threads = threads.min(*CORES);
        }
        Self {
            count: threads.max(1),
        }
    }

    /// Calls `work` on each item, and returns the results in the order of the items.
    pub fn map<'a, Item: Sync, Output: Send>(
        &self,
        items: &'a [Item],
        work: impl Fn(&'a Item) -> Output + Sync,
    ) -> Vec<Output> {
        let batches = self.map_batches(items, |batch| batch.iter().map(&work).collect::<Vec<_>>());
        batches.into_iter().flatten().collect()
    }

    /// Calls `work` on consecutive slices of `items`, and returns one result per slice, in order.
    pub fn map_batches<'a, Item: Sync, Output: Send>(
        &self,
        items: &'a [Item],
        work: impl Fn(&'a [Item]) -> Output + Sync,
    ) -> Vec<Output> {
        if self.count == 1 {
            return vec![work(items)];
        }
        let batch_size = items.len().div_ceil(BATCHES_PER_THREAD * self.count);
        let waiting = Mutex::new(items.chunks(batch_size.max(1)).enumerate());
        let take_batches = || -> Vec<_> {
            std::iter::from_fn(|| lock(&waiting).next())
                .map(|(number, batch)| (number, work(batch)))
                .collect()
        };
        let mut done = thread::scope(|scope| {
            let start = |_| {
                let builder = thread::Builder::new().stack_size(STACK_BYTES);
                // If no thread can be started, as in a container with tight limits, the calling
                // thread does all the work.
                builder.spawn_scoped(scope, take_batches).ok()
            };
            let others: Vec<_> = (1..self.count).filter_map(start).collect();
            let mut done = take_batches();
            for other in others {
                done.extend(other.join().unwrap_or_else(|panic| resume_unwind(panic)));
            }
            done
        });
        done.sort_unstable_by_key(|(number, _)| *number);
        done.into_iter().map(|(_, output)| output).collect()
    }
}

/// Locks a mutex and ignores poisoning. A panic in any thread ends the run anyway.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
