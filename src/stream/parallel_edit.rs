//! Edits many resources of a [`Stream`] at once, on several threads.
//!
//! Each thread edits its own resources. The edits are then recorded in the order of the jobs, up to
//! the first error, so the history and that error are the same as on one thread.

use krm_yaml::parallel::{Workers, lock};

use super::container::Container;
use super::edit::UnrecordedEdit;
use super::id::ResourceId;
use super::resource::Resource;
use super::store::Stream;
use crate::diagnostic::Result;

/// Something to do to one resource.
pub trait EditJob: Sync {
    fn resource(&self) -> ResourceId;
}

impl EditJob for ResourceId {
    fn resource(&self) -> ResourceId {
        *self
    }
}

/// A resource, and the jobs for it in their order.
struct ResourceJobs<'a, Job> {
    id: ResourceId,
    resource: &'a mut Resource,
    jobs: &'a [Job],
}

impl Stream {
    /// Like calling [`Self::edit`] for each job in turn. If one fails, the step must fail too,
    /// because later jobs may have made edits that are not recorded.
    pub fn edit_each<Job: EditJob>(
        &mut self,
        jobs: &[Job],
        change: impl Fn(&mut Resource, &Job) -> Result<()> + Sync,
    ) -> Result<()> {
        let earlier_changes = self.history.identity_changes.len();
        let outcome = self.edit_each_and_keep_settled(jobs, &change);
        if self.history.identity_changes.len() > earlier_changes {
            lock(&self.indexes).tokens.unsettle_all();
        }
        outcome
    }

    /// Sets `metadata.namespace`, for a caller that updates every reference to the resources. What
    /// was settled about other resources then still holds.
    pub fn move_to_namespace(&mut self, ids: &[ResourceId], namespace: &str) -> Result<()> {
        self.edit_each_and_keep_settled(ids, &|resource, _| resource.set_namespace(namespace))
    }

    /// Like [`Self::edit_each`], but what [`Self::settle`] was told still holds afterwards.
    fn edit_each_and_keep_settled<Job: EditJob>(
        &mut self,
        jobs: &[Job],
        change: &(dyn Fn(&mut Resource, &Job) -> Result<()> + Sync),
    ) -> Result<()> {
        let workers = Workers::for_resources(jobs.len());
        // Jobs are in the order of their ids unless a step has reordered the stream.
        if workers.is_one_thread()
            || !jobs.is_sorted_by_key(Job::resource)
            || self.are_mostly_list_items(jobs)
        {
            return jobs.iter().try_for_each(|job| {
                self.edit_and_keep_settled(job.resource(), |resource| change(resource, job))
            });
        }
        // Building the index again, if a later step needs it, costs less than so many updates.
        if jobs.len() * 2 > self.resources.len() {
            self.names.take();
        }
        let history = &self.history;
        let by_resource = with_their_resources(jobs, &mut self.resources);
        let batches = workers.map_owned_batches(by_resource, |batch| {
            let mut edits = Vec::with_capacity(batch.len());
            for ResourceJobs { id, resource, jobs } in batch {
                let (edit, outcome) = UnrecordedEdit::make(id, resource, history, |resource| {
                    jobs.iter().try_for_each(|job| change(resource, job))
                });
                edits.push(edit);
                if outcome.is_err() {
                    return (edits, outcome);
                }
            }
            (edits, Ok(()))
        });
        for (edits, outcome) in batches {
            for edit in edits {
                self.record(edit);
            }
            outcome?;
        }
        Ok(())
    }

    /// The items of a List share one tree, so threads would contend for its reference count.
    fn are_mostly_list_items(&self, jobs: &[impl EditJob]) -> bool {
        let containers = jobs.iter().map(|job| &self[job.resource()].container);
        let items = containers.filter(|each| matches!(each, Container::List(_) | Container::Item));
        items.count() * 2 > jobs.len()
    }
}

/// `jobs` must be sorted by id, and `resources` indexed by id.
fn with_their_resources<'a, Job: EditJob>(
    jobs: &'a [Job],
    resources: &'a mut [Resource],
) -> Vec<ResourceJobs<'a, Job>> {
    let mut by_resource = Vec::with_capacity(jobs.len());
    let mut remaining = resources.iter_mut();
    let mut next_index = 0;
    for jobs in jobs.chunk_by(|left, right| left.resource() == right.resource()) {
        let id = jobs[0].resource();
        if let Some(resource) = remaining.nth(id.index() - next_index) {
            by_resource.push(ResourceJobs { id, resource, jobs });
        }
        next_index = id.index() + 1;
    }
    by_resource
}
