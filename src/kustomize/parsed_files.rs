//! A cache of parsed files that several builds can share, also between threads.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use krm_yaml::parallel::lock;
use krm_yaml::{Document, SourceText};

use crate::diagnostic::Result;
use crate::fs::{names, read};

type ParseOutcome = Arc<OnceLock<Result<Vec<Document>>>>;

#[derive(Default)]
pub struct ParsedFiles {
    by_path: Mutex<HashMap<PathBuf, ParseOutcome>>,
}

impl ParsedFiles {
    /// Messages name the file by its path from the working folder.
    pub fn documents(&self, canonical: &Path) -> Result<Vec<Document>> {
        static WORKING_FOLDER: LazyLock<PathBuf> =
            LazyLock::new(|| Path::new(".").canonicalize().unwrap_or_default());
        let outcome = lock(&self.by_path)
            .entry(canonical.to_owned())
            .or_default()
            .clone();
        let parse = || {
            let path = pathdiff::diff_paths(canonical, &*WORKING_FOLDER)
                .unwrap_or_else(|| canonical.to_owned());
            Ok(krm_yaml::parse(&SourceText::decode(
                names::of_path(&path),
                read::bytes(&path)?,
            )?)?)
        };
        outcome.get_or_init(parse).clone()
    }
}
