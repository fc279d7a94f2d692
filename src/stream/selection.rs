//! Choosing the resources for a step.

use std::collections::HashSet;

use krm_kube::ObjectRole;

use super::id::ResourceId;
use super::resource::Resource;
use super::selector::Selector;
use super::store::Stream;
use crate::config::{Glob, OneOrMany};
use crate::diagnostic::nearest;

/// What a step can choose from.
pub enum Visible<'a> {
    All,
    /// In a module: the resources that were selected for it, sorted by id, and those that it has
    /// added itself.
    Module {
        given: &'a [ResourceId],
        first_own: ResourceId,
    },
}

impl Visible<'_> {
    pub fn contains(&self, id: ResourceId) -> bool {
        match self {
            Self::All => true,
            Self::Module { given, first_own } => {
                id >= *first_own || given.binary_search(&id).is_ok()
            }
        }
    }

    /// In the stream's order.
    pub fn ids(&self, stream: &Stream) -> Vec<ResourceId> {
        match self {
            Self::All => stream.ids().collect(),
            Self::Module { given, first_own } => stream.in_order(
                given
                    .iter()
                    .copied()
                    .chain(stream.ids_since(*first_own))
                    .collect(),
            ),
        }
    }
}

/// Whether a step with no `select` gets local config too.
#[derive(Clone, Copy, PartialEq)]
pub enum LocalConfig {
    Skip,
    Include,
}

/// A step's `select` and `except`.
#[derive(Default)]
pub struct Selection {
    pub select: Option<OneOrMany<Selector>>,
    pub except: OneOrMany<Selector>,
}

impl Selection {
    /// In the stream's order.
    pub fn resolve(
        &self,
        stream: &Stream,
        visible: &Visible<'_>,
        local_config: LocalConfig,
    ) -> Vec<ResourceId> {
        let mut ids = match &self.select {
            Some(selectors) if selectors.iter().all(Selector::spells_out_names) => {
                let names = selectors.iter().flat_map(Selector::names);
                let named = names
                    .flat_map(|name| stream.called(name.as_str(), None))
                    .map(|(id, _)| id);
                stream.in_order(named.filter(|&id| visible.contains(id)).collect())
            }
            _ => visible.ids(stream),
        };
        ids.retain(|&id| self.includes(&stream[id], local_config));
        ids
    }

    /// Describes the first selector of `except`, or name in one, that matches no resource.
    pub fn unmatched_exception(&self, stream: &Stream, visible: &Visible<'_>) -> Option<String> {
        if self.except.is_empty() {
            return None;
        }
        let mut resources: Vec<_> = visible
            .ids(stream)
            .into_iter()
            .map(|id| &stream[id])
            .collect();
        resources.retain(|resource| resource.role != ObjectRole::PassThrough);
        for selector in self.except.iter() {
            let matches = resources
                .iter()
                .filter(|resource| selector.matches(resource));
            let names: HashSet<_> = matches
                .map(|resource| resource.identity().shown_name())
                .collect();
            let is_found = |glob: &Glob| {
                names.contains(glob.as_str()) || names.iter().any(|name| glob.matches(name))
            };
            let name = match selector.names().find(|glob| !is_found(glob)) {
                Some(glob) => glob.as_str(),
                None if names.is_empty() => "*",
                None => continue,
            };
            let kinds = listed(selector.kinds());
            let near = near_misses(&kinds, name, resources.into_iter());
            return Some(format!(
                "`except` for {kinds}/{name} matches nothing; {near}"
            ));
        }
        None
    }

    pub fn includes(&self, resource: &Resource, local_config: LocalConfig) -> bool {
        let is_selected = match (&self.select, resource.role) {
            (_, ObjectRole::PassThrough) => false,
            (None, ObjectRole::Manifest) => true,
            (None, ObjectRole::LocalConfig) => local_config == LocalConfig::Include,
            (Some(selectors), ObjectRole::Manifest) => {
                selectors.iter().any(|selector| selector.matches(resource))
            }
            (Some(selectors), ObjectRole::LocalConfig) => {
                let kind = resource.identity().kind();
                selectors
                    .iter()
                    .any(|selector| selector.spells_out_kind(kind) && selector.matches(resource))
            }
        };
        is_selected
            && !self
                .except
                .iter()
                .any(|selector| selector.matches(resource))
    }

    fn selectors(&self) -> &[Selector] {
        self.select.as_deref().unwrap_or_default()
    }

    /// The kinds and names that it asks for, for a message.
    pub fn describe(&self) -> String {
        let wanted = self
            .selectors()
            .iter()
            .map(|selector| format!("{}/{}", listed(selector.kinds()), listed(selector.names())));
        let wanted: Vec<_> = wanted.filter(|text| text != "*/*").collect();
        if wanted.is_empty() {
            "`select`".to_owned()
        } else {
            format!("`select` for {}", wanted.join(" or "))
        }
    }

    /// Which of the resources come nearest to matching, for a message.
    pub fn near_misses<'a>(&self, resources: impl Iterator<Item = &'a Resource>) -> String {
        let first = self.selectors().first();
        let kind = first
            .and_then(|selector| selector.kinds().next())
            .map_or("", Glob::as_str);
        let name = first
            .and_then(|selector| selector.names().next())
            .map_or("", Glob::as_str);
        near_misses(kind, name, resources)
    }
}

fn listed<'a>(globs: impl Iterator<Item = &'a Glob>) -> String {
    let texts: Vec<_> = globs.map(Glob::as_str).collect();
    if texts.is_empty() {
        "*".to_owned()
    } else {
        texts.join(",")
    }
}

/// Which of the resources come nearest to a kind and a name, for a message.
pub fn near_misses<'a>(
    kind: &str,
    name: &str,
    resources: impl Iterator<Item = &'a Resource>,
) -> String {
    let resources = resources.filter(|resource| resource.role != ObjectRole::PassThrough);
    let wanted = format!("{kind}/{name}").replace('*', "");
    match &nearest(
        &wanted,
        resources.map(|resource| resource.identity().with_namespace()),
    )[..]
    {
        [] => "there are no resources".to_owned(),
        near => format!("nearest: {}", near.join(", ")),
    }
}
