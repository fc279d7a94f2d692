//! File access for the custom steps and sources of library users.
//!
//! Such a step lists the files that it needs in its `files()` method, and may read only those.
//! `bundle` can then pack them, and `--prune` knows not to delete them.

use krm_yaml::Value;

use crate::diagnostic::{Error, Result};
use crate::fs::{Sandbox, names};
use crate::sources::{Declarer, Setup, Usage};

/// Records the files as inputs of the config.
pub fn declare(files: &[String], config: Value<'_>, declarer: &mut Declarer<'_>) {
    for file in files {
        declarer.declare_name(file, Usage::Content, config.position());
    }
}

/// The files that one custom step or source may read.
pub struct DeclaredFiles {
    /// The folder of the config that names them, relative to the sandbox's base.
    folder: String,
    files: Vec<String>,
}

impl DeclaredFiles {
    pub fn new(files: Vec<String>, setup: &Setup<'_>) -> Self {
        Self {
            folder: setup.folder.to_owned(),
            files,
        }
    }

    /// Reads a declared file. Others are refused, since they would be missing from a bundle and
    /// could be pruned.
    pub fn read(&self, file: &str, sandbox: &Sandbox) -> Result<String> {
        if !self.files.iter().any(|declared| declared == file) {
            return Err(Error::new(format!(
                "{file} is not declared; return it from `files()`"
            )));
        }
        Ok(sandbox.text(&names::join(&self.folder, file))?.text.clone())
    }
}
