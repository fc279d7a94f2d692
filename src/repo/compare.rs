//! Pairs what two folders deploy, root by root, for `diff`.
//!
//! The new side is built first. The old side takes from it each unit that no changed file reaches,
//! and a kustomization that has no deployers and no changed file is built on neither side.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::deployer::API_GROUP_ENDINGS;
use super::deployment::Deployment;
use super::messages::report_messages;
use super::repository::Repository;
use super::roots::{self, Folders, FoundRoots};
use super::same_files::TwoCopies;
use super::unit::UnitBuilder;
use crate::diagnostic::{Diagnostic, Severity, Sink};
use crate::diff::{ChangedFile, Sides};
use crate::fs::names;
use crate::kustomize;
use crate::overlay::Validation;

/// One side of a comparison.
pub struct FolderSide<'a> {
    /// It may not exist, and then deploys nothing.
    pub folder: PathBuf,
    pub repository: &'a Repository<'a>,
}

#[derive(Default)]
pub struct Comparison {
    pub sides: Vec<Sides>,
    /// The changed files that only something unfollowed uses.
    pub files: Vec<ChangedFile>,
    /// The roots of which some part could not be built, and so is not compared.
    pub failed_roots: Vec<String>,
    /// The errors of the old side. Its warnings are dropped, as nobody can fix them.
    pub old_errors: Vec<Diagnostic>,
}

/// The messages of the new side go to `sink`. `label` names a root in the report, given its path
/// relative to the folders.
pub fn compare(
    old: &FolderSide<'_>,
    new: &FolderSide<'_>,
    label: &dyn Fn(&str) -> String,
    sink: &mut Sink,
) -> Comparison {
    let new_builder = UnitBuilder::remembering(new.repository);
    let mut new_roots = find_changed(new, old, &new_builder, sink);
    let mut old_sink = sink.fork();
    let mut old_roots = find_changed(
        old,
        new,
        &UnitBuilder::reusing(old.repository, &new_builder),
        &mut old_sink,
    );
    // With one root on each side, as for two overlays of a base, its name does not matter.
    if let ([old], [new]) = (&mut old_roots.deployments[..], &new_roots.deployments[..])
        && (old.name == "." || new.name == ".")
    {
        old.name.clone_from(&new.name);
    }
    for deployment in old_roots
        .deployments
        .iter_mut()
        .chain(&mut new_roots.deployments)
    {
        deployment.path = label(&deployment.name);
    }
    new_roots
        .deployments
        .iter_mut()
        .for_each(|root| root.warn_about_written_faults(Validation::default()));
    report_messages(&new_roots.deployments, sink);
    report_messages(&old_roots.deployments, &mut old_sink);

    let mut comparison = Comparison {
        files: changed_files([&old_roots, &new_roots], [old, new]),
        old_errors: old_sink.into_pending(),
        ..Comparison::default()
    };
    comparison
        .old_errors
        .retain(|message| message.severity == Severity::Error);
    let mut pairs: BTreeMap<&str, [Option<&Deployment>; 2]> = BTreeMap::new();
    for (side, roots) in [&old_roots, &new_roots].into_iter().enumerate() {
        for deployment in &roots.deployments {
            pairs.entry(&deployment.path).or_default()[side] = Some(deployment);
        }
    }
    for (root, pair) in pairs {
        if pair
            .iter()
            .flatten()
            .any(|deployment| deployment.has_failed())
        {
            comparison.failed_roots.push(root.to_owned());
        }
        comparison.sides.extend(sides_of(root, pair));
    }
    comparison
}

/// Finds and builds the roots of `side`, but for the kustomizations that are the same in `other`.
fn find_changed(
    side: &FolderSide<'_>,
    other: &FolderSide<'_>,
    builder: &UnitBuilder<'_>,
    sink: &mut Sink,
) -> FoundRoots {
    let canonical = |side: &FolderSide<'_>| side.folder.canonicalize().unwrap_or_default();
    let (top, other_top) = (&side.repository.tree.top, &other.repository.tree.top);
    let copies = TwoCopies {
        from: top,
        to: other_top,
    };
    // Otherwise the two folders are different parts of their repositories.
    let are_versions = top != other_top && copies.counterpart(&canonical(side)) == canonical(other);
    let is_unchanged = |folder: &Path| {
        let files = kustomize::named_files_with(folder, &side.repository.parsed);
        let others =
            kustomize::named_files_with(&copies.counterpart(folder), &other.repository.parsed);
        files.iter().map(|file| copies.counterpart(file)).eq(others)
            && files
                .iter()
                .all(|file| copies.is_same(file) && !may_reach_further(file))
    };
    let paths = Vec::from_iter(side.folder.exists().then(|| side.folder.clone()));
    let folders = Folders {
        paths: &paths,
        is_skipped: are_versions.then_some(&is_unchanged),
        ..Folders::default()
    };
    roots::find(folders, builder, sink)
}

/// Whether a file may hold a deployer or a plugin, which can read files that no kustomization names.
fn may_reach_further(file: &Path) -> bool {
    let text = std::fs::read_to_string(file).unwrap_or_default();
    let markers = API_GROUP_ENDINGS
        .iter()
        .chain(&["krm-overlay.dev", "config.kubernetes.io/function"]);
    file.is_dir() || markers.into_iter().any(|marker| text.contains(marker))
}

/// The resources of one root, as a pair of sides for each of its clusters.
fn sides_of(root: &str, pair: [Option<&Deployment>; 2]) -> Vec<Sides> {
    let units = pair
        .iter()
        .flatten()
        .flat_map(|deployment| &deployment.units);
    let failed: HashSet<_> = units
        .filter(|unit| unit.has_failed)
        .map(|unit| &unit.name)
        .collect();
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
            let cluster = &deployment.units[deployed.unit].cluster;
            let sides = all
                .entry((cluster, deployed.rivals))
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

/// The changed files of charts and other things that were not followed, each with its roots.
fn changed_files(roots: [&FoundRoots; 2], sides: [&FolderSide<'_>; 2]) -> Vec<ChangedFile> {
    let tops = sides.map(|side| &side.repository.tree.top);
    let folders = sides.map(|side| side.folder.canonicalize().unwrap_or_default());
    let mut changed: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for (this, other) in [(0, 1), (1, 0)] {
        let mut users: BTreeMap<&Path, Vec<&str>> = BTreeMap::new();
        for deployment in &roots[this].deployments {
            let left_out = deployment.units.iter().flat_map(|unit| &unit.left_out);
            for path in left_out.flat_map(|why| &why.files) {
                users.entry(path).or_default().push(&deployment.path);
            }
        }
        for chart in &roots[this].unused_charts {
            users.entry(&chart.canonical).or_default();
        }
        for (path, users) in users {
            let (from, to) = if path.starts_with(&folders[this]) && tops[0] == tops[1] {
                (&folders[this], &folders[other])
            } else {
                (tops[this], tops[other])
            };
            for file in (TwoCopies { from, to }).differences(path) {
                let roots = changed.entry(names::below(from, &file)).or_default();
                roots.extend(users.iter().map(|&root| root.to_owned()));
            }
        }
    }
    changed
        .into_iter()
        .map(|(name, roots)| ChangedFile {
            name,
            roots: Vec::from_iter(roots),
        })
        .collect()
}
