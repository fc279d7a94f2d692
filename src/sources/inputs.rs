//! Records the files and globs that a config names, and what it uses each for.
//!
//! Every step and source declares its inputs through a [`Declarer`] while the config is compiled:
//! `patch: {file: replicas.yaml}` declares that file as a [`Usage::Patch`]. The list tells bundling
//! which files to embed, keeps a run from overwriting or pruning its own inputs, and keeps a patch
//! file from being read as a manifest.

use std::collections::HashMap;

use indexmap::IndexMap;
use krm_yaml::{Position, Value};

use crate::fs::{Sandbox, names};

/// What a config does with a file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Usage {
    /// The file is the top-level config itself.
    TopConfig,
    /// A patch file. It may look like a manifest, but must not be treated as one.
    Patch,
    /// Manifests in which parameters have yet to be substituted.
    Template,
    /// Any other file that we read: manifests, a module, CRDs, a generator's data.
    Content,
    /// A chart or a values file, which Helm reads for us.
    ForProgram,
    /// The folder of a kustomization that we build.
    Tree,
    /// An argument of a command, which may or may not be the name of a file.
    Argument,
}

/// Whether the step that names an input will run.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Switch {
    On,
    Off,
}

/// One file or glob that a config names.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct DeclaredInput {
    /// A file's name in the sandbox (the set of files that a config may read), or a glob.
    pub pattern: String,
    pub usage: Usage,
    pub switch: Switch,
}

/// The inputs of a config, without duplicates, each with the position where it is first named.
#[derive(Clone, Default)]
pub struct DeclaredInputs {
    positions: IndexMap<DeclaredInput, Option<Position>>,
    /// Whether a `preserve` step reads the output of an earlier run.
    pub reads_previous_output: bool,
}

impl DeclaredInputs {
    pub fn iter(&self) -> impl Iterator<Item = (&DeclaredInput, &Option<Position>)> {
        self.positions.iter()
    }

    pub fn extend(&mut self, other: &Self) {
        self.reads_previous_output |= other.reads_previous_output;
        for (input, position) in other.iter() {
            self.positions
                .entry(input.clone())
                .or_insert_with(|| position.clone());
        }
    }

    pub fn has_templates(&self) -> bool {
        self.positions
            .keys()
            .any(|input| input.usage == Usage::Template)
    }

    /// Maps the name of each file with this usage to the pattern that matches it. An invalid glob,
    /// or one that matches nothing, is ignored here: the step that has it reports the error.
    pub fn files(&self, usage: Usage, sandbox: &Sandbox) -> HashMap<String, &str> {
        let mut files = HashMap::new();
        for input in self.positions.keys().filter(|input| input.usage == usage) {
            let names = match usage {
                Usage::Patch | Usage::Template | Usage::Content => {
                    sandbox.expand(&input.pattern).unwrap_or_default()
                }
                Usage::TopConfig | Usage::ForProgram | Usage::Tree | Usage::Argument => {
                    vec![input.pattern.clone()]
                }
            };
            files.extend(names.into_iter().map(|name| (name, input.pattern.as_str())));
        }
        files
    }
}

/// Records the inputs of one step or source. It reads the raw config and cannot fail, so that even
/// an invalid or disabled step keeps its files from being pruned.
pub struct Declarer<'a> {
    pub inputs: &'a mut DeclaredInputs,
    /// The folder of the file that holds the config, as a name in the sandbox.
    pub folder: &'a str,
    pub switch: Switch,
}

impl Declarer<'_> {
    /// Declares a string, or each string of a list.
    pub fn declare(&mut self, value: Value<'_>, usage: Usage) {
        for item in one_or_many(value) {
            if let Some(file) = item.text() {
                self.declare_name(file, usage, item.position());
            }
        }
    }

    /// Declares one file or glob, relative to the config's folder. `position` is where it is named.
    pub fn declare_name(&mut self, file: &str, usage: Usage, position: Option<Position>) {
        // A file name may follow an equals sign, as in `--config=settings.yaml`.
        if usage == Usage::Argument
            && let Some((_, value)) = file.split_once('=')
        {
            self.insert(value, usage, position.clone());
        }
        self.insert(file, usage, position);
    }

    fn insert(&mut self, file: &str, usage: Usage, position: Option<Position>) {
        let input = DeclaredInput {
            pattern: names::join(self.folder, file),
            usage,
            switch: self.switch,
        };
        self.inputs.positions.entry(input).or_insert(position);
    }
}

/// Returns the items of a list, or else the value as the only item.
pub fn one_or_many(value: Value<'_>) -> Vec<Value<'_>> {
    if value.is_seq() {
        value.items().collect()
    } else {
        vec![value]
    }
}
