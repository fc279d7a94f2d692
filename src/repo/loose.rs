//! Reads the *loose* manifests of a folder, which no kustomization names, and groups them into roots.
//!
//! They are one root together, so that moving a resource between files changes nothing. But two
//! resources of one name cannot be meant for one cluster, so each of their folders is a root.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use indexmap::IndexMap;
use krm_kube::secrets::is_sops_ciphertext;
use rayon::prelude::*;

use super::deployment::Deployment;
use super::repository::Repository;
use super::survey::{FoundPath, Survey};
use crate::diagnostic::{Diagnostic, Error, Severity, Sink};
use crate::stream::{Resource, ResourceOrigin, read};

pub struct LooseFile {
    pub found: FoundPath,
    pub resources: Vec<Resource>,
    pub messages: Vec<Diagnostic>,
}

impl LooseFile {
    pub fn has_failed(&self) -> bool {
        self.messages
            .iter()
            .any(|message| message.severity == Severity::Error)
    }
}

/// `more_resources` count as one more file at the top.
pub fn read(
    survey: &Survey,
    more_resources: Vec<Resource>,
    repository: &Repository<'_>,
    sink: &Sink,
) -> Vec<LooseFile> {
    let read_file = |(index, found): (usize, &FoundPath)| {
        let mut sink = sink.fork();
        let mut resources = Vec::new();
        let origin = ResourceOrigin {
            input: Some(index),
            ..ResourceOrigin::unnamed()
        };
        match repository.parsed.documents(&found.canonical) {
            Ok(documents) => resources = read::of_source(documents, origin, &mut sink),
            Err(error) if is_about_template(&error) => {
                let message = format!(
                    "{} is a template and not YAML, so it is passed over",
                    found.shown()
                );
                sink.report(Diagnostic::new(Severity::Info, message));
            }
            Err(error) => sink.report_error(error),
        }
        resources.retain(|resource| !is_sops_ciphertext(resource.identity().kind()));
        let mut folders = found.canonical.ancestors();
        let is_below_kustomization =
            folders.any(|folder| survey.kustomization_folders.contains(folder));
        for resource in resources.iter_mut().filter(|_| is_below_kustomization) {
            resource.marks_mut().may_be_patch = true;
        }
        LooseFile {
            found: found.clone(),
            resources,
            messages: sink.into_pending(),
        }
    };
    let mut files: Vec<_> = survey.loose.par_iter().enumerate().map(read_file).collect();
    if !more_resources.is_empty() {
        let found = FoundPath {
            canonical: "-".into(),
            name: "-".to_owned(),
            path: "-".into(),
        };
        files.push(LooseFile {
            found,
            resources: more_resources,
            messages: Vec::new(),
        });
    }
    files
}

/// Whether a syntax error is at or next to a template's tag. A tag inside quotes is valid YAML, and
/// so explains nothing.
fn is_about_template(error: &Error) -> bool {
    let has_bare_tag = |line: &str| {
        let unquoted = line.split(['"', '\'']).next().unwrap_or_default();
        ["{{", "{%", "<%"].iter().any(|tag| unquoted.contains(tag))
    };
    let mut positions = error
        .diagnostics()
        .iter()
        .filter_map(|message| message.position.as_ref());
    positions.any(|position| {
        let lines = position.source.text.lines();
        lines
            .skip(position.line().saturating_sub(2))
            .take(3)
            .any(has_bare_tag)
    })
}

/// The roots of the files: each folder, and the files that belong to it.
pub fn grouped(files: &[LooseFile]) -> Vec<(FoundPath, Vec<&LooseFile>)> {
    let mut first_folders = HashMap::new();
    let mut own_roots = HashSet::new();
    for file in files {
        let folder = file.found.path.parent();
        for identity in file
            .resources
            .iter()
            .filter(|resource| resource.is_manifest())
            .map(Resource::identity)
        {
            let first = *first_folders.entry(identity.key()).or_insert(folder);
            if first != folder && !identity.name().is_empty() {
                own_roots.extend([first, folder]);
            }
        }
    }
    let mut roots: IndexMap<_, (FoundPath, Vec<_>)> = IndexMap::new();
    for file in files {
        let mut root = file.found.parent();
        let is_own = own_roots.contains(&file.found.path.parent());
        while !is_own && root.name != "." {
            root = root.parent();
        }
        // The remaining files are one root even if several folders were searched.
        let key = is_own.then(|| root.path.clone());
        roots.entry(key).or_insert((root, Vec::new())).1.push(file);
    }
    merge_same_paths(roots.into_values())
}

/// The top folder may be both a root of its own and the home of the remaining files.
fn merge_same_paths<'a>(
    roots: impl Iterator<Item = (FoundPath, Vec<&'a LooseFile>)>,
) -> Vec<(FoundPath, Vec<&'a LooseFile>)> {
    let mut by_path: IndexMap<_, (FoundPath, Vec<_>)> = IndexMap::new();
    for (root, files) in roots {
        by_path
            .entry(root.shown())
            .or_insert((root, Vec::new()))
            .1
            .extend(files);
    }
    by_path.into_values().collect()
}

/// Removes the files that a deployer in another file leads to. Of files that lead to each other,
/// the first stays.
pub fn remove_deployed(files: &mut Vec<LooseFile>, roots: &[Deployment]) {
    let mut users: HashMap<&Path, HashSet<&Path>> = HashMap::new();
    for unit in roots.iter().flat_map(|root| &root.units) {
        for path in unit.paths() {
            users
                .entry(path)
                .or_default()
                .extend(unit.first_file.as_deref());
        }
    }
    let users_of = |file: &Path| -> Vec<&Path> {
        file.ancestors()
            .filter_map(|path| users.get(path))
            .flatten()
            .copied()
            .collect()
    };
    let mut removed = HashSet::new();
    for file in files.iter().rev().map(|file| &file.found.canonical) {
        // A user that has been removed still counts, unless this file is what leads to it.
        let counts = |user: &&Path| {
            user != file && !(removed.contains(*user) && users_of(user).contains(&file.as_path()))
        };
        if users_of(file).iter().any(counts) {
            removed.insert(file.clone());
        }
    }
    files.retain(|file| !removed.contains(&file.found.canonical));
}
