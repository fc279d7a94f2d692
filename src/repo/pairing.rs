//! Sorts the resources of two built folders into the pairs of sides that `diff` compares: one for
//! each root and cluster.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use indexmap::IndexMap;

use super::deployment::{Deployment, file_of};
use super::same_files::TwoCopies;
use super::unfollowed_files::BuiltSide;
use crate::diff::Sides;

pub fn sides(built: &[BuiltSide<'_>; 2]) -> Vec<Sides> {
    let [old, new] = built;
    let dormant = [deployed_files(new, old), deployed_files(old, new)];
    let mut pairs: BTreeMap<&str, [Option<&Deployment>; 2]> = BTreeMap::new();
    for (index, side) in built.iter().enumerate() {
        for deployment in &side.roots.deployments {
            pairs.entry(&deployment.path).or_default()[index] = Some(deployment);
        }
    }
    pairs
        .into_iter()
        .flat_map(|(root, pair)| sides_of(root, pair, &dormant))
        .collect()
}

/// The files that the deployers of `side` read, as canonical paths in `other`.
fn deployed_files(side: &BuiltSide<'_>, other: &BuiltSide<'_>) -> HashSet<PathBuf> {
    let copies = TwoCopies {
        from: &side.repository.tree.top,
        to: &other.repository.tree.top,
    };
    let units = side.roots.deployments.iter().flat_map(|root| &root.units);
    let inputs = units
        .filter(|unit| unit.parent.is_some())
        .flat_map(|unit| &unit.inputs);
    inputs.map(|file| copies.counterpart(file)).collect()
}

/// The resources of one root, as a pair of sides for each of its clusters. `dormant` has, for each
/// side, the files that a deployer reads on the other one.
fn sides_of(
    root: &str,
    pair: [Option<&Deployment>; 2],
    dormant: &[HashSet<PathBuf>; 2],
) -> Vec<Sides> {
    let units = pair
        .iter()
        .flatten()
        .flat_map(|deployment| &deployment.units);
    let failed: HashSet<_> = units
        .filter(|unit| unit.has_failed)
        .map(|unit| &unit.name)
        .collect();
    // A loose manifest must not pair with one that a deployer reads, or the change would not show.
    let splits_own_files = pair
        .iter()
        .flatten()
        .any(|deployment| deployment.is_loose && deployment.units.len() > 1);
    let mut all: IndexMap<_, Sides> = IndexMap::new();
    for (is_new, deployment) in [false, true].into_iter().zip(pair) {
        let Some(deployment) = deployment else {
            continue;
        };
        for deployed in deployment.resources() {
            // What a failed unit deploys on the other side has not been added or removed.
            if deployment
                .chain(deployed.unit)
                .any(|unit| failed.contains(&unit.name))
            {
                continue;
            }
            // A file that its deployer no longer reads is still in the repository, but not deployed.
            let is_loose = deployment.is_loose && deployed.unit == 0;
            let is_dormant = || {
                let files = &dormant[usize::from(is_new)];
                !files.is_empty()
                    && file_of(deployed.resource).is_some_and(|file| files.contains(&file))
            };
            if is_loose && is_dormant() {
                continue;
            }
            let cluster = &deployment.units[deployed.unit].cluster;
            let sides = all
                .entry((
                    cluster,
                    deployed.rivals,
                    deployed.unit == 0 && splits_own_files,
                ))
                .or_insert_with(|| Sides {
                    title: (!cluster.is_empty()).then(|| cluster.clone()),
                    root: Some(root.to_owned()),
                    ..Sides::default()
                });
            if is_new {
                &mut sides.new
            } else {
                &mut sides.old
            }
            .push(deployed.resource.clone());
        }
    }
    all.into_values().collect()
}
