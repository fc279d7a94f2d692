//! Finds the changed files that only something unfollowed uses, so that `diff` can still list them.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::charts;
use super::repository::Repository;
use super::roots::FoundRoots;
use super::same_files::TwoCopies;
use crate::diff::ChangedFile;
use crate::fs::names;

/// One side of a comparison, once it is built.
pub struct BuiltSide<'a> {
    pub roots: &'a FoundRoots,
    /// The canonical path of the folder that was searched.
    pub folder: PathBuf,
    pub repository: &'a Repository<'a>,
}

/// Each file with the roots that may use it, sorted by name.
pub fn changed([old, new]: &[BuiltSide<'_>; 2]) -> Vec<ChangedFile> {
    let mut changed: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for (this, other) in [(old, new), (new, old)] {
        let (top, other_top) = (&this.repository.tree.top, &other.repository.tree.top);
        let built = built_files(this.roots);
        for (path, users) in paths_with_roots(this) {
            let (from, to) = if path.starts_with(&this.folder) && top == other_top {
                (&this.folder, &other.folder)
            } else {
                (top, other_top)
            };
            let mut files = TwoCopies { from, to }.differences(&path);
            // Of a folder that may be used, the report has the resources of the parts that were built.
            files.retain(|file| users.is_certain || !built.contains(file.as_path()));
            for file in files {
                let roots = changed.entry(names::below(from, &file)).or_default();
                roots.extend(users.roots.iter().map(|&root| root.to_owned()));
            }
        }
    }
    let as_file = |(name, roots)| ChangedFile {
        name,
        roots: Vec::from_iter(roots),
    };
    changed.into_iter().map(as_file).collect()
}

#[derive(Default)]
struct PathUsers<'a> {
    roots: BTreeSet<&'a str>,
    is_certain: bool,
}

fn paths_with_roots<'a>(side: &BuiltSide<'a>) -> BTreeMap<PathBuf, PathUsers<'a>> {
    let mut all: BTreeMap<PathBuf, PathUsers<'a>> = BTreeMap::new();
    let mut add = |path: &Path, root: Option<&'a str>, is_certain: bool| {
        let dependencies = charts::local_dependencies(path, side.repository);
        for path in dependencies.into_iter().chain([path.to_owned()]) {
            let users = all.entry(path).or_default();
            users.roots.extend(root);
            users.is_certain |= is_certain;
        }
    };
    for deployment in &side.roots.deployments {
        for why in deployment.units.iter().flat_map(|unit| &unit.left_out) {
            for (paths, is_certain) in [(&why.files, true), (&why.possible_files, false)] {
                for path in paths {
                    add(path, Some(&deployment.path), is_certain);
                }
            }
        }
    }
    for chart in &side.roots.unused_charts {
        add(&chart.canonical, None, true);
    }
    all
}

/// The files that kustomizations and deployers have read.
fn built_files(roots: &FoundRoots) -> HashSet<&Path> {
    let units = roots.deployments.iter().flat_map(|deployment| {
        let loose_units = usize::from(deployment.is_loose);
        deployment.units.iter().skip(loose_units)
    });
    units
        .flat_map(|unit| &unit.inputs)
        .map(PathBuf::as_path)
        .collect()
}
