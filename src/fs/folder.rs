//! The folder that a run writes into, as in `-o deploy/`.
//!
//! Output file names come from configs and resources, so each is checked to stay inside the folder,
//! even through `..` or a symlink.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::names;
use crate::diagnostic::{Error, Result};

fn not_a_folder(path: &Path) -> Error {
    Error::new(format!(
        "{} is a file, but has to be a folder",
        path.display()
    ))
}

/// Like [`Path::canonicalize`], but also works for a path that does not exist yet.
pub fn real_path(path: &Path) -> Result<PathBuf> {
    let path = if path.as_os_str().is_empty() {
        Path::new(".")
    } else {
        path
    };
    let error = match path.canonicalize() {
        Ok(real) => return Ok(real),
        Err(error) => error,
    };
    if path.is_symlink() {
        return Err(Error::new(format!(
            "{} is a symlink that leads nowhere; remove it",
            path.display()
        )));
    }
    match (error.kind(), path.parent(), path.file_name()) {
        (ErrorKind::NotFound | ErrorKind::NotADirectory, Some(parent), Some(name)) => {
            let real_parent = real_path(parent)?;
            if real_parent.is_file() {
                Err(not_a_folder(parent))
            } else {
                Ok(real_parent.join(name))
            }
        }
        _ => Err(Error::io("use this path", path, &error)),
    }
}

/// An output folder, which need not exist yet.
pub struct Folder {
    /// For messages: the path as the user typed it.
    pub shown: PathBuf,
    /// The canonical path.
    pub real: PathBuf,
    /// A cache of canonical paths, since many files share a subfolder.
    real_subfolders: HashMap<PathBuf, PathBuf>,
}

impl Folder {
    pub fn new(path: &Path) -> Result<Self> {
        let real = real_path(path)?;
        if real.exists() && !real.is_dir() {
            return Err(not_a_folder(path));
        }
        Ok(Self {
            shown: path.to_owned(),
            real,
            real_subfolders: HashMap::new(),
        })
    }

    /// The canonical path of the file `name` below this folder. Fails if it would be outside the
    /// folder.
    pub fn resolve(&mut self, name: &Path) -> Result<PathBuf> {
        let shown = self.shown.join(name);
        let (Some(parent), Some(file), false) =
            (shown.parent(), name.file_name(), names::leaves_folder(name))
        else {
            return Err(Error::new(format!(
                "cannot write {}: it is not below {}",
                name.display(),
                self.shown.display()
            )));
        };
        if !self.real_subfolders.contains_key(parent) {
            self.real_subfolders
                .insert(parent.to_owned(), Self::new(parent)?.real);
        }
        let mut real = self.real_subfolders[parent].join(file);
        if real.is_symlink() {
            real = real_path(&shown)?;
        }
        if !real.starts_with(&self.real) {
            let (file, folder) = (shown.display(), self.shown.display());
            return Err(Error::new(format!(
                "cannot write {file}: a symlink leads it out of {folder}; remove the symlink, \
                or choose another output"
            )));
        }
        Ok(real)
    }
}
