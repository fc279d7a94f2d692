//! Expands `each`, which makes one copy of a plan's artifacts for each set of parameters.
//!
//! `each: [{env: dev}, {env: prod}]` has two entries, and `each: {files: [envs/*.yaml]}` has one
//! per file. `resolve.rs` calls this for the plan's `spec.each` and for each artifact's own `each`.
//! An entry's keys override the plan's parameters, and `--set` overrides both.

use std::collections::HashMap;

use krm_yaml::{Node, Position, Value};

use super::spec::EachFiles;
use crate::config::{self, Params};
use crate::diagnostic::{Error, Frame, Result, Sink};
use crate::fs::{Sandbox, names};
use crate::overlay::parameters_in;
use crate::sources::{DeclaredInputs, Declarer, Switch, Usage};

/// Expands all `each` keys of one plan, and records which files and `--set` flags they use.
pub struct EachExpander<'a> {
    pub sandbox: &'a Sandbox,
    pub sink: &'a mut Sink,
    /// The files that `each: {files: …}` has named so far.
    pub inputs: DeclaredInputs,
    /// The `--set` values by parameter name. They override the keys of every entry.
    pub overrides: HashMap<&'a str, ParamOverride<'a>>,
}

/// The value of one `--set NAME=VALUE`.
pub enum ParamOverride<'a> {
    /// The name is in `spec.params`, so the value has been parsed as the declared type.
    Declared(Node),
    /// The name is not in `spec.params`, so it must be a key of some entry, whose value decides how
    /// `text` is parsed. `is_used` records whether such an entry was found.
    Undeclared { text: &'a str, is_used: bool },
}

/// One entry of `each`, which yields one copy of the artifact.
pub struct EachEntry {
    /// The outer parameters, overridden by the entry's keys and by `--set`.
    pub params: Params,
    /// The position of the entry. `None` if there is no `each`.
    position: Option<Position>,
}

impl EachEntry {
    /// Adds the entry's position to an error in an artifact, as only this entry may cause it.
    pub fn locate(&self, error: Error) -> Error {
        match &self.position {
            Some(_) => error.within(&Frame {
                name: "an entry of `each`".to_owned(),
                position: self.position.clone(),
            }),
            None => error,
        }
    }
}

impl EachExpander<'_> {
    /// Returns the entries of `each_value`, each with its keys added to the `outer` parameters. If
    /// there is no `each`, returns a single entry with only `outer`.
    pub fn expand(&mut self, each_value: Value<'_>, outer: &Params) -> Result<Vec<EachEntry>> {
        let each = outer.substitute(each_value)?;
        let each = each.value();
        if each.is_unset() {
            return Ok(vec![EachEntry {
                params: outer.clone(),
                position: None,
            }]);
        }
        if each.is_map() {
            return self.entries_in_files(each, outer);
        }
        if !each.is_seq() {
            let message = format!(
                "expected a list of maps or `files: [GLOB]` under `each`, found {}",
                each.kind()
            );
            return Err(Error::at(each, message));
        }
        let maps = each.items().map(|item| (item.to_node(), item.position()));
        self.entries_of(maps.collect(), outer)
    }

    /// Returns a map of the `--set` values for keys that occur in `maps`. If any entry has a key,
    /// the value applies to all entries.
    fn overridden_keys<'m>(&mut self, maps: impl Iterator<Item = &'m Node>) -> Result<Node> {
        let mut overridden = Node::empty_map();
        for (name, value) in maps.flat_map(|map| map.value().entries()) {
            match self.overrides.get_mut(name) {
                _ if overridden.value().get(name).exists() => {}
                Some(ParamOverride::Declared(given)) => overridden.insert(name, given.clone()),
                Some(ParamOverride::Undeclared { text, is_used }) => {
                    *is_used = true;
                    overridden.insert(name, config::parse_as_type_of(name, text, value)?);
                }
                None => {}
            }
        }
        Ok(overridden)
    }

    fn entries_of(
        &mut self,
        maps: Vec<(Node, Option<Position>)>,
        outer: &Params,
    ) -> Result<Vec<EachEntry>> {
        let overridden = self.overridden_keys(maps.iter().map(|(map, _)| map))?;
        let mut entries = Vec::new();
        for (map, position) in maps {
            let params = outer.with(map.value())?.with(overridden.value())?;
            entries.push(EachEntry { params, position });
        }
        Ok(entries)
    }

    /// Reads one entry from each file of `each: {files: …}`. The files are in the order of the
    /// globs, and sorted by name within a glob. A file that several globs match counts once.
    fn entries_in_files(&mut self, each: Value<'_>, outer: &Params) -> Result<Vec<EachEntry>> {
        let EachFiles { files } = config::read(each)?;
        // Record the files as inputs of the plan, so that no output overwrites or prunes them.
        let mut declarer = Declarer {
            inputs: &mut self.inputs,
            folder: "",
            switch: Switch::On,
        };
        declarer.declare(each.get("files"), Usage::Content);

        let mut maps = indexmap::IndexMap::new();
        for pattern in files.iter() {
            let locate = |error| pattern.locate(error);
            for name in self
                .sandbox
                .expand(&names::clean(pattern))
                .map_err(locate)?
            {
                let source = self.sandbox.text(&name).map_err(locate)?;
                let map = parameters_in(&krm_yaml::parse(&source)?, self.sink)?;
                maps.insert(name, (map, Some(Position { source, offset: 0 })));
            }
        }
        self.entries_of(maps.into_values().collect(), outer)
    }
}
