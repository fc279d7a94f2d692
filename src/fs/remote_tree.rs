//! The rule for fetched files: a remote tree may read nothing outside itself.
//!
//! Without it, a repository could hold a symlink to `~/.kube/config`, and have that file rendered
//! into a ConfigMap.

use std::path::{Path, PathBuf};

use super::names;
use crate::diagnostic::{Error, Result};

/// A fetched repository or file.
#[derive(Clone)]
pub struct RemoteTree {
    /// Its canonical path in the cache.
    pub top: PathBuf,
    /// Without credentials.
    pub url: String,
}

impl RemoteTree {
    pub fn is_from_another_machine(&self) -> bool {
        !self.url.starts_with("file://")
    }

    /// What messages call a file, such as `https://example.com/repo//deploy/web.yaml`.
    pub fn name_of(&self, inside: &str) -> String {
        match inside {
            "" => self.url.clone(),
            _ => format!("{}//{inside}", self.url),
        }
    }

    /// Fails unless `canonical` is in the tree. `name` is what the message calls it.
    pub fn check_holds(&self, canonical: &Path, name: &str) -> Result<()> {
        if canonical.starts_with(&self.top) {
            return Ok(());
        }
        Err(Error::new(format!(
            "`{name}` leads out of {}, and a remote tree may read only its own files",
            self.url
        )))
    }

    /// Fails unless `path` is a regular file of the tree, once its symlinks are resolved.
    pub fn check_has_file(&self, path: &Path, name: &str) -> Result<()> {
        let canonical = path
            .canonicalize()
            .map_err(|error| Error::io("read it", Path::new(name), &error))?;
        self.check_holds(&canonical, name)?;
        if !canonical.is_file() {
            return Err(Error::new(format!(
                "{name} is not a regular file; for a folder, write a glob such as DIR/*.yaml"
            )));
        }
        Ok(())
    }

    /// Fails if `path`, or anything below it, leads out of the tree. For what another program reads.
    pub fn check_holds_all(&self, path: &Path) -> Result<()> {
        let entries = walkdir::WalkDir::new(path).follow_links(true);
        for entry in entries.into_iter().flatten() {
            if let Ok(canonical) = entry.path().canonicalize() {
                self.check_holds(&canonical, &names::below(&self.top, entry.path()))?;
            }
        }
        Ok(())
    }
}
