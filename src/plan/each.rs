//! `each`: the sets of parameters for which an artifact is made.

use std::collections::HashMap;

use krm_yaml::{Node, Position, Value};

use super::spec::EachFiles;
use crate::config::{self, Params};
use crate::diagnostic::{Error, Frame, Result, Sink};
use crate::fs::{Sandbox, names};
use crate::overlay::parameters_in;
use crate::sources::{DeclaredInputs, Declarer, Switch, Usage};

pub struct EachExpander<'a> {
    pub sandbox: &'a Sandbox,
    pub sink: &'a mut Sink,
    /// The files of entries.
    pub inputs: DeclaredInputs,
    /// What `--set` gives, by name. It beats the keys of every entry.
    pub overrides: HashMap<&'a str, ParamOverride<'a>>,
}

pub enum ParamOverride<'a> {
    /// For a parameter of `spec.params`, which has given it its type.
    Declared(Node),
    /// For a parameter that only entries may have.
    Undeclared { text: &'a str, is_used: bool },
}

/// The parameters for one copy.
pub struct EachEntry {
    pub params: Params,
    /// Where it is written. None if there is no `each`.
    position: Option<Position>,
}

impl EachEntry {
    /// A fault in an artifact may be that of one entry alone.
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
    /// `outer` with each entry, or alone if there is no `each`.
    pub fn expand(&mut self, written: Value<'_>, outer: &Params) -> Result<Vec<EachEntry>> {
        let each = outer.substitute(written)?;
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

    /// What `--set` gives for the keys of these entries. If one entry has a key, all get its value.
    fn overridden_keys<'m>(&mut self, maps: impl Iterator<Item = &'m Node>) -> Result<Node> {
        let mut overridden = Node::empty_map();
        for (name, value) in maps.flat_map(|map| map.value().entries()) {
            match self.overrides.get_mut(name) {
                _ if overridden.value().get(name).exists() => {}
                Some(ParamOverride::Declared(given)) => overridden.insert(name, given.clone()),
                Some(ParamOverride::Undeclared { text, is_used }) => {
                    *is_used = true;
                    overridden.insert(name, config::parse_setting_like(name, text, value)?);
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

    /// In the order of the globs, and for one glob by name. Each file counts once.
    fn entries_in_files(&mut self, each: Value<'_>, outer: &Params) -> Result<Vec<EachEntry>> {
        let EachFiles { files } = config::read(each)?;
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
