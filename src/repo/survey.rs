//! Lists the files of a folder, and sorts them into kustomizations, plans, charts and the rest.
//!
//! This takes no build. It says what *may* be a root; `roots.rs` then drops what a deployer uses.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use krm_yaml::Document;
use rayon::prelude::*;

use super::repository::Repository;
use crate::config::API_VERSION;
use crate::diagnostic::{Error, Result};
use crate::fs::{Listing, names};
use crate::kustomize::{self, KUSTOMIZATION_NAMES};

/// A file or folder that was found.
#[derive(Clone)]
pub struct FoundPath {
    pub canonical: PathBuf,
    /// Relative to the folder that was searched. `.` for that folder itself.
    pub name: String,
    /// As the user would type it.
    pub path: PathBuf,
}

impl FoundPath {
    pub fn parent(&self) -> Self {
        let parent = |path: &Path| path.parent().unwrap_or(path).to_owned();
        let name = Some(names::folder_of(&self.name)).filter(|name| !name.is_empty());
        Self {
            canonical: parent(&self.canonical),
            name: name.unwrap_or(".").to_owned(),
            path: parent(&self.path),
        }
    }

    pub fn shown(&self) -> String {
        let cleaned = names::clean(&names::of_path(&self.path));
        if cleaned.is_empty() {
            ".".to_owned()
        } else {
            cleaned
        }
    }
}

#[derive(Default)]
pub struct Survey {
    /// The files of the kustomizations that no other one names.
    pub kustomizations: Vec<FoundPath>,
    pub plans: Vec<FoundPath>,
    /// The folders of Helm charts.
    pub charts: Vec<FoundPath>,
    /// The YAML and JSON files that are in no chart, and that no kustomization names.
    pub loose: Vec<FoundPath>,
    /// The canonical paths of all folders with a kustomization or a Component.
    pub kustomization_folders: HashSet<PathBuf>,
    pub errors: Vec<Error>,
}

impl Survey {
    /// Files below the canonical path `excluded` are passed over.
    pub fn of(folders: &[PathBuf], excluded: Option<&Path>, repository: &Repository<'_>) -> Self {
        let mut survey = Self::default();
        let mut files = survey.list(folders);
        files.retain(|file| excluded.is_none_or(|excluded| !file.canonical.starts_with(excluded)));
        survey.charts = files
            .iter()
            .filter(|file| file.path.ends_with("Chart.yaml"))
            .map(FoundPath::parent)
            .collect();
        let charts: HashSet<_> = survey
            .charts
            .iter()
            .map(|chart| chart.path.clone())
            .collect();
        let is_kustomization = |file: &FoundPath| {
            KUSTOMIZATION_NAMES
                .iter()
                .any(|name| file.path.ends_with(name))
        };
        let is_in_chart =
            |file: &FoundPath| file.path.ancestors().any(|folder| charts.contains(folder));
        files.retain(|file| !is_in_chart(file));

        let parsed: Vec<_> = files
            .par_iter()
            .map(|file| repository.parsed.documents(&file.canonical).ok())
            .collect();
        let mut kustomizations = Vec::new();
        for (file, documents) in files.into_iter().zip(parsed) {
            let first = documents
                .iter()
                .flatten()
                .map(Document::root)
                .find(|root| root.is_map());
            let text = |key| first.map_or("", |root| root.get(key).raw_text());
            // Flux's own Kustomization may be in a file of the same name.
            let is_kustomizes = text("apiVersion").is_empty()
                || text("apiVersion").starts_with("kustomize.config.k8s.io");
            if is_kustomization(&file) && is_kustomizes {
                let folder = file.parent().path.canonicalize().unwrap_or_default();
                survey.kustomization_folders.insert(folder.clone());
                kustomizations.push((text("kind") != "Component", folder, file));
            } else if text("apiVersion") == API_VERSION && text("kind") == "Plan" {
                survey.plans.push(file);
            } else {
                survey.loose.push(file);
            }
        }
        let of_each = kustomizations.par_iter().map(|(_, folder, file)| {
            kustomize::directly_named_files(&file.canonical, folder, &repository.parsed)
        });
        let files = kustomizations
            .iter()
            .map(|(_, _, file)| file.canonical.as_path());
        let names: HashMap<_, _> = files.zip(of_each.collect::<Vec<_>>()).collect();
        let named: HashSet<_> = names.values().flatten().collect();
        let can_be_roots = || {
            kustomizations
                .iter()
                .filter(|(can_be_root, ..)| *can_be_root)
                .map(|(.., file)| file)
        };
        // What only a cycle or an unused Component names is reached by no root, and must be one itself.
        let unnamed = can_be_roots().filter(|file| !named.contains(&file.canonical));
        let reached = reached_from(unnamed, &names);
        survey.kustomizations = can_be_roots()
            .filter(|file| !reached.contains(file.canonical.as_path()))
            .cloned()
            .collect();
        survey.loose.retain(|file| !named.contains(&file.canonical));
        survey
    }

    fn list(&mut self, folders: &[PathBuf]) -> Vec<FoundPath> {
        let mut listing = Listing::manifests();
        listing.extensions.push("/kustomization".to_owned());
        let mut seen = HashSet::new();
        let mut files = Vec::new();
        for listed in folders.iter().flat_map(|folder| listing.files(folder)) {
            match listed.and_then(|listed| found(&listed)) {
                Ok(file) if seen.insert(file.canonical.clone()) => files.push(file),
                Ok(_) => {}
                Err(error) => self.errors.push(error),
            }
        }
        files
    }
}

/// The files that `starts` name, directly or not. `names` has the direct ones of each kustomization.
fn reached_from<'a>(
    starts: impl Iterator<Item = &'a FoundPath>,
    names: &'a HashMap<&Path, BTreeSet<PathBuf>>,
) -> HashSet<&'a Path> {
    let mut reached = HashSet::new();
    let mut unread: Vec<_> = starts.map(|file| file.canonical.as_path()).collect();
    while let Some(file) = unread.pop() {
        let named = names.get(file).into_iter().flatten().map(PathBuf::as_path);
        unread.extend(named.filter(|file| reached.insert(*file)));
    }
    reached
}

fn found(listed: &crate::fs::ListedFile) -> Result<FoundPath> {
    let path = listed.path();
    let canonical = listed.real.clone();
    Ok(FoundPath {
        canonical: canonical.ok_or_else(|| {
            Error::new(format!(
                "{}: cannot read it; if it is a symlink, check its target",
                path.display()
            ))
        })?,
        name: names::of_path(&listed.name),
        path,
    })
}
