//! Runs a job on several threads, if it is large enough to gain from them.
//!
//! Parsing a large input uses this, as do searching, editing, validating and writing many
//! resources. [`Workers`] picks the number of threads from the size of the job, and returns the
//! results in input order, so the output does not depend on that number.

use std::num::NonZero;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread;

use super::helper_threads::run_with_helpers;

/// Using one more thread costs about as much time as working on this many resources.
const THREAD_COST_IN_RESOURCES: usize = 50;

/// Using one more thread costs about as much time as parsing this much text.
const THREAD_COST_IN_BYTES: usize = 50 << 10;

/// Items differ in size, so the work is cut into several batches per thread to balance the load.
const BATCHES_PER_THREAD: usize = 16;

/// The number of cores. Finding it reads several files, so it is done once, and only for a large
/// job.
pub static CORES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));

/// The threads for one job: the calling thread, and perhaps some helpers.
///
/// Most jobs take a few milliseconds. So the caller works too, instead of sleeping until the
/// helpers have woken up, as it would with rayon's parallel iterators.
pub struct Workers {
    count: usize,
}

impl Workers {
    pub fn for_resources(count: usize) -> Self {
        Self::at_most(best_thread_count(count, THREAD_COST_IN_RESOURCES))
    }

    /// For work that takes many times as long for each resource as an edit does.
    pub fn for_slow_items(count: usize) -> Self {
        Self::for_resources(count * 4)
    }

    pub fn for_text(bytes: usize, documents: usize) -> Self {
        Self::at_most(documents.min(best_thread_count(bytes, THREAD_COST_IN_BYTES)))
    }

    fn at_most(mut threads: usize) -> Self {
        // A rayon thread is already one of several, as when `render` builds many artifacts.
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

    pub fn is_one_thread(&self) -> bool {
        self.count == 1
    }

    /// Calls `work` on each item, and returns the results in the order of the items.
    pub fn map<'a, Item: Sync, Output: Send>(
        &self,
        items: &'a [Item],
        work: impl Fn(&'a Item) -> Output + Sync,
    ) -> Vec<Output> {
        let batches = self.map_batches(items, |batch| batch.iter().map(&work).collect::<Vec<_>>());
        joined(batches)
    }

    /// Like [`Self::map`], for `work` that returns any number of results for an item.
    pub fn flat_map<'a, Item: Sync, Outputs: IntoIterator<Item: Send>>(
        &self,
        items: &'a [Item],
        work: impl Fn(&'a Item) -> Outputs + Sync,
    ) -> Vec<Outputs::Item> {
        joined(self.map_batches(items, |batch| batch.iter().flat_map(&work).collect()))
    }

    /// Calls `work` on consecutive slices of `items`, and returns one result per slice, in order.
    pub fn map_batches<'a, Item: Sync, Output: Send>(
        &self,
        items: &'a [Item],
        work: impl Fn(&'a [Item]) -> Output + Sync,
    ) -> Vec<Output> {
        self.map_batches_during(|| {}, items, work)
    }

    /// Like [`Self::map_batches`], but the calling thread first runs `own_task`, while the helpers
    /// start on the items.
    pub fn map_batches_during<'a, Item: Sync, Output: Send>(
        &self,
        mut own_task: impl FnMut(),
        items: &'a [Item],
        work: impl Fn(&'a [Item]) -> Output + Sync,
    ) -> Vec<Output> {
        if self.is_one_thread() {
            own_task();
            return vec![work(items)];
        }
        let batches = items.chunks(self.batch_size(items.len()));
        self.share(&mut own_task, batches, work)
    }

    /// Like [`Self::map_batches`], for `work` that consumes its items.
    pub fn map_owned_batches<Item: Send, Output: Send>(
        &self,
        items: Vec<Item>,
        work: impl Fn(Vec<Item>) -> Output + Sync,
    ) -> Vec<Output> {
        if self.is_one_thread() {
            return vec![work(items)];
        }
        let batch_size = self.batch_size(items.len());
        let mut rest = items.into_iter();
        let batches = std::iter::from_fn(|| {
            let batch: Vec<_> = rest.by_ref().take(batch_size).collect();
            (!batch.is_empty()).then_some(batch)
        });
        self.share(&mut || {}, batches, work)
    }

    fn batch_size(&self, items: usize) -> usize {
        items.div_ceil(BATCHES_PER_THREAD * self.count).max(1)
    }

    fn share<Batch: Send, Output: Send>(
        &self,
        own_task: &mut dyn FnMut(),
        batches: impl Iterator<Item = Batch>,
        work: impl Fn(Batch) -> Output + Sync,
    ) -> Vec<Output> {
        let waiting: Vec<_> = batches.map(|batch| Mutex::new(Some(batch))).collect();
        let outputs: Vec<_> = waiting.iter().map(|_| Mutex::new(None)).collect();
        // Each thread starts at its own part of the items, which its cache may still hold from the
        // last job. It then helps with the other parts.
        let take_batches = |thread: usize| {
            let start = waiting.len() * thread / self.count;
            for index in (start..waiting.len()).chain((0..start).rev()) {
                let batch = lock(&waiting[index]).take();
                if let Some(batch) = batch {
                    *lock(&outputs[index]) = Some(work(batch));
                }
            }
        };
        let mut own_part = || {
            own_task();
            take_batches(0);
        };
        run_with_helpers(self.count - 1, &mut own_part, &take_batches);
        outputs
            .iter()
            .filter_map(|output| lock(output).take())
            .collect()
    }
}

/// The number of threads for which `work / threads + cost_of_thread * threads` is least.
fn best_thread_count(work: usize, cost_of_thread: usize) -> usize {
    (work / cost_of_thread).isqrt()
}

/// Joins the results of batches into one list.
pub fn joined<T>(batches: Vec<Vec<T>>) -> Vec<T> {
    let total: usize = batches.iter().map(Vec::len).sum();
    let mut batches = batches.into_iter();
    let mut all = batches.next().unwrap_or_default();
    all.reserve_exact(total - all.len());
    for mut batch in batches {
        all.append(&mut batch);
    }
    all
}

/// Locks a mutex and ignores poisoning. A panic in any thread ends the run anyway.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_their_order_with_any_number_of_threads() {
        for count in [1, 2, 5, 3] {
            let workers = Workers { count };
            for length in [0, 1, 1000] {
                let items: Vec<usize> = (0..length).collect();
                assert_eq!(workers.map(&items, |&item| item), items);
                let even = workers.flat_map(&items, |&item| (item % 2 == 0).then_some(item));
                assert_eq!(even, Vec::from_iter((0..length).step_by(2)));
                let batches = workers.map_owned_batches(items.clone(), |batch| batch);
                assert_eq!(joined(batches), items);
            }
        }
    }

    #[test]
    fn a_job_can_start_another() {
        let items: Vec<usize> = (0..100).collect();
        let count_items = |_: &usize| Workers { count: 2 }.map(&items, |_| ()).len();
        assert_eq!(Workers { count: 2 }.map(&items, count_items), [100; 100]);
    }

    #[test]
    fn the_callers_own_task_runs_once_on_its_thread() {
        for count in [1, 3] {
            let mut threads = Vec::new();
            let note_thread = || threads.push(thread::current().id());
            Workers { count }.map_batches_during(note_thread, &[0; 100], |_| ());
            assert_eq!(threads, [thread::current().id()]);
        }
    }
}
