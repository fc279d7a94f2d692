//! [`ChartInputs`]: a hash of all that a render of a Helm chart reads, and whether the same inputs
//! may still give another output.

use std::path::Path;

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::fs::names;

/// A larger chart probably holds files that `.helmignore` excludes, and reading them could take
/// longer than the render.
const MAX_BYTES: u64 = 16 << 20;
const MAX_ENTRIES: usize = 5000;

/// The template functions that draw random numbers, or the starts of their names.
const RANDOM_FUNCTIONS: [&str; 14] = [
    "randAlpha",
    "randAscii",
    "randBytes",
    "randInt",
    "randNumeric",
    "shuffle",
    "uuidv4",
    "genCA",
    "genPrivateKey",
    "genSelfSignedCert",
    "genSignedCert",
    "htpasswd",
    "bcrypt",
    "encryptAES",
];

const GZIP_START: [u8; 2] = [0x1f, 0x8b];

#[derive(Default)]
pub struct ChartInputs {
    hasher: Sha256,
    /// Whether the inputs name a random function, or have a part that cannot be searched for one.
    pub may_be_random: bool,
}

impl ChartInputs {
    pub fn add(&mut self, bytes: &[u8]) {
        self.hasher.update(bytes.len().to_le_bytes());
        self.hasher.update(bytes);
        let is_named = |function: &&str| memchr::memmem::find(bytes, function.as_bytes()).is_some();
        self.may_be_random = self.may_be_random
            || bytes.starts_with(&GZIP_START)
            || RANDOM_FUNCTIONS.iter().any(is_named);
    }

    /// Adds a file or folder by its content, or else something remote by its name. `None` if it is
    /// too large, or if anything in it is unreadable or is no plain file.
    pub fn add_path(&mut self, working_folder: &Path, path: &Path) -> Option<()> {
        let top = working_folder.join(path);
        // With `--repo`, a bare name means a remote chart even if a folder has that name.
        if !top.exists() || path.components().count() == 1 {
            self.add(path.as_os_str().as_encoded_bytes());
        }
        if !top.exists() {
            self.may_be_random = true;
            return Some(());
        }
        // Helm follows symlinks.
        let entries = WalkDir::new(&top).follow_links(true).sort_by_file_name();
        let entries = entries
            .into_iter()
            .filter_entry(|entry| entry.file_name() != ".git");
        let mut size = 0;
        for (number, entry) in entries.enumerate() {
            let entry = entry.ok().filter(|_| number < MAX_ENTRIES)?;
            if entry.file_type().is_dir() {
                continue;
            }
            size += entry
                .metadata()
                .ok()
                .filter(|_| entry.file_type().is_file())?
                .len();
            if size > MAX_BYTES {
                return None;
            }
            self.add(names::below(&top, entry.path()).as_bytes());
            self.add(&std::fs::read(entry.path()).ok()?);
        }
        Some(())
    }

    pub fn into_hash(self) -> Vec<u8> {
        self.hasher.finalize().to_vec()
    }
}
