//! The files and globs that a config names. Bundling, pruning and the rule that a patch is no
//! manifest read this list.

use std::collections::HashMap;

use indexmap::IndexMap;
use krm_yaml::{Position, Value};

use crate::fs::{Sandbox, names};

/// What a config does with a file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Usage {
    /// It is the top config itself.
    TopConfig,
    /// It looks like manifests, but is none.
    Patch,
    /// Manifests that still need their parameters.
    Template,
    /// Anything else that we read: manifests, a module, CRDs, a generator's data.
    Content,
    /// A chart or a values file, which Helm reads for us.
    ForProgram,
    /// The folder of a kustomization that we build.
    Tree,
    /// A word of a command, which may happen to name a file.
    Argument,
}

/// Whether the step that names an input will run.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Switch {
    On,
    Off,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct DeclaredInput {
    /// A name in the sandbox, or a glob.
    pub pattern: String,
    pub usage: Usage,
    pub switch: Switch,
}

/// Each input once, with where it is first named.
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

    /// The names of the files with one usage, each with the pattern that gives it. A glob that is
    /// broken or matches nothing gives none; that is for its step to report.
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

/// Takes down the inputs of one step or source. It reads the config as it stands and cannot fail,
/// so that a step that is wrong, or switched off, still keeps its files from being pruned.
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

    pub fn declare_name(&mut self, file: &str, usage: Usage, position: Option<Position>) {
        // As in `--config=settings.yaml`.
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

/// The items of a list, or else the value itself.
pub fn one_or_many(value: Value<'_>) -> Vec<Value<'_>> {
    if value.is_seq() {
        value.items().collect()
    } else {
        vec![value]
    }
}
