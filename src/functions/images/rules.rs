//! The rules of an `images` step, and how they combine for one image.
//!
//! A rule matches either by name (`by_name.rs`) or by registry (`by_registry.rs`). An image first
//! gets all the rules for its name, and then the first rule for its registry. This module also
//! tracks which rules have matched, because a rule that matches nothing is an error.

use foldhash::HashSet;
use krm_kube::image::{self, Image, full_name};

use super::by_name::{NameRule, NameRules};
use super::by_registry::{RegistryRule, RegistryRules};
use super::config::RuleConfig;
use crate::config::Located;
use crate::diagnostic::{Error, Result};

/// The placeholder image that Istio replaces when it injects a container. Registry rules skip it.
const ISTIO_PLACEHOLDER: &str = "auto";

pub struct ImageRules {
    by_name: NameRules,
    pub by_registry: RegistryRules,
    /// The name or registry that each rule looks for, in config order, for error messages.
    wanted: Vec<Located<String>>,
}

/// Records which rules have matched an image.
#[derive(Default)]
pub struct MatchedRules<'a> {
    /// The indexes of the rules, in config order.
    config_indexes: HashSet<usize>,
    /// The `newRegistry` values that some image was already in. Such an image counts as a match, so
    /// that running the step on its own output is not an error.
    destinations: HashSet<&'a str>,
}

impl MatchedRules<'_> {
    pub fn append(&mut self, other: Self) {
        self.config_indexes.extend(other.config_indexes);
        self.destinations.extend(other.destinations);
    }
}

impl ImageRules {
    pub fn new(configs: Vec<Located<RuleConfig>>) -> Result<Self> {
        let mut by_name = Vec::new();
        let mut by_registry = RegistryRules::default();
        let mut wanted = Vec::new();
        for (config_index, Located { value, position }) in configs.into_iter().enumerate() {
            let rule = ImageRule::new(config_index, value)
                .map_err(|error| error.or_at(position.clone()))?;
            let value = rule.wanted().to_owned();
            wanted.push(Located { value, position });
            match rule {
                ImageRule::ByName(rule) => by_name.push(rule),
                ImageRule::ByRegistry(rule) => by_registry.push(rule),
            }
        }
        let moved = |name: &str| by_registry.moved(name).map(|(_, name)| name);
        Ok(Self {
            by_name: NameRules::new(by_name, moved),
            by_registry,
            wanted,
        })
    }

    /// Returns the image after the rules for its name and then the first rule for its registry. The
    /// rules that matched are recorded in `matches`.
    pub fn apply<'a>(&'a self, image: Image<'_>, matches: &mut MatchedRules<'a>) -> String {
        let (image, config_indexes) = self.by_name.apply(image);
        matches.config_indexes.extend(config_indexes);
        let full_name = full_name(image.name);
        let current_destinations = self
            .by_registry
            .current_destinations(image.name, &full_name);
        let can_move = current_destinations.is_empty()
            && image.name != ISTIO_PLACEHOLDER
            && image::is_name(image.name);
        matches.destinations.extend(current_destinations);
        if can_move && let Some((config_index, name)) = self.by_registry.moved(&full_name) {
            matches.config_indexes.insert(config_index);
            let name = name.as_str();
            return Image { name, ..image }.to_string();
        }
        image.to_string()
    }

    /// Each image that a rule changes has one of these in its text. `None` if a rule also changes
    /// images that do not spell it out, as a glob and `docker.io` do.
    pub fn search_terms(&self) -> Option<Vec<&str>> {
        let mut terms: Vec<_> = self.by_name.last_parts_of_names().collect();
        for rule in self.by_registry.all() {
            let prefix = Some(rule.host.as_str()).filter(|_| rule.host.is_literal())?;
            let is_implied = prefix.starts_with(image::DOCKER_HUB);
            terms.push(Some(prefix).filter(|_| !is_implied)?);
        }
        Some(terms)
    }

    /// Returns the name or registry of each rule that matched no image.
    pub fn unmatched<'a>(
        &'a self,
        matches: &MatchedRules<'_>,
    ) -> impl Iterator<Item = &'a Located<String>> + use<'a> {
        let mut matched = matches.config_indexes.clone();
        for rule in self.by_registry.all() {
            if matches.destinations.contains(rule.destination.as_str()) {
                matched.insert(rule.config_index);
            }
        }
        let numbered = self.wanted.iter().enumerate();
        numbered.filter_map(move |(config_index, wanted)| {
            (!matched.contains(&config_index)).then_some(wanted)
        })
    }
}

enum ImageRule {
    ByName(NameRule),
    ByRegistry(RegistryRule),
}

impl ImageRule {
    /// Works out the type of a rule from its keys, and rejects any other combination of keys.
    fn new(config_index: usize, config: RuleConfig) -> Result<Self> {
        let RuleConfig {
            name,
            new_name,
            new_tag: tag,
            digest,
            registry,
            new_registry,
            keep_host,
        } = config;
        let changes_image = new_name.is_some() || tag.is_some() || digest.is_some();
        match (name, registry, new_registry) {
            (Some(wanted), None, None) if changes_image && keep_host.is_none() => {
                Ok(Self::ByName(NameRule {
                    config_index,
                    wanted,
                    new_name,
                    tag,
                    digest,
                }))
            }
            (None, Some(host), Some(new)) if !changes_image => Ok(Self::ByRegistry(RegistryRule {
                config_index,
                host,
                destination: new.as_ref().trim_end_matches('/').to_owned(),
                keeps_host: keep_host == Some(true),
            })),
            _ => Err(Error::new(
                "a rule is `name` with `newName`, `newTag` or `digest`; \
                or `registry` with `newRegistry`",
            )),
        }
    }

    fn wanted(&self) -> &str {
        match self {
            Self::ByName(rule) => rule.wanted.as_ref(),
            Self::ByRegistry(rule) => rule.host.as_str(),
        }
    }
}
