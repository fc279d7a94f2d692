//! Fetches all the remotes of a tree and renders all its charts side by side, ahead of the build.
//!
//! The build itself goes through the tree in order, and would wait for each in turn. This runs when
//! it meets the first, so a tree with none pays nothing. Errors are left for the build to meet.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::chart_job::{ChartJob, ChartLocation};
use super::charts;
use super::files::KustomizationPath;
use super::inline::is_inline;
use super::kustomization::Kustomization;
use super::remote_url::RemoteBase;
use super::remotes::{self, EntryKind};
use super::workspace::Workspace;
use crate::diagnostic::{Error, Result};
use crate::fetch::side_by_side;

/// The keys whose entries can be bases, with what else they can be.
const LISTS: [(&str, EntryKind); 6] = [
    ("resources", EntryKind::FileOrFolder),
    ("bases", EntryKind::FileOrFolder),
    ("components", EntryKind::Folder),
    ("generators", EntryKind::FileOrFolder),
    ("transformers", EntryKind::FileOrFolder),
    ("validators", EntryKind::FileOrFolder),
];

/// A kustomization's folder, with the namespace that its charts get from above.
type Visit = (PathBuf, String);

struct RemoteEntry {
    url: String,
    kind: EntryKind,
    namespace: String,
}

#[derive(Default)]
struct TreeSearch {
    unvisited: Vec<Visit>,
    visited: HashSet<Visit>,
    remotes: Vec<RemoteEntry>,
    has_remotes: bool,
    charts: Vec<ChartJob>,
    /// The first URL that git must not be given.
    refusal: Option<Error>,
}

/// Fetches and renders everything that the tree in `top` needs.
pub fn fetch_and_render(top: &Path, workspace: &mut Workspace<'_>) {
    let distinct = IndexSet::<_>::from_iter(TreeSearch::of(top, workspace).charts);
    let jobs = Vec::from_iter(distinct);
    let options = workspace.options;
    let outputs = side_by_side(&jobs, |job| job.render(options.fetcher, options.interrupt));
    workspace
        .rendered_charts
        .extend(jobs.into_iter().zip(outputs));
}

/// Fails if the tree in `top` has a URL or a ref that would make git run a command, or any remote
/// under `--offline`. The kustomize program checks neither.
pub fn check_urls(top: &Path, workspace: &mut Workspace<'_>) -> Result<()> {
    let search = TreeSearch::of(top, workspace);
    let is_pulled = |job: &ChartJob| matches!(job.location, ChartLocation::Remote(_));
    let has_remotes = search.has_remotes || search.charts.iter().any(is_pulled);
    match search.refusal {
        Some(error) => Err(error),
        None if has_remotes && !workspace.options.fetcher.is_online() => Err(Error::new(
            "this tree needs the kustomize program, which would fetch its remotes; \
            build it without --offline",
        )),
        None => Ok(()),
    }
}

impl TreeSearch {
    /// Goes through the tree in rounds: all that can be read now, and then all the remotes that were
    /// found, which may name more.
    fn of(top: &Path, workspace: &mut Workspace<'_>) -> Self {
        let mut search = Self::default();
        search.unvisited.push((top.to_owned(), String::new()));
        let fetcher = workspace.options.fetcher;
        while !search.unvisited.is_empty() {
            while let Some(visit) = search.unvisited.pop() {
                search.visit(visit, workspace);
            }
            let entries = std::mem::take(&mut search.remotes);
            let fetched = side_by_side(&entries, |entry| {
                remotes::fetch(&entry.url, entry.kind, fetcher)
            });
            for (entry, fetched) in entries.into_iter().zip(fetched) {
                let path = fetched.map(|fetched| workspace.files.remotes.add(fetched));
                if let Some(folder) = path.ok().filter(|path| path.is_dir()) {
                    search.unvisited.push((folder, entry.namespace));
                }
            }
        }
        search
    }

    fn visit(&mut self, visit: Visit, workspace: &mut Workspace<'_>) {
        if !self.visited.insert(visit.clone()) {
            return;
        }
        let (folder, inherited) = visit;
        let Ok(kustomization) = Kustomization::load(&folder, &mut workspace.files) else {
            return;
        };
        let namespace = kustomization.namespace_or(&inherited);
        for (key, kind) in LISTS {
            for declaration in kustomization.settings().get(key).items() {
                let entry = KustomizationPath::new(&folder, declaration);
                if key != "resources" && is_inline(declaration) {
                    continue;
                }
                // kustomize takes an entry for a URL even if a folder has that name.
                if let Err(error) = RemoteBase::parse(entry.path) {
                    self.refusal
                        .get_or_insert(error.or_at(declaration.position()));
                } else if entry.is_remote() {
                    self.has_remotes = true;
                    if workspace
                        .files
                        .remotes
                        .check_may_fetch(&folder, entry.path)
                        .is_ok()
                    {
                        let (url, namespace) = (entry.path.to_owned(), namespace.to_owned());
                        self.remotes.push(RemoteEntry {
                            url,
                            kind,
                            namespace,
                        });
                    }
                } else if let Ok(path) = workspace.files.locate(entry, kind)
                    && path.is_dir()
                {
                    self.unvisited.push((path, namespace.to_owned()));
                }
            }
        }
        let charts = charts::of_kustomization(&kustomization, namespace, workspace);
        self.charts
            .extend(charts.into_iter().flatten().map(|chart| chart.job));
    }
}
