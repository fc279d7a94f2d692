//! The files that a custom step or source has declared, and may read.

use krm_yaml::Value;

use crate::diagnostic::{Error, Result};
use crate::fs::{Sandbox, names};
use crate::sources::{Declarer, Setup, Usage};

pub fn declare(files: &[String], config: Value<'_>, declarer: &mut Declarer<'_>) {
    for file in files {
        declarer.declare_name(file, Usage::Content, config.position());
    }
}

pub struct DeclaredFiles {
    /// The folder of the file that holds the config, as a name in the sandbox.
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

    /// A file that is not declared would be missing from a bundle, and could be pruned.
    pub fn read(&self, file: &str, sandbox: &Sandbox) -> Result<String> {
        if !self.files.iter().any(|declared| declared == file) {
            return Err(Error::new(format!(
                "{file} is not declared; return it from `files()`"
            )));
        }
        Ok(sandbox.text(&names::join(&self.folder, file))?.text.clone())
    }
}
