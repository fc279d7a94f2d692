//! Chooses the owner and mode of the files that we write.
//!
//! Files are replaced by renaming a new file over them, so the old permissions must be copied.
//! Also, content must never move to a file that more users can read than its source.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

/// The limits on who may read an output file.
#[derive(Default)]
pub struct Readers {
    /// The input files whose content moves into it. It gets no permission that one of them lacks.
    pub parts: Vec<PathBuf>,
    /// Whether it holds a Secret. If so, and if the file is new, only its owner may read it.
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

/// Creates a file with the owner and mode of the first of `sources`, less any group or other
/// permission that one of the rest lacks. With no sources, the umask decides.
#[cfg(unix)]
pub fn create_like(path: &Path, sources: &[Metadata]) -> io::Result<File> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
    const GROUP: u32 = 0o070;
    const OTHERS: u32 = 0o007;

    let Some((first, others)) = sources.split_first() else {
        return File::create_new(path);
    };
    // Start private: a process that opened the file now could keep reading it after the mode is
    // set.
    let file = create_private(path)?;
    // Only root may change the owner. Anyone else at least keeps the group.
    if fchown(&file, Some(first.uid()), Some(first.gid())).is_err() {
        let _ = fchown(&file, None, Some(first.gid()));
    }
    let group = file.metadata()?.gid();
    let mut mode = first.mode();
    for other in others {
        // If that source has a different group, the new file's group had only its "others"
        // permissions there.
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
pub fn create_like(path: &Path, sources: &[Metadata]) -> io::Result<File> {
    let file = File::create_new(path)?;
    if let Some(first) = sources.first() {
        fs::set_permissions(path, first.permissions())?;
    }
    Ok(file)
}
