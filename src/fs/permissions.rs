//! Who may read a staged file.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

/// What limits who may read a file.
#[derive(Default)]
pub struct Readers {
    /// The files whose content it takes over. It becomes no more readable than any of them.
    pub parts: Vec<PathBuf>,
    /// Whether it holds a Secret. If it is a new file, only its owner may read it.
    pub is_secret: bool,
}

/// Makes a file with mode 600.
#[cfg(unix)]
pub fn create_private(path: &Path) -> io::Result<File> {
    use std::os::unix::fs::OpenOptionsExt;
    File::options()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(path)
}

/// On Windows a new file takes its folder's access list.
#[cfg(not(unix))]
pub fn create_private(path: &Path) -> io::Result<File> {
    File::create_new(path)
}

/// Makes a file like the first of `models`, but no more readable than any other. With no model, the
/// umask decides.
#[cfg(unix)]
pub fn create_like(path: &Path, models: &[Metadata]) -> io::Result<File> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
    const GROUP: u32 = 0o070;
    const OTHERS: u32 = 0o007;

    let Some((first, others)) = models.split_first() else {
        return File::create_new(path);
    };
    // Whoever opens it now could read it later, whatever its mode is then.
    let file = create_private(path)?;
    // Only root may give a file away, and only root would otherwise take it.
    if fchown(&file, Some(first.uid()), Some(first.gid())).is_err() {
        let _ = fchown(&file, None, Some(first.gid()));
    }
    let group = file.metadata()?.gid();
    let mut mode = first.mode();
    for other in others {
        // To a file of another group, the members of this one are just others.
        let for_group = if other.gid() == group {
            other.mode() & GROUP
        } else {
            (other.mode() & OTHERS) << 3
        };
        mode &= !(GROUP | OTHERS) | for_group | (other.mode() & OTHERS);
    }
    file.set_permissions(fs::Permissions::from_mode(mode))?;
    Ok(file)
}

#[cfg(not(unix))]
pub fn create_like(path: &Path, models: &[Metadata]) -> io::Result<File> {
    let file = File::create_new(path)?;
    if let Some(first) = models.first() {
        fs::set_permissions(path, first.permissions())?;
    }
    Ok(file)
}
