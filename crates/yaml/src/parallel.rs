//! Sharing work among the processor's cores, where there is enough of it.

use std::num::NonZero;
use std::panic::resume_unwind;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread;

/// With fewer resources for it to search or judge, a thread costs more than it saves.
const RESOURCES_PER_THREAD: usize = 400;

/// The same for text to parse.
const BYTES_PER_THREAD: usize = 300 << 10;

/// As much as the main thread has, as walks recurse.
const STACK_BYTES: usize = 8 << 20;

/// Items differ in size, so each thread takes several batches of them.
const BATCHES_PER_THREAD: usize = 16;

/// Asking reads several files, so small jobs never do, and large ones once.
static CORES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));

/// The threads for one job: the calling one, and perhaps others.
///
/// Most jobs take a few milliseconds. A pool would let the caller sleep while its threads start,
/// which costs what they save.
pub struct Workers {
    count: usize,
}

impl Workers {
    pub fn for_resources(count: usize) -> Self {
        Self::at_most(count / RESOURCES_PER_THREAD)
    }

    pub fn for_text(bytes: usize, documents: usize) -> Self {
        Self::at_most(documents.min(bytes / BYTES_PER_THREAD))
    }

    fn at_most(mut threads: usize) -> Self {
        // A plan builds its artifacts side by side already.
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

    /// The results are in the order of the items.
    pub fn map<'a, Item: Sync, Output: Send>(
        &self,
        items: &'a [Item],
        work: impl Fn(&'a Item) -> Output + Sync,
    ) -> Vec<Output> {
        let batches = self.map_batches(items, |batch| batch.iter().map(&work).collect::<Vec<_>>());
        batches.into_iter().flatten().collect()
    }

    /// One result for each batch of items, in their order.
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
                // Where no thread can start, as in a tight container, the caller does it all.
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

/// A thread that panics ends the run, so a poisoned lock tells nothing.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
