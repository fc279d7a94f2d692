//! Turns the remote entries of a kustomization into paths in the cache, and keeps a remote tree from
//! reading anything outside itself.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use krm_yaml::SourceText;

use super::remote_url::{self, RemoteBase};
use super::resources;
use crate::diagnostic::{Error, Result, without_credentials};
use crate::fetch::Fetcher;
use crate::fs::{RemoteTree, names, read};

/// What an entry may name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum EntryKind {
    /// Under `resources` and the lists of plugins: a file or a base.
    FileOrFolder,
    /// A component.
    Folder,
    /// A patch, a generator's file and so on.
    File,
}

/// A remote entry that has been fetched.
pub struct Fetched {
    /// A canonical path in the cache.
    pub path: PathBuf,
    /// The repository that holds `path`, or the downloaded file itself.
    tree: RemoteTree,
}

/// The repositories and files that a build has fetched.
#[derive(Default)]
pub struct Remotes {
    /// By the canonical path of a repository's top or of a download.
    trees: HashMap<PathBuf, RemoteTree>,
}

/// Whether `entry` is a URL, which may be one that must not be fetched.
pub fn is_remote(entry: &str) -> bool {
    remote_url::is_http(entry) || !matches!(RemoteBase::parse(entry), Ok(None))
}

/// Fetches a remote entry. A URL can be that of a file or of a repository, and only trying tells.
/// The likelier one is tried first, and its error is the one to report.
pub fn fetch(entry: &str, kind: EntryKind, fetcher: &Fetcher) -> Result<Fetched> {
    let as_file = || download(entry, fetcher);
    let as_base = || base(entry, fetcher);
    match kind {
        EntryKind::File if remote_url::is_http(entry) => as_file(),
        EntryKind::File => Err(Error::new(
            "a single file can only be fetched over http:// or https://",
        )),
        EntryKind::Folder => as_base(),
        _ if !remote_url::is_http(entry) => as_base(),
        _ if remote_url::looks_like_file(entry) && !remote_url::marks_repository(entry) => {
            as_file()
        }
        _ if RemoteBase::parse(entry).is_ok_and(|base| base.is_none()) => as_file(),
        // These parameters are git's, and a second try would go past the `timeout`.
        _ if entry.contains("timeout=") && remote_url::marks_repository(entry) => as_base(),
        // A server may answer the URL of a repository with a web page.
        _ => as_base().or_else(|error| as_file().ok().filter(holds_resources).ok_or(error)),
    }
}

fn download(url: &str, fetcher: &Fetcher) -> Result<Fetched> {
    let path = fetcher.download(url)?;
    Ok(Fetched {
        tree: RemoteTree {
            top: path.clone(),
            url: without_credentials(url).into_owned(),
        },
        path,
    })
}

fn holds_resources(file: &Fetched) -> bool {
    let read = || -> Result<_> {
        let text = SourceText::decode("", read::bytes(&file.path)?)?;
        resources::read(&krm_yaml::parse(&text)?)
    };
    read().is_ok_and(|resources| !resources.is_empty())
}

fn base(entry: &str, fetcher: &Fetcher) -> Result<Fetched> {
    let Some(RemoteBase {
        request, folder, ..
    }) = RemoteBase::parse(entry)?
    else {
        return Err(Error::new(format!(
            "`{entry}` names no git repository; write https://HOST/ORG/REPO//FOLDER?ref=REF"
        )));
    };
    let top = fetcher.checkout(&request)?.folder;
    let problem = match top.join(&folder).canonicalize() {
        Ok(path) if !path.starts_with(&top) => "links to something outside of",
        Ok(path) if path.is_dir() => {
            let url = request.public_url();
            return Ok(Fetched {
                path,
                tree: RemoteTree { top, url },
            });
        }
        Ok(_) => "must be a folder with a kustomization, but is a file in",
        Err(_) => "is not a folder of",
    };
    Err(Error::new(format!(
        "`{folder}` {problem} {}",
        request.describe()
    )))
}

impl Remotes {
    pub fn add(&mut self, fetched: Fetched) -> PathBuf {
        self.add_tree(fetched.tree);
        fetched.path
    }

    pub fn add_tree(&mut self, tree: RemoteTree) {
        self.trees.insert(tree.top.clone(), tree);
    }

    /// The repository or download that holds `canonical`, if it is remote.
    pub fn tree_of(&self, canonical: &Path) -> Option<&RemoteTree> {
        if self.trees.is_empty() {
            return None;
        }
        canonical.ancestors().find_map(|top| self.trees.get(top))
    }

    /// A remote file's name for messages, such as `https://example.com/repo//deploy/web.yaml`.
    pub fn label_of(&self, canonical: &Path) -> Option<String> {
        let tree = self.tree_of(canonical)?;
        Some(tree.name_of(&names::below(&tree.top, canonical)))
    }

    /// Fails if the kustomization in `root` is remote, and `entry`, which is at `canonical`, is
    /// outside its repository.
    pub fn check_inside(&self, root: &Path, entry: &str, canonical: &Path) -> Result<()> {
        self.tree_of(root)
            .map_or(Ok(()), |tree| tree.check_holds(canonical, entry))
    }

    /// Fails if the kustomization in `root` comes from another machine, and the remote `entry` is a
    /// repository on this one.
    pub fn check_may_fetch(&self, root: &Path, entry: &str) -> Result<()> {
        let base = RemoteBase::parse(entry).ok().flatten();
        let is_local = base.is_some_and(|base| base.request.is_on_this_machine());
        match self.tree_of(root) {
            Some(tree) if is_local && tree.is_from_another_machine() => Err(Error::new(format!(
                "{} may not read a repository on this machine; name that repository by its \
                remote URL",
                tree.url
            ))),
            _ => Ok(()),
        }
    }
}
