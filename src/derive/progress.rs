//! The state of `derive`'s search: the steps chosen so far, and how each resource still differs
//! from its target after them.
//!
//! The search is greedy. Other modules propose steps, and [`DeriveProgress::take_best`] keeps a
//! proposal only if it reduces the number of differences.

use krm_kube::{Catalog, KubeVersion};
use krm_yaml::Node;

use super::selectors::Selectors;
use super::trial::Trial;
use crate::diff::{self, Difference, Sameness};
use crate::stream::Resource;

/// An old resource and the new one that it should become.
pub struct ResourcePair<'a> {
    /// The old resource after the steps chosen so far.
    pub current: Resource,
    pub target: &'a Resource,
    pub differences: Vec<Difference>,
}

/// The steps chosen so far, and their effect.
pub struct DeriveProgress<'a> {
    pub trial: Trial<'a>,
    pub steps: Vec<Node>,
    pub pairs: Vec<ResourcePair<'a>>,
    /// The schemas of the built-in kinds and of the old side's CRDs.
    pub catalog: Catalog,
}

/// Proposed steps that have been run, and their result.
struct CandidateSteps {
    steps: Vec<Node>,
    changed: Vec<ChangedPair>,
    /// The number of differences in all pairs.
    distance: usize,
}

/// The new state of a pair that the proposed steps have edited.
struct ChangedPair {
    index: usize,
    current: Resource,
    differences: Vec<Difference>,
}

impl<'a> DeriveProgress<'a> {
    pub fn new(pairs: Vec<(&Resource, &'a Resource)>, trial: Trial<'a>) -> Self {
        let crds = pairs.iter().filter(|(old, _)| old.identity().is_crd());
        let catalog = Catalog::new(crds.map(|(old, _)| old.root()), KubeVersion::NEWEST);
        let pair = |(old, target): (&Resource, &'a Resource)| ResourcePair {
            current: old.clone(),
            differences: differences(old, target, &catalog),
            target,
        };
        Self {
            trial,
            steps: Vec::new(),
            pairs: pairs.into_iter().map(pair).collect(),
            catalog,
        }
    }

    /// A builder of `select` clauses for the resources as they are now.
    pub fn selectors(&self) -> Selectors {
        let identities = self
            .pairs
            .iter()
            .map(|pair| pair.current.identity().clone());
        Selectors::new(
            identities.collect(),
            self.pairs.iter().map(|pair| pair.target.identity()),
        )
    }

    /// The indexes of the pairs that pass a test.
    pub fn indexes(&self, is_wanted: impl Fn(&ResourcePair<'a>) -> bool) -> Vec<usize> {
        (0..self.pairs.len())
            .filter(|&index| is_wanted(&self.pairs[index]))
            .collect()
    }

    /// Runs each variant, which is a list of steps, and keeps the one that leaves the fewest
    /// differences. Keeps none if none reduces them. The earlier variant wins a tie, so pass the
    /// simplest first.
    pub fn take_best(&mut self, variants: impl IntoIterator<Item = Vec<Node>>) {
        let now: usize = self.pairs.iter().map(|pair| pair.differences.len()).sum();
        let mut best: Option<CandidateSteps> = None;
        for steps in variants {
            if let Some(candidate) = self.try_steps(steps, now)
                && candidate.distance < best.as_ref().map_or(now, |best| best.distance)
            {
                let is_perfect = candidate.distance == 0;
                best = Some(candidate);
                if is_perfect {
                    break;
                }
            }
        }
        if let Some(best) = best {
            self.take(best);
        }
    }

    fn take(&mut self, candidate: CandidateSteps) {
        self.steps.extend(candidate.steps);
        for changed in candidate.changed {
            let pair = &mut self.pairs[changed.index];
            pair.current = changed.current;
            pair.differences = changed.differences;
        }
    }

    /// Runs the steps on copies of all resources. `distance` is the present number of differences.
    /// Returns `None` if the steps fail, or give a resource a name or namespace that is neither its
    /// old nor its target one.
    fn try_steps(&self, steps: Vec<Node>, mut distance: usize) -> Option<CandidateSteps> {
        let resources = self.pairs.iter().map(|pair| pair.current.clone());
        let stream = self.trial.run(&steps, resources.collect()).ok()?;
        let mut changed = Vec::new();
        for id in stream.ids() {
            let (pair, resource) = (self.pairs.get(id.index())?, &stream[id]);
            if stream.root_before_edits(id).is_none() {
                continue;
            }
            let [before, after, target] =
                [&pair.current, resource, pair.target].map(Resource::identity);
            if ![before.name(), target.name()].contains(&after.name())
                || ![before.namespace(), target.namespace()].contains(&after.namespace())
            {
                return None;
            }
            let differences = differences(resource, pair.target, &self.catalog);
            distance = distance + differences.len() - pair.differences.len();
            changed.push(ChangedPair {
                index: id.index(),
                current: resource.clone(),
                differences,
            });
        }
        Some(CandidateSteps {
            steps,
            changed,
            distance,
        })
    }
}

fn differences(current: &Resource, target: &Resource, catalog: &Catalog) -> Vec<Difference> {
    let schema = catalog.schema(current.identity());
    diff::differences(
        current.standalone().value(),
        target.standalone().value(),
        schema,
        Sameness::Exact,
    )
}
