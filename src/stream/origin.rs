//! The input that a resource was read from.

use std::path::{Path, PathBuf};

use krm_yaml::{Node, Position};

use crate::fs::names;

/// A file's path below an output folder.
#[derive(Clone)]
pub struct FileName {
    /// With the bytes that it has on the disk, which need not be UTF-8.
    path: PathBuf,
    text: String,
}

impl FileName {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        Self {
            text: names::of_path(&path),
            path,
        }
    }

    pub fn as_path(&self) -> &Path {
        &self.path
    }

    /// With `/` between its parts.
    pub fn as_str(&self) -> &str {
        &self.text
    }
}

#[derive(Clone)]
pub struct ResourceOrigin {
    /// Where its resources go, unless a step says otherwise.
    pub file: FileName,
    /// Its number among the run's inputs. None if a step or a source gave it.
    pub input: Option<usize>,
    pub is_json: bool,
    /// Whether `file` came from an annotation of a ResourceList's item, and so may be anything.
    pub is_named_by_orchestrator: bool,
    /// For a resource that has no text of its own, the entry of the generator that made it.
    pub generator: Option<Position>,
    /// The generators with `behavior: merge` or `replace` that have written to it, oldest first.
    pub later_generators: Vec<LaterGenerator>,
}

#[derive(Clone)]
pub struct LaterGenerator {
    /// Its entry in a kustomization.
    pub position: Position,
    /// The resource that it generated, before that was joined to the existing one.
    pub output: Node,
}

impl ResourceOrigin {
    pub fn named(file: impl Into<PathBuf>) -> Self {
        Self {
            file: FileName::new(file),
            input: None,
            is_json: false,
            is_named_by_orchestrator: false,
            generator: None,
            later_generators: Vec::new(),
        }
    }

    pub fn unnamed() -> Self {
        Self::named("resources.yaml")
    }
}
