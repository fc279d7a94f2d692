//! The folder in which fetched repositories, files and charts are kept between runs.
//!
//! Each remote has a folder, named by the hash of its URL. A *version* in it, such as a commit, is
//! made elsewhere and then renamed into place, and never changes afterwards. A *pointer* is a small
//! file that says which version a branch had when it was last asked for. So runs need no locks, and
//! one that is killed leaves nothing half written where another would look.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use sha2::{Digest, Sha256};
use tempfile::{NamedTempFile, TempDir};

use crate::diagnostic::{Error, Result};

/// Unfinished work of this age belongs to a run that was killed.
const ABANDONED_AFTER: Duration = Duration::from_hours(24);

/// The cache's folder for one repository, file or chart.
pub struct CacheEntry {
    root: PathBuf,
    folder: PathBuf,
}

pub fn short_hash(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(&Sha256::digest(bytes)[..16])
}

/// `$XDG_CACHE_HOME/krm-overlay`, or its usual place if that is not set.
fn cache_root() -> Result<PathBuf> {
    let variable = |name| {
        std::env::var_os(name)
            .map(PathBuf::from)
            .filter(|path| path.is_absolute())
    };
    let caches = variable("XDG_CACHE_HOME")
        .or_else(|| variable("LOCALAPPDATA"))
        .or_else(|| Some(variable("HOME")?.join(".cache")));
    caches
        .map(|folder| folder.join("krm-overlay"))
        .ok_or_else(|| {
            Error::new("there is no folder for the cache of remotes; set XDG_CACHE_HOME")
        })
}

impl CacheEntry {
    /// `kind` is `git`, `files` or `charts`.
    pub fn new(kind: &str, url: &str) -> Result<Self> {
        let root = cache_root()?;
        let folder = root.join(kind).join(short_hash(url));
        Ok(Self { root, folder })
    }

    /// The canonical path of a version, if the cache has it.
    pub fn version(&self, name: &str) -> Option<PathBuf> {
        self.folder.join(name).canonicalize().ok()
    }

    fn pointer_file(&self, name: &str) -> PathBuf {
        self.folder.join(format!("pointer-{}", short_hash(name)))
    }

    pub fn pointer(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.pointer_file(name)).ok()
    }

    pub fn set_pointer(&self, name: &str, version: &str) -> Result<()> {
        if self.pointer(name).as_deref() == Some(version) {
            return Ok(());
        }
        let write = || {
            let mut file = NamedTempFile::new_in(self.unfinished_folder()?)?;
            file.write_all(version.as_bytes())?;
            file.persist(self.pointer_file(name))?;
            Ok(())
        };
        write().map_err(|error| self.error(&error))
    }

    /// An empty folder in which to make a version. It is removed when the result is dropped.
    pub fn workplace(&self) -> Result<TempDir> {
        let make = || {
            let unfinished = self.unfinished_folder()?;
            remove_abandoned(&unfinished);
            TempDir::new_in(unfinished)
        };
        make().map_err(|error| self.error(&error))
    }

    /// Moves `made`, which is in a [`Self::workplace`], into the cache as the version `name`.
    pub fn publish(&self, made: &Path, name: &str) -> Result<PathBuf> {
        let moved = fs::rename(made, self.folder.join(name));
        // If the move failed because another run was faster, its copy is just as good.
        self.version(name).ok_or_else(|| {
            self.error(
                &moved
                    .err()
                    .unwrap_or_else(|| io::ErrorKind::NotFound.into()),
            )
        })
    }

    /// Creates the cache's folders. Only the user may read them, as a remote may be private.
    fn unfinished_folder(&self) -> io::Result<PathBuf> {
        let mut builder = fs::DirBuilder::new();
        builder.recursive(true);
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let unfinished = self.root.join("unfinished");
        builder.create(&self.folder)?;
        builder.create(&unfinished)?;
        Ok(unfinished)
    }

    pub fn error(&self, error: &io::Error) -> Error {
        Error::io(
            "write to this cache (XDG_CACHE_HOME moves it)",
            &self.root,
            error,
        )
    }
}

fn remove_abandoned(unfinished: &Path) {
    for entry in fs::read_dir(unfinished).into_iter().flatten().flatten() {
        let modified = entry.metadata().and_then(|metadata| metadata.modified());
        if modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > ABANDONED_AFTER)) {
            // It does no harm if this fails, or if another run does the same.
            let _ = fs::remove_dir_all(entry.path()).or_else(|_| fs::remove_file(entry.path()));
        }
    }
}
