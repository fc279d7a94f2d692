//! Runs work that mostly waits for other programs, such as git and Helm, on several threads.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use krm_yaml::parallel::CORES;

/// How many programs may run at once. They also wait for the network and the disk, so a machine with
/// few cores runs more than one on each.
pub fn max_children() -> usize {
    (*CORES).max(8)
}

/// Calls `work` on each job, up to [`max_children`] at once, and returns the results in order.
pub fn side_by_side<Job: Sync, T: Send + Sync>(
    jobs: &[Job],
    work: impl Fn(&Job) -> T + Sync,
) -> Vec<T> {
    let results: Vec<_> = jobs.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let take_jobs = || {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(job) = jobs.get(index) else { return };
            results[index].get_or_init(|| work(job));
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..jobs.len().min(max_children()) {
            // If no thread can be started, this one does all the work.
            let _ = std::thread::Builder::new().spawn_scoped(scope, take_jobs);
        }
        take_jobs();
    });
    results
        .into_iter()
        .filter_map(OnceLock::into_inner)
        .collect()
}
