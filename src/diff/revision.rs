//! A path as it was at a git revision, copied to a temporary folder.

use std::path::{Component, Path, PathBuf};

use tempfile::TempDir;
use walkdir::WalkDir;

use super::work_tree::{PathInRepository, resolved};
use crate::diagnostic::{Diagnostic, Error, Result};
use crate::fetch::git::{Repository, SUBMODULE, SYMLINK};
use crate::fs::{self, names};
use crate::process::Interrupt;

pub struct Checkout {
    revision: String,
    folder: TempDir,
    /// The real path of the copy of the work tree's top.
    files: PathBuf,
    /// It does not exist if the revision has no such path.
    pub path: PathBuf,
    /// The submodules that could not be copied, as their commit is not on this machine.
    missing_submodules: Vec<PathBuf>,
    /// How many repositories have been read, each into an index of its own.
    index_count: usize,
}

impl Checkout {
    /// Only the path is copied, unless it has a symlink or a file with one of the names that can
    /// lead out of it.
    pub fn new(
        revision: &str,
        path: &Path,
        leading_out: &[&str],
        interrupt: Interrupt,
    ) -> Result<Self> {
        let found = PathInRepository::find(path, interrupt)?;
        // A build names the files that it needs, and fails without them.
        if !leading_out.iter().any(|name| path.join(name).is_file()) {
            found.require_checked_out()?;
        }
        let PathInRepository { repository, name } = found.seen_from_working_folder(revision)?;
        let tree = repository.tree_of(revision)?;

        let folder = tempfile::Builder::new().prefix("krm-overlay-").tempdir();
        let folder = folder
            .map_err(|error| Error::io("make a folder in it", &std::env::temp_dir(), &error))?;
        let files = fs::real_path(folder.path())?.join("files");
        let mut checkout = Self {
            revision: revision.to_owned(),
            folder,
            path: files.join(&name),
            files,
            missing_submodules: Vec::new(),
            index_count: 0,
        };
        let wanted = ComparedPath {
            name: &name,
            leading_out,
        };
        let links = checkout.copy(&repository, &tree, Path::new(""), Some(wanted))?;
        for link in links {
            checkout.redirect_link(&link, &repository.top)?;
        }
        checkout.refuse_missing_submodules()?;
        Ok(checkout)
    }

    /// Copies the `wanted` part of a tree, or with none all of it, to the folder `below` of the copy.
    /// Returns the names of the symlinks that it has made.
    fn copy(
        &mut self,
        repository: &Repository,
        tree: &str,
        below: &Path,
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
        if let Some(wanted) = wanted.filter(|wanted| !wanted.may_lead_out(&entries)) {
            entries.retain(|entry| entry.name.starts_with(wanted.name));
        }
        let prefix = format!("--prefix={}/", self.files.join(below).display());
        let names = entries.iter().flat_map(|entry| entry.raw_name).copied();
        repository.run(
            &["checkout-index", &prefix, "--stdin", "-z"],
            names.collect(),
        )?;

        let mut links = Vec::new();
        for entry in entries {
            let name = below.join(&entry.name);
            if entry.mode == SYMLINK {
                links.push(name);
            } else if entry.mode == SUBMODULE {
                let submodule = repository.submodule(tree, &entry.name, entry.hash);
                match submodule.and_then(|own| Some((own.tree_of(entry.hash).ok()?, own))) {
                    Some((tree, own)) => links.extend(self.copy(&own, &tree, &name, None)?),
                    None => self.missing_submodules.push(name),
                }
            }
        }
        Ok(links)
    }

    /// The copy is not where the work tree is. So an absolute link into the work tree must lead into
    /// the copy, and a relative one out of the work tree to the file that is there today.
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
        let mut starts = Vec::from_iter(outside.ancestors()).into_iter().rev();
        let way_to_top = starts.find(|start| resolved(start) == top);
        let inside = way_to_top.and_then(|start| outside.strip_prefix(start).ok());
        let new_target = inside.map_or_else(|| outside.clone(), |name| self.files.join(name));
        replace_link(&link, &new_target).map_err(|error| Error::io("write it", &link, &error))
    }

    /// The resources in such a submodule would seem to have been added.
    fn refuse_missing_submodules(&self) -> Result<()> {
        if self.missing_submodules.is_empty() {
            return Ok(());
        }
        for entry in WalkDir::new(&self.path).follow_links(true) {
            let path = match &entry {
                Ok(entry) => entry.path(),
                Err(error) => error.path().unwrap_or(&self.path),
            };
            let real = resolved(path);
            let holds_it = |name: &&PathBuf| real.starts_with(self.files.join(name));
            if let Some(name) = self.missing_submodules.iter().find(holds_it) {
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

    /// For an error from reading the copy: if it is about a file in a missing submodule, says that.
    pub fn with_true_cause(&self, error: Error) -> Error {
        let is_named = |name: &&PathBuf| {
            let start = format!("{}:{}", self.revision, name.display());
            error.diagnostics().iter().any(|diagnostic| {
                let renamed = self.with_revision_in_names(diagnostic.clone());
                let mut rests = renamed.message().split(&start).skip(1);
                rests.any(|rest| rest.starts_with(['/', ' ', ':']))
            })
        };
        match self.missing_submodules.iter().find(is_named) {
            Some(name) => self.missing_submodule_error(name),
            None => error,
        }
    }

    /// Has a message say `REVISION:PATH` for a file of the copy.
    pub fn with_revision_in_names(&self, mut diagnostic: Diagnostic) -> Diagnostic {
        let own_name = self
            .folder
            .path()
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let marker = format!("{own_name}{0}files{0}", std::path::MAIN_SEPARATOR);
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

/// The path that is compared, and the names of the files that can lead out of it.
#[derive(Clone, Copy)]
struct ComparedPath<'a> {
    name: &'a Path,
    leading_out: &'a [&'a str],
}

impl ComparedPath<'_> {
    fn may_lead_out(self, entries: &[GitIndexEntry<'_>]) -> bool {
        let leads_out = |entry: &GitIndexEntry<'_>| {
            if entry.mode == SYMLINK || entry.mode == SUBMODULE {
                entry.name.starts_with(self.name) || self.name.starts_with(&entry.name)
            } else {
                entry.name.starts_with(self.name)
                    && self
                        .leading_out
                        .iter()
                        .any(|name| entry.name.ends_with(name))
            }
        };
        self.name
            .components()
            .any(|part| part == Component::ParentDir)
            || entries.iter().any(leads_out)
    }
}

/// A line of `git ls-files --stage -z`: `MODE HASH STAGE\tNAME\0`.
struct GitIndexEntry<'a> {
    mode: &'a str,
    hash: &'a str,
    name: PathBuf,
    /// As git gave it, with the `\0`.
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
