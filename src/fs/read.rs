//! Reads a whole file or stdin into memory, and refuses one of 2 GiB or more. Errors name the file.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use krm_yaml::{MAX_INPUT_BYTES, SourceText};

use crate::diagnostic::{Error, Result};

/// The file name that messages show for the standard input.
pub const STDIN_NAME: &str = "stdin";

pub fn text(path: &Path) -> Result<Arc<SourceText>> {
    Ok(SourceText::decode(
        path.display().to_string(),
        bytes(path)?,
    )?)
}

pub fn stdin() -> Result<Arc<SourceText>> {
    let bytes = to_limit(io::stdin().lock(), 0)
        .map_err(|error| Error::io("read it", Path::new(STDIN_NAME), &error))?;
    Ok(SourceText::decode(STDIN_NAME, bytes)?)
}

/// The file that stdin is redirected from, as in `< FILE`, on systems that have `/dev/stdin`.
pub fn path_of_stdin() -> Option<PathBuf> {
    Path::new("/dev/stdin")
        .canonicalize()
        .ok()
        .filter(|path| path.is_file())
}

pub fn bytes(path: &Path) -> Result<Vec<u8>> {
    let read = || {
        let file = std::fs::File::open(path)?;
        let size = file.metadata()?.len();
        to_limit(file, size)
    };
    read().map_err(|error| Error::io("read it", path, &error))
}

/// Reads to the end, unless that is over the limit. `expected` is the size in bytes, or 0 if it is
/// unknown.
fn to_limit(reader: impl Read, expected: u64) -> io::Result<Vec<u8>> {
    const LIMIT: u64 = MAX_INPUT_BYTES as u64;
    let too_large = || {
        io::Error::other(
            "it is over the limit of 2 GiB for one input; split it \
        into several files",
        )
    };
    if expected >= LIMIT {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    // One spare byte lets `read_to_end` find the end without growing the buffer.
    bytes.try_reserve_exact(expected as usize + 1)?;
    reader.take(LIMIT).read_to_end(&mut bytes)?;
    if bytes.len() < MAX_INPUT_BYTES {
        Ok(bytes)
    } else {
        Err(too_large())
    }
}
