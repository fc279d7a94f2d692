//! The files of a tree: where an entry leads, what may be read, and reading each file once.

use std::collections::{BTreeSet, HashMap};
use std::path::{Component, Path, PathBuf};

use krm_yaml::{Document, SourceText, Value};

use super::fallback;
use super::options::{LoadRestrictor, Options};
use crate::diagnostic::{Error, Result};
use crate::fs::{Sandbox, names, read};

pub const KUSTOMIZATION_NAMES: [&str; 3] =
    ["kustomization.yaml", "kustomization.yml", "Kustomization"];

fn names_in(folder: &Path) -> impl Iterator<Item = &'static str> {
    KUSTOMIZATION_NAMES
        .into_iter()
        .filter(|name| folder.join(name).is_file())
}

/// The kustomization files of a folder. kustomize builds it only if there is exactly one.
pub fn kustomization_files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    names_in(folder).map(|name| folder.join(name))
}

/// All paths in and out of here are real paths.
pub struct FileLoader<'a> {
    restrictor: LoadRestrictor,
    sandbox: Option<&'a Sandbox>,
    working_folder: PathBuf,
    parsed: HashMap<PathBuf, Vec<Document>>,
    kustomizations: HashMap<PathBuf, KustomizationFile>,
    /// Every file that has been read.
    pub inputs: BTreeSet<PathBuf>,
}

#[derive(Clone)]
pub struct KustomizationFile {
    /// Its name in its folder, where it may be a symlink.
    pub name: &'static str,
    pub real: PathBuf,
}

/// A path that a kustomization gives.
#[derive(Clone, Copy)]
pub struct KustomizationPath<'a> {
    /// The kustomization's folder.
    pub root: &'a Path,
    pub path: &'a str,
    /// Where it is written.
    pub written: Value<'a>,
}

impl<'a> KustomizationPath<'a> {
    pub fn new(root: &'a Path, written: Value<'a>) -> Self {
        Self {
            root,
            path: written.raw_text(),
            written,
        }
    }

    fn is_remote(&self) -> bool {
        let first = self.path.split('/').next().unwrap_or_default();
        first.ends_with(':')
            || first.starts_with("git::")
            || (first.contains('@') && self.path.contains([':', '/']))
            || first.to_ascii_lowercase().starts_with("github.com")
    }

    /// As kustomize does, it works out `..` before it follows any symlink.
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
        Ok(Self {
            restrictor: options.restrictor,
            sandbox: options.sandbox,
            working_folder: real_folder(Path::new("."))?,
            parsed: HashMap::new(),
            kustomizations: HashMap::new(),
            inputs: BTreeSet::new(),
        })
    }

    /// The path from the working folder.
    pub fn shown(&self, real: &Path) -> PathBuf {
        match pathdiff::diff_paths(real, &self.working_folder) {
            Some(path) if path.as_os_str().is_empty() => ".".into(),
            Some(path) => path,
            None => real.to_owned(),
        }
    }

    /// The file or folder that an entry names.
    pub fn locate(&self, entry: KustomizationPath<'_>) -> Result<PathBuf> {
        if entry.written.exists() && entry.written.text().is_none() {
            let message = format!("expected a path, found {}", entry.written.kind());
            return Err(Error::at(entry.written, message));
        }
        let path = entry.joined();
        resolved(&path, entry.root).map_err(|error| {
            if entry.is_remote() {
                fallback::needed_for(entry.written, &format!("the remote `{}`", entry.path))
            } else {
                Error::io("read it", &self.shown(&path), &error).or_at(entry.written.position())
            }
        })
    }

    /// The file that an entry names, if its kustomization may read it.
    pub fn file(&self, entry: KustomizationPath<'_>) -> Result<PathBuf> {
        let real = self.locate(entry)?;
        self.check_allowed(entry, &real)?;
        Ok(real)
    }

    pub fn check_allowed(&self, entry: KustomizationPath<'_>, real: &Path) -> Result<()> {
        let problem = if !real.is_file() {
            "is not a regular file".to_owned()
        } else if self.restrictor == LoadRestrictor::RootOnly && !real.starts_with(entry.root) {
            format!(
                "is not in or below {}, the folder of its kustomization; move it there, make its \
                folder a base, or use `build --load-restrictor LoadRestrictionsNone`",
                self.shown(entry.root).display()
            )
        } else {
            return Ok(());
        };
        let message = format!("{} {problem}", self.shown(real).display());
        Err(Error::at(entry.written, message))
    }

    /// The one kustomization file of a folder.
    pub fn kustomization_in(&mut self, folder: &Path) -> Result<KustomizationFile> {
        if let Some(known) = self.kustomizations.get(folder) {
            return Ok(known.clone());
        }
        let found: Vec<_> = names_in(folder).collect();
        let shown = self.shown(folder);
        let [name] = found[..] else {
            return Err(Error::new(if found.is_empty() {
                format!(
                    "{} has no kustomization.yaml; name a folder that has one",
                    shown.display()
                )
            } else {
                format!(
                    "{} has {}; keep one of them",
                    shown.display(),
                    found.join(" and ")
                )
            }));
        };
        let real = self.file(KustomizationPath {
            root: folder,
            path: name,
            written: Value::MISSING,
        })?;
        let file = KustomizationFile { name, real };
        self.kustomizations.insert(folder.to_owned(), file.clone());
        Ok(file)
    }

    pub fn bytes(&mut self, real: &Path) -> Result<Vec<u8>> {
        let shown = self.shown(real);
        if let Some(sandbox) = self.sandbox {
            sandbox.check_readable(&shown)?;
        }
        self.inputs.insert(real.to_owned());
        read::bytes(&shown)
    }

    pub fn documents(&mut self, real: &Path) -> Result<Vec<Document>> {
        if let Some(documents) = self.parsed.get(real) {
            return Ok(documents.clone());
        }
        let source = SourceText::decode(names::of_path(&self.shown(real)), self.bytes(real)?)?;
        let documents = krm_yaml::parse(&source)?;
        self.parsed.insert(real.to_owned(), documents.clone());
        Ok(documents)
    }

    pub fn documents_at(&mut self, entry: KustomizationPath<'_>) -> Result<Vec<Document>> {
        let real = self.file(entry)?;
        self.documents(&real)
            .map_err(|error| error.or_at(entry.written.position()))
    }
}

/// Like `canonicalize`, but asks the disk only about what `path` does not share with a real path.
fn resolved(path: &Path, real: &Path) -> std::io::Result<PathBuf> {
    for unknown in path
        .ancestors()
        .take_while(|ancestor| !real.starts_with(ancestor))
    {
        if unknown.symlink_metadata()?.is_symlink() {
            return path.canonicalize();
        }
    }
    Ok(path.to_owned())
}

pub fn real_folder(path: &Path) -> Result<PathBuf> {
    let real = path
        .canonicalize()
        .map_err(|error| Error::io("read it", path, &error))?;
    if real.is_dir() {
        Ok(real)
    } else {
        Err(Error::new(format!(
            "{} is a file; name the folder that holds the kustomization",
            path.display()
        )))
    }
}
