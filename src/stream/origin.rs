//! Describes where a resource came from: an input file, an item sent by an orchestrator (kustomize
//! or kpt), or a generator.
//!
//! The origin decides the resource's default output file and format. For generated resources, which
//! have no source text, it also gives error messages a line to point at.

use std::path::{Path, PathBuf};

use krm_yaml::{Node, Position};

use crate::fs::names;

/// The path of an output file, relative to the output folder, such as `apps/web.yaml`.
#[derive(Clone)]
pub struct FileName {
    /// The path as it is on disk, which need not be UTF-8.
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

    /// The path as text, with `/` as the separator on every platform.
    pub fn as_str(&self) -> &str {
        &self.text
    }
}

/// The input that a resource was read from. Resources from the same input share one origin.
#[derive(Clone)]
pub struct ResourceOrigin {
    /// The file that the input's resources are written to, unless a step assigns another.
    pub file: FileName,
    /// The index among the run's inputs. `None` for resources that a step or a source added.
    pub input: Option<usize>,
    /// Whether the input was JSON rather than YAML.
    pub is_json: bool,
    /// Whether `file` came from the path annotation of a ResourceList item. Such a name is
    /// unchecked, and may be any string.
    pub is_named_by_orchestrator: bool,
    /// For a generated resource, the position of its generator's entry in the config.
    pub generator: Option<Position>,
    /// The generators with `behavior: merge` or `replace` that have written to the resource, oldest
    /// first.
    pub later_generators: Vec<LaterGenerator>,
}

/// A kustomize generator that merged into, or replaced, an existing ConfigMap or Secret.
#[derive(Clone)]
pub struct LaterGenerator {
    /// The generator's entry in its kustomization.
    pub position: Position,
    /// The resource that the generator made, before it was combined with the existing one.
    pub output: Node,
}

impl ResourceOrigin {
    /// An origin with only a file name, which is not one of the run's inputs.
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

    /// The origin of resources that have no file of their own. They go to `resources.yaml`.
    pub fn unnamed() -> Self {
        Self::named("resources.yaml")
    }
}
