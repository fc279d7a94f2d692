//! Resolves a step's `select` and `except` to the resources that the step works on.
//!
//! For example, `select: {kind: Deployment}` with `except: {name: legacy-*}` chooses all
//! Deployments but the legacy ones. `selector.rs` matches a single selector; this module combines
//! them, limits them to what a module may see, and words the hints for selectors that match
//! nothing.

use std::collections::HashSet;

use krm_kube::ObjectRole;
use krm_yaml::parallel::{Workers, joined};

use super::id::ResourceId;
use super::resource::Resource;
use super::selector::Selector;
use super::store::Stream;
use crate::config::{Glob, OneOrMany, Params};
use crate::diagnostic::{Result, nearest};

/// The resources that a step can select from.
pub enum Visible<'a> {
    /// The whole stream.
    All,
    /// The step is inside a module (an overlay included with `use`). It sees only the resources
    /// that were selected for the module, and those that the module has added.
    Module {
        /// The resources selected for the module, sorted by id.
        given: &'a [ResourceId],
        /// Ids from this one upwards belong to resources that the module added.
        first_added: ResourceId,
    },
}

impl Visible<'_> {
    pub fn contains(&self, id: ResourceId) -> bool {
        match self {
            Self::All => true,
            Self::Module { given, first_added } => {
                id >= *first_added || given.binary_search(&id).is_ok()
            }
        }
    }

    /// How many resources are visible, counting removed ones.
    fn most(&self, stream: &Stream) -> usize {
        let issued = stream.next_id().index();
        match self {
            Self::All => issued,
            Self::Module { given, first_added } => given.len() + issued - first_added.index(),
        }
    }

    /// The visible resources, in stream order.
    pub fn ids(&self, stream: &Stream) -> Vec<ResourceId> {
        match self {
            Self::All => stream.ids().collect(),
            Self::Module { given, first_added } => stream.in_order(
                given
                    .iter()
                    .copied()
                    .chain(stream.ids_since(*first_added))
                    .collect(),
            ),
        }
    }
}

/// Whether a step with no `select` also gets local config: resources that are annotated as being
/// for tools rather than for a cluster.
#[derive(Clone, Copy, PartialEq)]
pub enum LocalConfig {
    Skip,
    Include,
}

/// A step's `select` and `except`.
#[derive(Default)]
pub struct Selection {
    /// A resource must match one of these. `None` selects every manifest.
    select: Option<OneOrMany<Selector>>,
    /// A resource must match none of these.
    except: OneOrMany<Selector>,
}

impl Selection {
    /// `params` are for the selectors' `cel`.
    pub fn new(
        mut select: Option<OneOrMany<Selector>>,
        mut except: OneOrMany<Selector>,
        params: &Params,
    ) -> Result<Self> {
        for selectors in select.iter_mut().chain([&mut except]) {
            for selector in &mut selectors.0 {
                selector.compile(params)?;
            }
        }
        Ok(Self { select, except })
    }

    /// The selectors of `select`, if the step has it.
    pub fn select(&self) -> Option<&[Selector]> {
        self.select.as_deref()
    }

    /// Whether there is neither `select` nor `except`.
    pub fn is_everything(&self) -> bool {
        self.select.is_none() && self.except.is_empty()
    }

    /// Returns the selected resources, in stream order.
    pub fn resolve(
        &self,
        stream: &Stream,
        visible: &Visible<'_>,
        local_config: LocalConfig,
    ) -> Result<Vec<ResourceId>> {
        let candidates = match &self.select {
            // Literal names can be looked up in the index, without reading the whole stream.
            Some(selectors) if selectors.iter().all(Selector::has_only_literal_names) => {
                let named = selectors.iter().flat_map(|selector| {
                    let namespace = selector.only_namespace();
                    let names = selector.names();
                    names.flat_map(move |name| stream.named_or_generated(name.as_str(), namespace))
                });
                let named = named.map(|(id, _)| id);
                stream.in_order(named.filter(|&id| visible.contains(id)).collect())
            }
            Some(selectors) => indexed_candidates(selectors, stream, visible)
                .unwrap_or_else(|| visible.ids(stream)),
            None => visible.ids(stream),
        };
        let batches = Workers::for_resources(candidates.len()).map_batches(&candidates, |batch| {
            let mut ids = Vec::with_capacity(batch.len());
            for &id in batch {
                if self.includes(&stream[id], local_config)? {
                    ids.push(id);
                }
            }
            Ok(ids)
        });
        Ok(joined(batches.into_iter().collect::<Result<_>>()?))
    }

    /// Returns a message for the first `except` selector, or name in one, that matches no resource.
    /// `None` if they all match something.
    pub fn unmatched_except_message(
        &self,
        stream: &Stream,
        visible: &Visible<'_>,
    ) -> Option<String> {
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
                // A `cel` may fail on a resource that `select` would never have shown it.
                .filter(|resource| selector.matches(resource).unwrap_or(false));
            let names: HashSet<_> = matches
                .map(|resource| resource.identity().name_or_generate_name())
                .collect();
            let is_found = |glob: &Glob| {
                names.contains(glob.as_str()) || names.iter().any(|name| glob.matches(name))
            };
            let name = match selector.names().find(|glob| !is_found(glob)) {
                Some(glob) => glob.as_str(),
                None if names.is_empty() => "*",
                None => continue,
            };
            if let Some(cel) = selector.cel() {
                return Some(format!("`except` with `{cel}` matches nothing"));
            }
            let kinds = comma_separated(selector.kinds());
            let near = near_misses(&kinds, name, resources.into_iter());
            return Some(format!(
                "`except` for {kinds}/{name} matches nothing; {near}"
            ));
        }
        None
    }

    /// Whether `resource` is selected. A `select` matches local config only if it names the kind
    /// without wildcards, and a document that is not a resource is never selected.
    pub fn includes(&self, resource: &Resource, local_config: LocalConfig) -> Result<bool> {
        let is_selected = match (&self.select, resource.role) {
            (_, ObjectRole::PassThrough) => false,
            (None, ObjectRole::Manifest) => true,
            (None, ObjectRole::LocalConfig) => local_config == LocalConfig::Include,
            (Some(selectors), ObjectRole::Manifest) => any_matches(selectors.iter(), resource)?,
            (Some(selectors), ObjectRole::LocalConfig) => {
                let kind = resource.identity().kind();
                let for_kind = selectors.iter().filter(|each| each.lists_exact_kind(kind));
                any_matches(for_kind, resource)?
            }
        };
        Ok(is_selected && !any_matches(self.except.iter(), resource)?)
    }

    fn selectors(&self) -> &[Selector] {
        self.select.as_deref().unwrap_or_default()
    }

    /// Describes the selection for a message, such as "`select` for Deployment/web".
    pub fn describe(&self) -> String {
        let wanted = self.selectors().iter().map(|selector| {
            let kinds = comma_separated(selector.kinds());
            let names = comma_separated(selector.names());
            match selector.cel() {
                Some(cel) => format!("{kinds}/{names} with `{cel}`"),
                None => format!("{kinds}/{names}"),
            }
        });
        let wanted: Vec<_> = wanted.filter(|text| text != "*/*").collect();
        if wanted.is_empty() {
            "`select`".to_owned()
        } else {
            format!("`select` for {}", wanted.join(" or "))
        }
    }

    /// Whether `select` matches a resource that `except` then leaves out.
    pub fn is_excepted(&self, resource: &Resource) -> bool {
        let matches =
            |selectors: &[Selector]| any_matches(selectors.iter(), resource).unwrap_or(false);
        (self.select.is_none() || matches(self.selectors())) && matches(&self.except)
    }

    /// A hint that names the resources closest to the first selector's kind and name.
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

/// The visible resources that may match one of `selectors`, if the stream's index can narrow them.
fn indexed_candidates(
    selectors: &[Selector],
    stream: &Stream,
    visible: &Visible<'_>,
) -> Option<Vec<ResourceId>> {
    // A few resources are quicker to read than to look up.
    let at_most = Some(visible.most(stream) / 8).filter(|&at_most| at_most > 8)?;
    let mut found = Vec::new();
    for selector in selectors {
        found.extend(stream.with_metadata(|| selector.requirements(), at_most, |_| Vec::new())?);
    }
    found.retain(|&id| visible.contains(id));
    Some(stream.in_order(found))
}

#[inline]
fn any_matches<'a>(
    selectors: impl Iterator<Item = &'a Selector>,
    resource: &Resource,
) -> Result<bool> {
    for selector in selectors {
        if selector.matches(resource)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Joins globs for a message. No globs at all are shown as `*`.
fn comma_separated<'a>(globs: impl Iterator<Item = &'a Glob>) -> String {
    let texts: Vec<_> = globs.map(Glob::as_str).collect();
    if texts.is_empty() {
        "*".to_owned()
    } else {
        texts.join(",")
    }
}

/// A hint for a failed lookup: "nearest: " and the resources whose kind and name are closest to the
/// wanted ones.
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
