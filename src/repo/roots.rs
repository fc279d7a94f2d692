//! Finds the roots of a folder, and builds each with all that it deploys.
//!
//! Only a build shows which folders a deployer uses. So every candidate from `survey.rs` is built,
//! the outermost first, and those that another turns out to use are dropped.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::deployment::{Deployment, Unit};
use super::follow::follow;
use super::loose::{self, LooseFile};
use super::recipe::{Obstacle, Recipe, RecipePart};
use super::repository::Repository;
use super::survey::{FoundPath, Survey};
use super::unit::{UnitBuild, UnitBuilder};
use super::{flux, plans};
use crate::diagnostic::{Diagnostic, Frame, Result, Severity, Sink, some_of};
use crate::fs::{self, names};
use crate::kustomize;
use crate::stream::Resource;

/// Where to look for roots.
#[derive(Default)]
pub struct Folders<'a> {
    pub paths: &'a [PathBuf],
    /// The canonical path of a folder to pass over, such as the output.
    pub excluded: Option<&'a Path>,
    /// Resources from elsewhere, which count as loose manifests.
    pub more_resources: Vec<Resource>,
    /// Says of a kustomization's folder that its result is not needed.
    pub is_skipped: Option<&'a (dyn Fn(&Path) -> bool + Sync)>,
}

/// The deployments of a folder's roots, sorted by name.
pub struct FoundRoots {
    pub deployments: Vec<Deployment>,
    /// The charts that nothing deploys.
    pub unused_charts: Vec<FoundPath>,
}

pub fn build_all(
    folders: Folders<'_>,
    repository: &Repository<'_>,
    sink: &mut Sink,
) -> Vec<Deployment> {
    let found = find(folders, &UnitBuilder::new(repository), sink);
    if !found.unused_charts.is_empty() {
        let charts = Vec::from_iter(found.unused_charts.iter().map(FoundPath::shown));
        let message = format!(
            "not followed: {}: a Helm chart is rendered only where something here deploys it",
            some_of(&charts)
        );
        sink.report(Diagnostic::new(Severity::Info, message));
    }
    found.deployments
}

/// Builds one folder as a root: its kustomization, or else its files as Flux would.
pub fn build_folder(folder: &Path, repository: &Repository<'_>, sink: &Sink) -> Result<Deployment> {
    let canonical = fs::real_path(folder)?;
    let tree = repository.tree.clone();
    let name = names::below(&tree.top, &canonical);
    let part = if kustomize::kustomization_files(&canonical).next().is_some() {
        RecipePart::Root { tree, folder: name }
    } else {
        tree.resolve(&name)?;
        let (content, _) = flux::kustomization::found_or_made(&canonical, &tree, repository)?;
        RecipePart::Kustomization {
            tree,
            folder: name,
            content,
        }
    };
    let root = FoundPath {
        canonical,
        name: ".".to_owned(),
        path: folder.to_owned(),
    };
    Ok(build_root(&root, part, &UnitBuilder::new(repository), sink))
}

fn build_root(
    root: &FoundPath,
    part: RecipePart,
    builder: &UnitBuilder<'_>,
    sink: &Sink,
) -> Deployment {
    let mut own_sink = sink.fork();
    let mut unit = Unit {
        may_have_placeholders: true,
        ..Unit::default()
    };
    let recipe = Recipe {
        parts: vec![part],
        ..Recipe::default()
    };
    let frame = Frame {
        name: root.shown(),
        position: None,
    };
    match builder.build(&recipe, &frame, &mut own_sink) {
        Ok((build, inputs)) => (unit.build, unit.inputs) = (build, inputs),
        Err(Obstacle::NotFollowed(why)) => unit.left_out.push(why),
        Err(Obstacle::Failed(error)) => {
            unit.has_failed = true;
            own_sink.report_error(error);
        }
    }
    let mut deployment = Deployment {
        name: root.name.clone(),
        path: root.shown(),
        is_loose: false,
        units: vec![unit],
        messages: own_sink.into_pending(),
    };
    follow(&mut deployment, builder, sink);
    deployment
}

/// A candidate that has been built.
struct Candidate {
    /// The canonical path of its kustomization or plan.
    file: PathBuf,
    deployment: Deployment,
}

pub fn find(folders: Folders<'_>, builder: &UnitBuilder<'_>, sink: &mut Sink) -> FoundRoots {
    let repository = builder.repository;
    let survey = Survey::of(folders.paths, folders.excluded, repository);
    survey
        .errors
        .iter()
        .for_each(|error| sink.report_error(error.clone()));
    let mut used = UsedFiles::default();
    let mut candidates: Vec<_> = survey
        .plans
        .iter()
        .map(|plan| Candidate {
            file: plan.canonical.clone(),
            deployment: plans::build(plan, builder, sink),
        })
        .collect();
    used.extend(candidates.iter().map(|plan| &plan.deployment));

    // Loose deployers often lead to most kustomizations, which then need no build of their own.
    let mut files = loose::read(&survey, folders.more_resources, repository, sink);
    files.retain(|file| !used.has(&file.found.canonical));
    let mut loose_roots = build_loose(&mut files, builder, sink);
    used.extend(&loose_roots);

    let mut by_depth: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for file in &survey.kustomizations {
        by_depth
            .entry(file.canonical.components().count())
            .or_default()
            .push(file);
    }
    for wave in by_depth.into_values() {
        let unused = wave
            .into_par_iter()
            .with_max_len(1)
            .filter(|file| !used.has(&file.canonical));
        let built: Vec<_> = unused
            .filter_map(|file| build_kustomization(file, folders.is_skipped, builder, sink))
            .collect();
        used.extend(built.iter().map(|candidate| &candidate.deployment));
        candidates.extend(built);
    }

    // A kustomization may deploy the loose deployers that have stood in for it so far.
    let mut deployments = without_used_candidates(candidates);
    let mut by_others = UsedFiles::default();
    by_others.extend(&deployments);
    let count = files.len();
    files.retain(|file| !by_others.has(&file.found.canonical));
    if files.len() < count {
        loose_roots = build_loose(&mut files, builder, sink);
    }
    for mut root in loose_roots {
        if deployments.iter().any(|other| other.name == root.name) {
            root.name += " (other files)";
            root.path += " (other files)";
        }
        deployments.push(root);
    }
    deployments.sort_by(|left, right| left.path.cmp(&right.path));
    let mut unused_charts = survey.charts;
    unused_charts.retain(|chart| !used.has(&chart.canonical.join("Chart.yaml")));
    FoundRoots {
        deployments,
        unused_charts,
    }
}

fn build_kustomization(
    file: &FoundPath,
    is_skipped: Option<&(dyn Fn(&Path) -> bool + Sync)>,
    builder: &UnitBuilder<'_>,
    sink: &Sink,
) -> Option<Candidate> {
    let root = file.parent();
    // The file may be a symlink to another folder.
    let folder = root.path.join(".").canonicalize().ok()?;
    if is_skipped.is_some_and(|is_skipped| is_skipped(&folder)) {
        return None;
    }
    let tree = builder.repository.tree.clone();
    let part = RecipePart::Root {
        folder: names::below(&tree.top, &folder),
        tree,
    };
    let mut deployment = build_root(&root, part, builder, sink);
    // `clusters/prod/flux-system` is only the way into `clusters/prod`, which is the better name.
    let own_folders = deployment
        .units
        .iter()
        .filter_map(|unit| unit.own_folder.as_ref());
    if let Some(levels) = own_folders
        .filter_map(|own| folder.ancestors().position(|above| above == own))
        .max()
    {
        let outer = (0..levels).fold(root, |inner, _| {
            if inner.name == "." {
                inner
            } else {
                inner.parent()
            }
        });
        (deployment.path, deployment.name) = (outer.shown(), outer.name);
    }
    Some(Candidate {
        file: file.canonical.clone(),
        deployment,
    })
}

/// Drops each candidate that a remaining one uses. Of two that use each other, the first stays.
fn without_used_candidates(candidates: Vec<Candidate>) -> Vec<Deployment> {
    let mut users: HashMap<&Path, Vec<usize>> = HashMap::new();
    for (index, candidate) in candidates.iter().enumerate() {
        for path in paths_used_by(&candidate.deployment) {
            users.entry(path).or_default().push(index);
        }
    }
    let mut is_kept = vec![true; candidates.len()];
    for (index, candidate) in candidates.iter().enumerate().rev() {
        let mut of_file = candidate
            .file
            .ancestors()
            .filter_map(|path| users.get(path))
            .flatten();
        is_kept[index] = !of_file.any(|&user| user != index && is_kept[user]);
    }
    let kept = candidates
        .into_iter()
        .zip(is_kept)
        .filter(|(_, is_kept)| *is_kept);
    kept.map(|(candidate, _)| candidate.deployment).collect()
}

/// Builds the roots of the loose manifests, and removes the files that their deployers lead to.
fn build_loose(
    files: &mut Vec<LooseFile>,
    builder: &UnitBuilder<'_>,
    sink: &Sink,
) -> Vec<Deployment> {
    loop {
        let build = |(root, members): (FoundPath, Vec<&LooseFile>)| {
            let resources = members
                .iter()
                .flat_map(|file| file.resources.iter().cloned())
                .collect();
            let mut deployment = Deployment {
                path: root.shown(),
                name: root.name,
                is_loose: true,
                units: vec![Unit {
                    build: Arc::new(UnitBuild::of_resources(resources, Vec::new())),
                    has_failed: members.iter().any(|file| file.has_failed()),
                    may_have_placeholders: true,
                    ..Unit::default()
                }],
                messages: members
                    .iter()
                    .flat_map(|file| file.messages.iter().cloned())
                    .collect(),
            };
            follow(&mut deployment, builder, sink);
            deployment
        };
        let mut roots: Vec<_> = loose::grouped(files)
            .into_par_iter()
            .with_max_len(1)
            .map(build)
            .collect();
        let count = files.len();
        loose::remove_deployed(files, &roots);
        if files.len() == count {
            for (root, (_, members)) in roots.iter_mut().zip(loose::grouped(files)) {
                root.units[0]
                    .inputs
                    .extend(members.iter().map(|file| file.found.canonical.clone()));
            }
            return roots;
        }
    }
}

fn paths_used_by(deployment: &Deployment) -> impl Iterator<Item = &Path> {
    deployment.units.iter().flat_map(Unit::paths)
}

/// The canonical paths of the files and folders that some deployments use.
#[derive(Default)]
struct UsedFiles(HashSet<PathBuf>);

impl UsedFiles {
    fn extend<'a>(&mut self, deployments: impl IntoIterator<Item = &'a Deployment>) {
        let paths = deployments.into_iter().flat_map(paths_used_by);
        self.0.extend(paths.map(Path::to_owned));
    }

    fn has(&self, file: &Path) -> bool {
        file.ancestors().any(|path| self.0.contains(path))
    }
}
