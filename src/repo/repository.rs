//! [`Repository`]: the files that are being deployed, and the settings for building them.
//!
//! A deployer names its source by URL. This module decides whether that is the repository at hand,
//! one that `--source` maps to a folder, or one that we do not have.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use tempfile::TempDir;

use crate::diagnostic::{Error, Result};
use crate::fetch::{git, max_children};
use crate::fs::names;
use crate::kustomize::{Options, ParsedFiles};

/// One `--source KIND/NAME=DIR`.
#[derive(Clone)]
pub struct SourceMapping {
    /// `KIND/NAME` or `KIND/NAMESPACE/NAME` of a Flux source, or a repository's URL.
    pub source: String,
    pub folder: PathBuf,
}

/// The files of one source. A deployer's paths start at `top`, and may not leave it.
#[derive(Clone)]
pub struct SourceTree {
    /// A canonical path.
    pub top: PathBuf,
    /// Whether this is the repository at hand, which is the same source in each of its revisions.
    is_ours: bool,
    /// If the tree was put together in a temporary folder: the original of each file.
    pub originals: Arc<HashMap<PathBuf, PathBuf>>,
    _temporary: Option<Arc<TempDir>>,
}

impl SourceTree {
    fn of_folder(top: PathBuf, is_ours: bool) -> Self {
        Self {
            top,
            is_ours,
            originals: Arc::default(),
            _temporary: None,
        }
    }

    /// `top` is the canonical path of `folder`.
    pub fn of_copies(folder: TempDir, top: PathBuf, originals: HashMap<PathBuf, PathBuf>) -> Self {
        Self {
            top,
            is_ours: false,
            originals: Arc::new(originals),
            _temporary: Some(Arc::new(folder)),
        }
    }

    /// The canonical path of `name`, which must exist and be in the tree.
    pub fn resolve(&self, name: &str) -> Result<PathBuf> {
        let outside = || {
            Error::new(format!(
                "`{name}` is outside the repository; give a path from its top"
            ))
        };
        let cleaned = names::clean(name.trim_start_matches('/'));
        if names::leaves_folder(cleaned.as_ref()) {
            return Err(outside());
        }
        match self.top.join(cleaned).canonicalize() {
            Ok(canonical) if canonical.starts_with(&self.top) => Ok(canonical),
            Ok(_) => Err(outside()),
            Err(_) => Err(Error::new(format!(
                "the repository has no `{name}`; give a path from its top"
            ))),
        }
    }

    /// `name` with its symlinks resolved. A recipe holds this, so that it changes when a link does.
    pub fn real_name(&self, name: &str) -> Result<String> {
        Ok(names::below(&self.top, &self.resolve(name)?))
    }

    pub fn has(&self, name: &str) -> bool {
        self.top.join(name.trim_start_matches('/')).exists()
    }

    /// The file that the user can edit, for a canonical path in the tree.
    pub fn original<'a>(&'a self, canonical: &'a Path) -> &'a Path {
        self.originals
            .get(canonical)
            .map_or(canonical, PathBuf::as_path)
    }

    fn identity(&self) -> Option<&Path> {
        (!self.is_ours).then_some(&self.top)
    }
}

impl PartialEq for SourceTree {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for SourceTree {}

impl Hash for SourceTree {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

pub struct Repository<'a> {
    pub tree: SourceTree,
    pub options: Options<'a>,
    /// Shared by all builds, so that a base is parsed once however many roots use it.
    pub parsed: ParsedFiles,
    mappings: &'a [SourceMapping],
    /// The folder in which git knows the remotes. For an old revision, that is not `tree`.
    work_tree: PathBuf,
    remotes: OnceLock<Vec<String>>,
}

impl<'a> Repository<'a> {
    /// `top` is a canonical path.
    pub fn new(top: &Path, mappings: &'a [SourceMapping], options: Options<'a>) -> Self {
        Self {
            tree: SourceTree::of_folder(top.to_owned(), true),
            options,
            parsed: ParsedFiles::default(),
            mappings,
            work_tree: top.to_owned(),
            remotes: OnceLock::new(),
        }
    }

    /// For a copy of a revision, which has the remotes of the work tree that it came from.
    pub fn with_remotes_of(self, work_tree: &Path) -> Self {
        Self {
            work_tree: work_tree.to_owned(),
            ..self
        }
    }

    /// The folder that `--source` gives for the first of `names` that it has.
    pub fn mapped(&self, names: &[&str]) -> Result<Option<SourceTree>> {
        let is_for = |mapping: &&SourceMapping, name: &str| {
            !name.is_empty() && comparable_url(&mapping.source) == comparable_url(name)
        };
        let mut found = names
            .iter()
            .filter_map(|name| self.mappings.iter().rfind(|mapping| is_for(mapping, name)));
        let Some(SourceMapping { folder, .. }) = found.next() else {
            return Ok(None);
        };
        let top = folder
            .canonicalize()
            .map_err(|error| Error::io("read it", folder, &error))?;
        // A mapping to the repository itself must follow it into an old revision.
        Ok(Some(if top == self.work_tree {
            self.tree.clone()
        } else {
            SourceTree::of_folder(top, false)
        }))
    }

    /// Whether `url` is that of one of the repository's git remotes.
    pub fn has_remote(&self, url: &str) -> bool {
        let remotes = self.remotes.get_or_init(|| {
            let found = git::Repository::around(&self.work_tree, self.options.interrupt);
            let urls = found
                .map(|repository| repository.remote_urls())
                .unwrap_or_default();
            urls.iter().map(|url| comparable_url(url)).collect()
        });
        remotes.contains(&comparable_url(url))
    }
}

/// `host/path` in lower case, so that the HTTPS and SSH forms of a repository's URL are equal.
fn comparable_url(url: &str) -> String {
    let url = url.to_lowercase();
    let (host, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/').unwrap_or((rest, "")),
        None => url.split_once([':', '/']).unwrap_or((&url, "")),
    };
    let host = host.rsplit('@').next().unwrap_or(host);
    let host = host.split(':').next().unwrap_or(host);
    let path = path.trim_matches('/');
    format!("{host}/{}", path.strip_suffix(".git").unwrap_or(path))
}

/// Runs `work` with a pool of threads, in which roots and units are built side by side.
pub fn in_parallel<T: Send>(
    repository: &Repository<'_>,
    work: impl FnOnce() -> Result<T> + Send,
) -> Result<T> {
    // A thread that waits for Helm needs no core. With 0, there is one for each core.
    let threads = if repository.options.helm.is_enabled {
        max_children()
    } else {
        0
    };
    // As much stack as the main thread has, because the walks over a resource are recursive.
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .stack_size(8 << 20)
        .build();
    pool.map_err(|error| Error::new(format!("cannot start threads: {error}")))?
        .install(work)
}

#[cfg(test)]
mod tests {
    use super::comparable_url;

    #[test]
    fn the_forms_of_one_repositorys_url_are_equal() {
        for url in [
            "https://example.com/Team/Fleet",
            "https://token@example.com/team/fleet.git/",
            "ssh://git@example.com:22/team/fleet.git",
            "git@example.com:team/fleet.git",
        ] {
            assert_eq!(comparable_url(url), "example.com/team/fleet", "{url}");
        }
    }
}
