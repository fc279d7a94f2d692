//! Matches each new resource with its old version, so that a diff can show a renamed or moved
//! resource as changed rather than as removed and added.
//!
//! The passes go from certain to uncertain, each on the resources still unmatched: the same
//! identity; a new API group, namespace or generator hash (`web-7g2c6t9hbf`); a move that other
//! resources have made too; and lastly similar names and content (`similarity.rs`).

use std::collections::hash_map::Entry;
use std::hash::Hash;

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashMapExt};
use indexmap::IndexMap;
use krm_kube::Identity;
use krm_kube::kustomization::stable_name;

use super::similarity;
use crate::diagnostic::{Error, Result, Severity};
use crate::stream::Resource;

/// How many of the commonest namespace moves are tried on the unmatched resources.
const MAX_NAMESPACE_MOVES: usize = 4;

/// Which old resource matches which new one, by index.
pub struct ItemPairing {
    /// For each new resource, the index of its old version. `None` if it was added.
    pub partners: Vec<Option<usize>>,
    is_old_taken: Vec<bool>,
}

impl ItemPairing {
    /// The indexes of the old resources that have no match.
    pub fn removed(&self) -> impl Iterator<Item = usize> {
        (0..self.is_old_taken.len()).filter(|&index| !self.is_old_taken[index])
    }

    /// The indexes of the new resources that have no match.
    pub fn added(&self) -> impl Iterator<Item = usize> {
        (0..self.partners.len()).filter(|&index| self.partners[index].is_none())
    }

    fn join(&mut self, old: usize, new: usize) {
        self.partners[new] = Some(old);
        self.is_old_taken[old] = true;
    }
}

/// Matches `old` with `new`. Fails if either side has two resources with the same identity.
pub fn pair<'a>(old: &'a [&'a Resource], new: &'a [&'a Resource]) -> Result<ItemPairing> {
    check_unique(old)?;
    check_unique(new)?;
    let mut pairer = Pairer {
        old,
        new,
        pairing: ItemPairing {
            partners: vec![None; new.len()],
            is_old_taken: vec![false; old.len()],
        },
    };
    // Several resources may share a `generateName`; they are paired in order.
    let full_identity = |identity: &'a Identity| (identity.key(), identity.name_or_generate_name());
    pairer.pair_by(full_identity, full_identity);
    // Allow for a changed API group, and then for a changed namespace.
    pairer.pair_if_unique(|identity| {
        (
            identity.kind(),
            identity.namespace(),
            identity.name_or_generate_name(),
        )
    });
    pairer.pair_if_unique(|identity| {
        (
            identity.kind(),
            identity.group(),
            identity.name_or_generate_name(),
        )
    });
    // The same two passes, ignoring the hash that a generator appends to the name.
    pairer
        .pair_if_unique(|identity| (identity.kind(), identity.namespace(), stable_name(identity)));
    pairer.pair_if_unique(|identity| (identity.kind(), identity.group(), stable_name(identity)));
    for (from, to) in pairer.commonest_moves() {
        pairer.pair_across_move(from, to, Identity::name_or_generate_name);
        pairer.pair_across_move(from, to, stable_name);
    }
    pairer.pair_by_similarity();
    Ok(pairer.pairing)
}

/// Drops each resource that repeats an earlier one exactly, as when two subcharts ship the same
/// ServiceAccount. A cluster would end up with only one of them.
pub fn without_equal_copies<'a>(resources: &[&'a Resource]) -> Vec<&'a Resource> {
    let mut first_of: HashMap<_, &Resource> = HashMap::with_capacity(resources.len());
    let mut distinct = Vec::with_capacity(resources.len());
    for &resource in resources {
        let identity = resource.identity();
        let is_copy = match first_of.entry(identity.key()) {
            // Each resource with a `generateName` is created anew.
            _ if identity.name().is_empty() => false,
            Entry::Occupied(first) => resource.has_same_content(first.get()),
            Entry::Vacant(unseen) => {
                unseen.insert(resource);
                false
            }
        };
        if !is_copy {
            distinct.push(resource);
        }
    }
    distinct
}

fn check_unique(resources: &[&Resource]) -> Result<()> {
    let mut seen = HashMap::with_capacity(resources.len());
    let mut errors = Vec::new();
    for resource in resources
        .iter()
        .filter(|resource| !resource.identity().name().is_empty())
    {
        if let Some(first) = seen.insert(resource.identity().key(), resource) {
            let location = first
                .root()
                .position()
                .map(|position| format!(" at {position}"));
            let message = format!(
                "there is a different resource of this identity{}, so it is not clear which to compare; \
                remove one, or compare one environment at a time",
                location.unwrap_or_default()
            );
            errors.push(resource.diagnostic(Severity::Error, &[], message));
        }
    }
    Error::if_any(errors)
}

struct Pairer<'a> {
    old: &'a [&'a Resource],
    new: &'a [&'a Resource],
    pairing: ItemPairing,
}

/// The indexes of the unpaired resources that share a key.
#[derive(Default)]
struct Group {
    old: Vec<usize>,
    new: Vec<usize>,
}

impl<'a> Pairer<'a> {
    /// Pairs the unpaired resources that have equal keys, in order if there are several.
    fn pair_by<K: Hash + Eq>(
        &mut self,
        old_key: impl Fn(&'a Identity) -> K,
        new_key: impl Fn(&'a Identity) -> K,
    ) {
        for group in self.groups(old_key, new_key) {
            for (old, new) in group.old.into_iter().zip(group.new) {
                self.pairing.join(old, new);
            }
        }
    }

    /// Groups the unpaired resources of both sides by key.
    fn groups<K: Hash + Eq>(
        &self,
        old_key: impl Fn(&'a Identity) -> K,
        new_key: impl Fn(&'a Identity) -> K,
    ) -> Vec<Group> {
        let mut groups: IndexMap<K, Group, RandomState> = IndexMap::default();
        for index in self.pairing.removed() {
            groups
                .entry(old_key(self.old[index].identity()))
                .or_default()
                .old
                .push(index);
        }
        for index in self.pairing.added() {
            groups
                .entry(new_key(self.new[index].identity()))
                .or_default()
                .new
                .push(index);
        }
        groups.into_values().collect()
    }

    /// Pairs resources with equal keys, but only where each side has exactly one with that key.
    fn pair_if_unique<K: Hash + Eq>(&mut self, key: impl Fn(&'a Identity) -> K) {
        for group in self.groups(&key, &key) {
            if let (&[old], &[new]) = (&group.old[..], &group.new[..]) {
                self.pairing.join(old, new);
            }
        }
    }

    /// The `(from, to)` namespace changes among the pairs so far, most frequent first.
    fn commonest_moves(&self) -> Vec<(&'a str, &'a str)> {
        let mut counts: IndexMap<_, usize> = IndexMap::new();
        for (new, partner) in self.new.iter().zip(&self.pairing.partners) {
            let from = partner.map_or("", |old| self.old[old].identity().namespace());
            let to = new.identity().namespace();
            if from != to && !from.is_empty() && !to.is_empty() {
                *counts.entry((from, to)).or_default() += 1;
            }
        }
        counts.sort_by(|_, a, _, b| b.cmp(a));
        counts.into_keys().take(MAX_NAMESPACE_MOVES).collect()
    }

    /// Pairs the resources that match once `from` is replaced by `to`, in both namespace and name.
    /// This finds the Namespace itself, and a ClusterRole that is named after it.
    fn pair_across_move(&mut self, from: &str, to: &'a str, name: fn(&Identity) -> &str) {
        let moved = |identity: &'a Identity| {
            let namespace = if identity.namespace() == from {
                to
            } else {
                identity.namespace()
            };
            (identity.kind(), namespace, name(identity).replace(from, to))
        };
        self.pair_by(moved, |identity| {
            (
                identity.kind(),
                identity.namespace(),
                name(identity).to_owned(),
            )
        });
    }

    /// Pairs the remaining resources of each kind by how similar they are.
    fn pair_by_similarity(&mut self) {
        let kind = |identity: &'a Identity| (identity.kind(), identity.group());
        for group in self.groups(kind, kind) {
            let old: Vec<_> = group.old.iter().map(|&index| self.old[index]).collect();
            let new: Vec<_> = group.new.iter().map(|&index| self.new[index]).collect();
            for (old, new) in similarity::best_pairs(&old, &new) {
                self.pairing.join(group.old[old], group.new[new]);
            }
        }
    }
}
