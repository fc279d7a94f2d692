//! File access for a build: resolves the paths that a kustomization lists, enforces the load
//! restrictor, and parses each file only once however often its base is used.
//!
//! Under the default load restrictor a kustomization may list the folder `../base`, but not the
//! file `../secret.yaml`. [`FileLoader`] also records every file that it reads as an input of the
//! build.

use std::collections::{BTreeSet, HashMap};
use std::path::{Component, Path, PathBuf};

use krm_yaml::{Document, SourceText, Value};

use super::options::{ConfinedSource, LoadRestrictor, Options};
use super::parsed_files::ParsedFiles;
use super::remotes::{self, EntryKind, Remotes};
use crate::diagnostic::{Error, Result};
use crate::fetch::Fetcher;
use crate::fs::{Sandbox, names, read};

/// The file names that kustomize accepts for a kustomization.
pub const KUSTOMIZATION_NAMES: [&str; 3] =
    ["kustomization.yaml", "kustomization.yml", "Kustomization"];

fn kustomization_names_in(folder: &Path) -> impl Iterator<Item = &'static str> {
    KUSTOMIZATION_NAMES
        .into_iter()
        .filter(|name| folder.join(name).is_file())
}

/// The kustomization files of a folder. kustomize builds it only if there is exactly one.
pub fn kustomization_files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    kustomization_names_in(folder).map(|name| folder.join(name))
}

/// Reads and caches the files of one build. Its methods take and return canonical paths (absolute,
/// with symlinks resolved), unless they say otherwise.
pub struct FileLoader<'a> {
    restrictor: LoadRestrictor,
    sandbox: Option<&'a Sandbox>,
    source: Option<ConfinedSource<'a>>,
    shared: Option<&'a ParsedFiles>,
    fetcher: &'a Fetcher,
    pub remotes: Remotes,
    pub working_folder: PathBuf,
    /// The documents of each file that has been parsed.
    parsed: HashMap<PathBuf, Vec<Document>>,
    /// The kustomization file of each folder that has been looked at.
    kustomizations: HashMap<PathBuf, KustomizationFile>,
    /// Every file that has been read, but for remote ones.
    pub inputs: BTreeSet<PathBuf>,
    /// Whether the build depends on more than the content of `inputs`: on where a symlink leads, on
    /// the list of a chart's files, or on a plugin.
    pub has_hidden_inputs: bool,
}

/// The kustomization file of a folder.
#[derive(Clone)]
pub struct KustomizationFile {
    /// The file's name in the folder. This may be a symlink to `canonical`.
    pub name: &'static str,
    pub canonical: PathBuf,
}

/// A path as a kustomization lists it, such as `../base` under `resources`.
#[derive(Clone, Copy)]
pub struct KustomizationPath<'a> {
    /// The kustomization's folder, to which `path` is relative.
    pub root: &'a Path,
    pub path: &'a str,
    /// The YAML value that holds the path, for the position of errors.
    pub declaration: Value<'a>,
}

impl<'a> KustomizationPath<'a> {
    pub fn new(root: &'a Path, declaration: Value<'a>) -> Self {
        Self {
            root,
            path: declaration.raw_text(),
            declaration,
        }
    }

    /// Whether the path is a URL, and not that of a file or folder which happens to look like one.
    pub fn is_remote(&self) -> bool {
        remotes::is_remote(self.path) && self.joined().symlink_metadata().is_err()
    }

    /// Joins `path` to `root`. Like kustomize, this resolves `..` before following any symlink.
    fn joined(&self) -> PathBuf {
        let mut path = self.root.to_owned();
        for part in Path::new(self.path).components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => _ = path.pop(),
                part => path.push(part),
            }
        }
        path
    }
}

impl<'a> FileLoader<'a> {
    pub fn new(options: &Options<'a>) -> Result<Self> {
        let mut remotes = Remotes::default();
        for tree in options
            .sandbox
            .iter()
            .flat_map(|sandbox| sandbox.remote_trees())
        {
            remotes.add_tree(tree);
        }
        Ok(Self {
            source: options.source,
            shared: options.parsed,
            has_hidden_inputs: false,
            fetcher: options.fetcher,
            remotes,
            restrictor: options.restrictor,
            sandbox: options.sandbox,
            working_folder: canonical_folder(Path::new("."))?,
            parsed: HashMap::new(),
            kustomizations: HashMap::new(),
            inputs: BTreeSet::new(),
        })
    }

    fn original<'p>(&self, canonical: &'p Path) -> &'p Path
    where
        'a: 'p,
    {
        let original = self
            .source
            .and_then(|source| source.originals.get(canonical));
        original.map_or(canonical, PathBuf::as_path)
    }

    /// Returns the path as messages show it: a URL, or relative to the working folder.
    pub fn display_path(&self, canonical: &Path) -> PathBuf {
        if let Some(label) = self.remotes.label_of(canonical) {
            return label.into();
        }
        match pathdiff::diff_paths(self.original(canonical), &self.working_folder) {
            Some(path) if path.as_os_str().is_empty() => ".".into(),
            Some(path) => path,
            None => canonical.to_owned(),
        }
    }

    /// Resolves an entry to an existing file or folder, without applying the load restrictor. A
    /// remote entry is fetched, as the `kind` of thing that may stand there.
    pub fn locate(&mut self, entry: KustomizationPath<'_>, kind: EntryKind) -> Result<PathBuf> {
        if entry.declaration.exists() && entry.declaration.text().is_none() {
            let message = format!("expected a path, found {}", entry.declaration.kind());
            return Err(Error::at(entry.declaration, message));
        }
        let located = if entry.is_remote() {
            self.fetch(entry, kind)
        } else {
            self.find(entry)
        };
        located.map_err(|error| error.or_at(entry.declaration.position()))
    }

    fn fetch(&mut self, entry: KustomizationPath<'_>, kind: EntryKind) -> Result<PathBuf> {
        self.remotes.check_may_fetch(entry.root, entry.path)?;
        Ok(self
            .remotes
            .add(remotes::fetch(entry.path, kind, self.fetcher)?))
    }

    fn find(&mut self, entry: KustomizationPath<'_>) -> Result<PathBuf> {
        let path = entry.joined();
        // Before the disk is asked too, so that a remote tree cannot learn which files exist.
        self.remotes.check_inside(entry.root, entry.path, &path)?;
        let canonical = canonicalize_near(&path, entry.root).map_err(|error| {
            // As a path, a URL would lose the `//` by which its password is recognised.
            if entry.path.contains("://") {
                return Error::new(format!(
                    "`{}` is neither a file nor a URL that can be fetched; \
                    write https://HOST/ORG/REPO//FOLDER?ref=REF",
                    entry.path
                ));
            }
            Error::io("read it", &self.display_path(&path), &error)
        })?;
        self.remotes
            .check_inside(entry.root, entry.path, &canonical)?;
        self.check_in_source(entry.root, &canonical)?;
        self.has_hidden_inputs |= canonical != path;
        Ok(canonical)
    }

    /// Fails if the build is limited to one source, and the kustomization in `root` leads out of it.
    fn check_in_source(&self, root: &Path, canonical: &Path) -> Result<()> {
        match self.source {
            Some(ConfinedSource { top, .. })
                if root.starts_with(top) && !canonical.starts_with(top) =>
            {
                Err(Error::new(format!(
                    "{} is outside the repository, so a controller could not read it; move it \
                    into the repository",
                    self.display_path(canonical).display()
                )))
            }
            _ => Ok(()),
        }
    }

    /// Records a plugin's program as an input, if it is a local file.
    pub fn note_program(&mut self, path: &Path) {
        let canonical = path.canonicalize().ok().filter(|file| file.is_file());
        self.inputs
            .extend(canonical.filter(|file| self.remotes.tree_of(file).is_none()));
    }

    /// Records a folder that Helm is about to read for the kustomization in `root`.
    pub fn add_folder(&mut self, root: &Path, canonical: &Path) -> Result<()> {
        if let Some(tree) = self.remotes.tree_of(root) {
            return tree.check_holds_all(canonical);
        }
        self.check_in_source(root, canonical)?;
        self.has_hidden_inputs = true;
        let entries = walkdir::WalkDir::new(canonical).follow_links(true);
        for file in entries
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_file())
        {
            if let Some(sandbox) = self.sandbox {
                sandbox.check_readable(&self.display_path(file.path()))?;
            }
            self.inputs.extend(file.path().canonicalize());
        }
        Ok(())
    }

    /// Resolves an entry to a file, and checks that its kustomization may read that file.
    pub fn file(&mut self, entry: KustomizationPath<'_>) -> Result<PathBuf> {
        let canonical = self.locate(entry, EntryKind::File)?;
        self.check_allowed(entry, &canonical)?;
        Ok(canonical)
    }

    /// Fails unless `canonical` is a regular file that the load restrictor allows for `entry`.
    pub fn check_allowed(&self, entry: KustomizationPath<'_>, canonical: &Path) -> Result<()> {
        // As in kustomize, the flag does not loosen the rule for a remote tree.
        let is_restricted = self.restrictor == LoadRestrictor::RootOnly
            || self.remotes.tree_of(entry.root).is_some();
        let problem = if !canonical.is_file() {
            "is not a regular file".to_owned()
        } else if is_restricted && !canonical.starts_with(entry.root) && !entry.is_remote() {
            format!(
                "is not in or below {}, the folder of its kustomization; move it there, make its \
                folder a base, or use `build --load-restrictor LoadRestrictionsNone`",
                self.display_path(entry.root).display()
            )
        } else {
            return Ok(());
        };
        let message = format!("{} {problem}", self.display_path(canonical).display());
        Err(Error::at(entry.declaration, message))
    }

    /// Finds the kustomization file of a folder. Fails if there is none, or more than one.
    pub fn kustomization_in(&mut self, folder: &Path) -> Result<KustomizationFile> {
        if let Some(cached) = self.kustomizations.get(folder) {
            return Ok(cached.clone());
        }
        let found: Vec<_> = kustomization_names_in(folder).collect();
        let display_path = self.display_path(folder);
        let [name] = found[..] else {
            return Err(Error::new(if found.is_empty() {
                format!(
                    "{} has no kustomization.yaml; name a folder that has one",
                    display_path.display()
                )
            } else {
                format!(
                    "{} has {}; keep one of them",
                    display_path.display(),
                    found.join(" and ")
                )
            }));
        };
        let canonical = self.file(KustomizationPath {
            root: folder,
            path: name,
            declaration: Value::MISSING,
        })?;
        let file = KustomizationFile { name, canonical };
        self.kustomizations.insert(folder.to_owned(), file.clone());
        Ok(file)
    }

    /// Reads a file, if the sandbox allows it, and records it as an input of the build.
    pub fn bytes(&mut self, canonical: &Path) -> Result<Vec<u8>> {
        if self.remotes.tree_of(canonical).is_some() {
            return read::bytes(canonical);
        }
        let display_path = self.display_path(canonical);
        if let Some(sandbox) = self.sandbox {
            sandbox.check_readable(&display_path)?;
        }
        self.inputs.insert(self.original(canonical).to_owned());
        read::bytes(&display_path)
    }

    /// Reads and parses a YAML file, or returns the cached documents.
    pub fn documents(&mut self, canonical: &Path) -> Result<Vec<Document>> {
        if let Some(documents) = self.parsed.get(canonical) {
            return Ok(documents.clone());
        }
        if let Some(shared) = self
            .shared
            .filter(|_| self.remotes.tree_of(canonical).is_none())
        {
            let original = self.original(canonical);
            self.inputs.insert(original.to_owned());
            return shared.documents(original);
        }
        let source = SourceText::decode(
            names::of_path(&self.display_path(canonical)),
            self.bytes(canonical)?,
        )?;
        let documents = krm_yaml::parse(&source)?;
        self.parsed.insert(canonical.to_owned(), documents.clone());
        Ok(documents)
    }

    /// Resolves an entry, applies the load restrictor and parses the file.
    pub fn documents_at(&mut self, entry: KustomizationPath<'_>) -> Result<Vec<Document>> {
        let canonical = self.file(entry)?;
        self.documents(&canonical)
            .map_err(|error| error.or_at(entry.declaration.position()))
    }
}

/// Like `canonicalize`, but with fewer system calls: the leading components that `path` shares with
/// the already `canonical` path are not checked for symlinks.
fn canonicalize_near(path: &Path, canonical: &Path) -> std::io::Result<PathBuf> {
    for unchecked in path
        .ancestors()
        .take_while(|ancestor| !canonical.starts_with(ancestor))
    {
        if unchecked.symlink_metadata()?.is_symlink() {
            return path.canonicalize();
        }
    }
    Ok(path.to_owned())
}

/// Canonicalises `path`, and fails unless it is a folder.
pub fn canonical_folder(path: &Path) -> Result<PathBuf> {
    let canonical = path
        .canonicalize()
        .map_err(|error| Error::io("read it", path, &error))?;
    if canonical.is_dir() {
        Ok(canonical)
    } else {
        Err(Error::new(format!(
            "{} is a file; name the folder that holds the kustomization",
            path.display()
        )))
    }
}
