//! Copies a path as it was at a git revision into a temporary folder, as the old side of `diff
//! --rev`.
//!
//! The copy can then be read or built like any other folder. Submodules are copied too, and
//! symlinks are adjusted to work from the new location. Messages about the copy name its files as
//! `REVISION:PATH`, such as `main:deploy/web.yaml`.

use std::path::{Component, Path, PathBuf};

use tempfile::TempDir;
use walkdir::WalkDir;

use super::work_tree::{PathInRepository, resolved};
use crate::diagnostic::{Diagnostic, Error, Result};
use crate::fetch::git::{Repository, SUBMODULE, SYMLINK};
use crate::fs::{self, names};
use crate::process::Interrupt;

/// A temporary copy of files from a git revision, deleted when this is dropped.
pub struct Checkout {
    revision: String,
    folder: TempDir,
    /// The canonical path of the folder in the copy that corresponds to the top of the work tree.
    pub files: PathBuf,
    /// The canonical path of the work tree's top.
    pub work_tree: PathBuf,
    /// The copy of the requested path. It does not exist if the revision has no such path.
    pub path: PathBuf,
    /// The submodules that could not be copied, as their commit is not on this machine.
    missing_submodules: Vec<PathBuf>,
    /// How many repositories have been read, each into an index of its own.
    index_count: usize,
}

impl Checkout {
    /// Copies `path` as it was at `revision`. If it may refer to files outside itself, through a
    /// symlink, a submodule or what `scope` names, the whole tree is copied. Messages call the
    /// revision `label`.
    pub fn new(
        revision: &str,
        label: &str,
        path: &Path,
        scope: CheckoutScope<'_>,
        interrupt: Interrupt,
    ) -> Result<Self> {
        let kustomization_names = scope.kustomization_names;
        let found = PathInRepository::find(path, interrupt)?;
        // A kustomization needs no check for a sparse checkout: its build fails if a file is
        // missing.
        if !kustomization_names
            .iter()
            .any(|name| path.join(name).is_file())
        {
            found.require_checked_out()?;
        }
        let PathInRepository { repository, name } =
            found.relative_to_working_repository(revision)?;
        let tree = repository.tree_of(revision)?;

        let folder = tempfile::Builder::new().prefix("krm-overlay-").tempdir();
        let folder = folder
            .map_err(|error| Error::io("make a folder in it", &std::env::temp_dir(), &error))?;
        let files = fs::real_path(folder.path())?.join("files");
        let mut checkout = Self {
            revision: label.to_owned(),
            work_tree: repository.top.clone(),
            folder,
            path: files.join(&name),
            files,
            missing_submodules: Vec::new(),
            index_count: 0,
        };
        let wanted = ComparedPath { name: &name, scope };
        let links = checkout.copy(&repository, &tree, Path::new(""), Some(wanted))?;
        for link in links {
            checkout.redirect_link(&link, &repository.top)?;
        }
        checkout.refuse_missing_submodules()?;
        Ok(checkout)
    }

    /// Copies the `wanted` part of `tree`, or all of it for `None`, to the folder `destination`
    /// within the copy. Returns the symlinks that it created, relative to the top of the copy.
    fn copy(
        &mut self,
        repository: &Repository,
        tree: &str,
        destination: &Path,
        wanted: Option<ComparedPath<'_>>,
    ) -> Result<Vec<PathBuf>> {
        self.index_count += 1;
        let index = self
            .files
            .with_file_name(format!("index{}", self.index_count));
        let repository = repository.with_index_of(tree, index)?;
        let listing = repository.run(&["ls-files", "--stage", "-z"], Vec::new())?;
        let lines = listing.split_inclusive(|&byte| byte == 0);
        let mut entries: Vec<_> = lines.filter_map(GitIndexEntry::parse).collect();
        let prefix = format!("--prefix={}/", self.files.join(destination).display());
        let check_out = |entries: &[GitIndexEntry<'_>]| {
            let names = entries.iter().flat_map(|entry| entry.raw_name).copied();
            repository.run(
                &["checkout-index", &prefix, "--stdin", "-z"],
                names.collect(),
            )
        };
        match wanted.filter(|wanted| !wanted.may_need_other_files(&entries)) {
            Some(wanted) => {
                let mut others: Vec<_> = entries
                    .extract_if(.., |entry| !entry.name.starts_with(wanted.name))
                    .collect();
                check_out(&entries)?;
                if !others.is_empty()
                    && entries
                        .iter()
                        .any(|entry| wanted.scope.is_marked(&self.files.join(&entry.name)))
                {
                    check_out(&others)?;
                    entries.append(&mut others);
                }
            }
            None => _ = check_out(&entries)?,
        }

        let mut links = Vec::new();
        for entry in entries {
            let name = destination.join(&entry.name);
            if entry.mode == SYMLINK {
                links.push(name);
            } else if entry.mode == SUBMODULE {
                let submodule = repository.submodule(tree, &entry.name, entry.hash);
                match submodule
                    .and_then(|submodule| Some((submodule.tree_of(entry.hash).ok()?, submodule)))
                {
                    Some((tree, submodule)) => {
                        links.extend(self.copy(&submodule, &tree, &name, None)?);
                    }
                    None => self.missing_submodules.push(name),
                }
            }
        }
        Ok(links)
    }

    /// Fixes a symlink whose target depends on where the work tree is. An absolute link into the
    /// work tree is pointed into the copy, and a relative link out of the work tree at the file
    /// that is there today.
    fn redirect_link(&self, name: &Path, top: &Path) -> Result<()> {
        let link = self.files.join(name);
        let Ok(target) = link.read_link() else {
            return Ok(());
        };
        let cleaned = |path: PathBuf| PathBuf::from(names::clean(&names::of_path(&path)));
        let from_top = cleaned(name.with_file_name(target));
        if !names::leaves_folder(&from_top) {
            return Ok(());
        }
        let outside = cleaned(top.join(from_top));
        let mut ancestors = Vec::from_iter(outside.ancestors()).into_iter().rev();
        let alias_of_top = ancestors.find(|start| resolved(start) == top);
        let inside = alias_of_top.and_then(|start| outside.strip_prefix(start).ok());
        let new_target = inside.map_or_else(|| outside.clone(), |name| self.files.join(name));
        replace_link(&link, &new_target).map_err(|error| Error::io("write it", &link, &error))
    }

    /// Fails if the compared path reaches into a submodule that could not be copied. The resources
    /// in it would otherwise seem to have been added.
    fn refuse_missing_submodules(&self) -> Result<()> {
        if self.missing_submodules.is_empty() {
            return Ok(());
        }
        for entry in WalkDir::new(&self.path).follow_links(true) {
            let path = match &entry {
                Ok(entry) => entry.path(),
                Err(error) => error.path().unwrap_or(&self.path),
            };
            let canonical = resolved(path);
            let contains_path = |name: &&PathBuf| canonical.starts_with(self.files.join(name));
            if let Some(name) = self.missing_submodules.iter().find(contains_path) {
                return Err(self.missing_submodule_error(name));
            }
        }
        Ok(())
    }

    fn missing_submodule_error(&self, name: &Path) -> Error {
        Error::new(format!(
            "{} is a submodule, and the commit that it has in {} is not on this machine; \
            run `git submodule update --init`, and in a shallow clone also fetch that commit",
            name.display(),
            self.revision
        ))
    }

    /// Replaces an error from reading the copy with a clearer one, if it is about a file in a
    /// submodule that could not be copied.
    pub fn with_true_cause(&self, error: Error) -> Error {
        self.true_cause(error.diagnostics()).unwrap_or(error)
    }

    pub fn true_cause(&self, errors: &[Diagnostic]) -> Option<Error> {
        let is_named = |name: &&PathBuf| {
            let start = format!("{}:{}", self.revision, name.display());
            errors.iter().any(|diagnostic| {
                let renamed = self.with_revision_in_names(diagnostic.clone());
                let mut rests = renamed.message().split(&start).skip(1);
                rests.any(|rest| rest.starts_with(['/', ' ', ':']))
            })
        };
        let name = self.missing_submodules.iter().find(is_named)?;
        Some(self.missing_submodule_error(name))
    }

    /// Rewrites the temporary paths in a message as `REVISION:PATH`.
    pub fn with_revision_in_names(&self, mut diagnostic: Diagnostic) -> Diagnostic {
        let folder_name = self
            .folder
            .path()
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let marker = format!("{folder_name}{0}files{0}", std::path::MAIN_SEPARATOR);
        diagnostic.rename_files(|text| {
            let rename = |word: &str| match word.split_once(&marker) {
                Some((_, name)) => format!("{}:{name}", self.revision),
                None => word.to_owned(),
            };
            text.split_inclusive([' ', '`']).map(rename).collect()
        });
        diagnostic
    }
}

/// How to tell the files that can refer to other folders.
#[derive(Clone, Copy)]
pub struct CheckoutScope<'a> {
    pub kustomization_names: &'a [&'a str],
    /// Texts of which such a file has one.
    pub markers: &'a [&'a str],
}

impl CheckoutScope<'_> {
    fn is_marked(self, file: &Path) -> bool {
        let is_manifest = names::has_extension(file, &names::MANIFEST_EXTENSIONS);
        let text = is_manifest
            .then(|| std::fs::read_to_string(file).ok())
            .flatten();
        text.is_some_and(|text| self.markers.iter().any(|marker| text.contains(marker)))
    }
}

/// The path that is compared, relative to the top of the work tree.
#[derive(Clone, Copy)]
struct ComparedPath<'a> {
    name: &'a Path,
    scope: CheckoutScope<'a>,
}

impl ComparedPath<'_> {
    /// Whether reading the path may need files outside it, so that the whole tree must be copied.
    fn may_need_other_files(self, entries: &[GitIndexEntry<'_>]) -> bool {
        let points_elsewhere = |entry: &GitIndexEntry<'_>| {
            if entry.mode == SYMLINK || entry.mode == SUBMODULE {
                entry.name.starts_with(self.name) || self.name.starts_with(&entry.name)
            } else {
                entry.name.starts_with(self.name)
                    && self
                        .scope
                        .kustomization_names
                        .iter()
                        .any(|name| entry.name.ends_with(name))
            }
        };
        self.name
            .components()
            .any(|part| part == Component::ParentDir)
            || entries.iter().any(points_elsewhere)
    }
}

/// A line of `git ls-files --stage -z`: `MODE HASH STAGE\tNAME\0`.
struct GitIndexEntry<'a> {
    mode: &'a str,
    hash: &'a str,
    name: PathBuf,
    /// The name as git printed it, including the `\0`, to be passed back to git.
    raw_name: &'a [u8],
}

impl<'a> GitIndexEntry<'a> {
    fn parse(line: &'a [u8]) -> Option<Self> {
        let tab = memchr::memchr(b'\t', line)?;
        let mut words = std::str::from_utf8(&line[..tab]).ok()?.split(' ');
        let raw_name = &line[tab + 1..];
        Some(Self {
            mode: words.next()?,
            hash: words.next()?,
            name: String::from_utf8_lossy(raw_name)
                .trim_end_matches('\0')
                .into(),
            raw_name,
        })
    }
}

fn replace_link(link: &Path, target: &Path) -> std::io::Result<()> {
    #[cfg(unix)]
    use std::os::unix::fs::symlink;
    #[cfg(windows)]
    let symlink = |target: &Path, link: &Path| {
        if target.is_dir() {
            std::os::windows::fs::symlink_dir(target, link)
        } else {
            std::os::windows::fs::symlink_file(target, link)
        }
    };
    std::fs::remove_file(link).or_else(|_| std::fs::remove_dir(link))?;
    symlink(target, link)
}
