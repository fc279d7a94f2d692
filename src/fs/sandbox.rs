//! The only way in which a config can read a file, such as a patch or a module.
//!
//! A file is named by its `/`-separated path from the top config's folder, and is looked for in
//! this order:
//!
//! 1. Embedded in the config under `spec.files`, where `kubectl overlay bundle` puts it.
//! 2. Among the items of the ResourceList, when we run as a KRM function.
//! 3. On disk, but only below the working folder, the config's folder and each `--root`. A config
//!    from someone else therefore cannot read `~/.kube/config`.
//!
//! A fetched git commit is *mounted* as the folder `git@COMMIT`. Its files may read only each other.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use krm_yaml::parallel::lock;
use krm_yaml::{Document, SourceText};

use super::remote_tree::RemoteTree;
use super::{glob, names, read};
use crate::diagnostic::{Error, ErrorKind, Result};

/// The files of the package that an orchestrator such as kpt has sent as items. A file's text is
/// put together only when it is asked for.
pub trait Package: Send + Sync {
    fn names(&self) -> Vec<String>;
    fn text(&self, name: &str) -> Option<String>;
}

pub struct Sandbox {
    /// The top config's folder, to which names are relative.
    base: PathBuf,
    /// The folders below which files on disk may be read.
    roots: Vec<PathBuf>,
    /// Set if the top config is itself in a remote tree. `roots` then do not count.
    confined_to: Option<RemoteTree>,
    /// The fetched commits, by their folder's name.
    mounts: Mutex<BTreeMap<String, RemoteTree>>,
    package: Option<Box<dyn Package>>,
    /// The texts of `spec.files`, by name.
    embedded: BTreeMap<String, String>,
    /// The names of the top config and its modules, which no glob matches.
    configs: BTreeSet<String>,
    /// A cache, so that a file that many modules or artifacts use is parsed once.
    parsed: Mutex<HashMap<String, Vec<Document>>>,
}

impl Sandbox {
    /// Reads below `base`, the working folder and `more_roots`.
    pub fn new(base: &Path, more_roots: &[PathBuf]) -> Self {
        let roots = more_roots
            .iter()
            .cloned()
            .chain([PathBuf::from("."), base.join(".")])
            .collect();
        Self {
            base: base.to_owned(),
            roots,
            confined_to: None,
            mounts: Mutex::default(),
            package: None,
            embedded: BTreeMap::new(),
            configs: BTreeSet::new(),
            parsed: Mutex::default(),
        }
    }

    /// For a config in the folder `base` of a remote tree.
    pub fn confined(base: &Path, tree: RemoteTree) -> Self {
        Self {
            confined_to: Some(tree),
            ..Self::new(base, &[])
        }
    }

    pub fn mount(&self, folder: &str, tree: RemoteTree) {
        lock(&self.mounts).insert(folder.to_owned(), tree);
    }

    /// Every remote tree whose files the sandbox has.
    pub fn remote_trees(&self) -> Vec<RemoteTree> {
        let mounts = lock(&self.mounts);
        mounts.values().chain(&self.confined_to).cloned().collect()
    }

    /// The mount that holds `name`, and the rest of the name.
    fn mount_of<'n>(&self, name: &'n str) -> Option<(RemoteTree, &'n str)> {
        let folder = names::commit_folder(name)?;
        let tree = lock(&self.mounts).get(folder)?.clone();
        Some((tree, name[folder.len()..].trim_start_matches('/')))
    }

    /// The remote tree to which `name` is limited, if any.
    pub fn remote_tree_of(&self, name: &str) -> Option<RemoteTree> {
        let mount = self.mount_of(name).map(|(tree, _)| tree);
        mount.or_else(|| self.confined_to.clone())
    }

    pub fn has_embedded_below(&self, folder: &str) -> bool {
        let prefix = format!("{folder}/");
        let mut later = self.embedded.range(prefix.clone()..);
        later
            .next()
            .is_some_and(|(name, _)| name.starts_with(&prefix))
    }

    pub fn with_package(self, package: impl Package + 'static) -> Self {
        Self {
            package: Some(Box::new(package)),
            ..self
        }
    }

    /// Adds an embedded file. Returns false, and changes nothing, if one has that name already.
    pub fn embed(&mut self, name: &str, text: String) -> bool {
        let is_new = !self.embedded.contains_key(name);
        if is_new {
            self.embedded.insert(name.to_owned(), text);
        }
        is_new
    }

    /// Keeps globs such as `*.yaml` from taking an overlay or a plan for one of its own inputs.
    pub fn mark_as_config(&mut self, name: &str) {
        self.configs.insert(name.to_owned());
    }

    pub fn remove_embedded(&mut self, name: &str) {
        self.embedded.remove(name);
        self.parsed().remove(name);
    }

    fn parsed(&self) -> MutexGuard<'_, HashMap<String, Vec<Document>>> {
        lock(&self.parsed)
    }

    /// What messages call a file.
    pub fn display_name(&self, name: &str) -> String {
        match self.mount_of(name) {
            Some((tree, inside)) => tree.name_of(inside),
            None => self.disk_path(name).display().to_string(),
        }
    }

    /// Where a name would be on disk.
    pub fn disk_path(&self, name: &str) -> PathBuf {
        if let Some((tree, inside)) = self.mount_of(name) {
            return tree.top.join(inside);
        }
        let path = if name.is_empty() {
            self.base.clone()
        } else {
            self.base.join(name)
        };
        if path.as_os_str().is_empty() {
            ".".into()
        } else {
            path
        }
    }

    pub fn bytes(&self, name: &str) -> Result<Vec<u8>> {
        if let Some(text) = self.embedded.get(name) {
            return Ok(text.clone().into_bytes());
        }
        if let Some(text) = self.package.as_ref().and_then(|package| package.text(name)) {
            return Ok(text.into_bytes());
        }
        let path = self.disk_path(name);
        match self.remote_tree_of(name) {
            Some(tree) => tree.check_has_file(&path, &self.display_name(name))?,
            None => self.check_readable(&path)?,
        }
        read::bytes(&path)
    }

    /// Fails unless `path` is a regular file below one of the roots, once its symlinks are
    /// resolved.
    pub fn check_readable(&self, path: &Path) -> Result<()> {
        let real = path.canonicalize().map_err(|error| {
            let hint = match self.package {
                Some(_) => {
                    "; a container sees only the config and the items, \
                    so use `kubectl overlay bundle`"
                }
                None => "",
            };
            Error::new(format!("{}{hint}", Error::io("read it", path, &error)))
        })?;
        let path = path.display();
        if !self
            .roots
            .iter()
            .any(|root| root.canonicalize().is_ok_and(|root| real.starts_with(root)))
        {
            let message = format!(
                "{path} is outside the working folder and the config's folder; \
                allow another folder with --root DIR"
            );
            return Err(Error::of_kind(ErrorKind::OutsideSandbox, message));
        }
        if !real.is_file() {
            return Err(Error::new(format!(
                "{path} is not a regular file; for a folder, write a glob such as DIR/*.yaml"
            )));
        }
        Ok(())
    }

    pub fn text(&self, name: &str) -> Result<Arc<SourceText>> {
        Ok(SourceText::decode(
            self.display_name(name),
            self.bytes(name)?,
        )?)
    }

    pub fn documents(&self, name: &str) -> Result<Vec<Document>> {
        if let Some(documents) = self.parsed().get(name) {
            return Ok(documents.clone());
        }
        let documents = krm_yaml::parse(&self.text(name)?)?;
        self.parsed().insert(name.to_owned(), documents.clone());
        Ok(documents)
    }

    /// The sorted names that a glob matches, or just `pattern` if it has no wildcard or is the name
    /// of a file. `*` stops at `/`; `**` does not.
    pub fn expand(&self, pattern: &str) -> Result<Vec<String>> {
        let Some(first_wildcard) = pattern.find(['*', '?', '[', '{']) else {
            return Ok(vec![pattern.to_owned()]);
        };
        if self.embedded.contains_key(pattern) || self.disk_path(pattern).exists() {
            return Ok(vec![pattern.to_owned()]);
        }
        let glob = globset::GlobBuilder::new(pattern)
            .literal_separator(true)
            .build();
        let matcher = glob
            .and_then(|glob| globset::GlobSet::new([glob]))
            .map_err(|error| {
                Error::new(format!("`{pattern}` is not a valid glob: {}", error.kind()))
            })?;

        let is_match = |name: &str| matcher.is_match(name) && !self.configs.contains(name);
        let mut matches: BTreeSet<String> = self
            .embedded
            .keys()
            .filter(|name| is_match(name))
            .cloned()
            .collect();
        // A bundle embeds every file that its globs matched, so the disk is searched only if no
        // embedded file matches.
        if matches.is_empty() {
            let (fixed, wild) = pattern.split_at(first_wildcard);
            let depth = (!wild.contains("**")).then(|| wild.matches('/').count() + 1);
            let folder = names::folder_of(fixed);
            let on_disk = glob::files_below(&self.disk_path(folder), depth, |name| {
                is_match(&names::join(folder, name))
            })?;
            matches.extend(on_disk.iter().map(|name| names::join(folder, name)));
            let in_package = self.package.iter().flat_map(|package| package.names());
            matches.extend(in_package.filter(|name| is_match(name)));
        }
        if matches.is_empty() {
            return Err(Error::new(format!(
                "no file matches `{}`",
                self.display_name(pattern)
            )));
        }
        Ok(matches.into_iter().collect())
    }
}
