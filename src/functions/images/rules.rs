//! The rules of an `images` step, and what they make of one image.

use foldhash::HashSet;
use krm_kube::image::{self, Image, full_name};

use super::by_name::{NameRule, NameRules};
use super::by_registry::{RegistryRule, RegistryRules};
use super::config::RuleConfig;
use crate::config::Located;
use crate::diagnostic::{Error, Result};

/// Istio fills in the image of a container that has this one.
const INJECTED: &str = "auto";

pub struct ImageRules {
    by_name: NameRules,
    pub by_registry: RegistryRules,
    /// For each rule, the name or registry that it looks for.
    wanted: Vec<Located<String>>,
}

/// Which rules have met an image.
#[derive(Default)]
pub struct MatchedRules<'a> {
    numbers: HashSet<usize>,
    /// An image that is in a rule's new registry counts for it, so that a second run is no error.
    destinations: HashSet<&'a str>,
}

impl MatchedRules<'_> {
    pub fn append(&mut self, other: Self) {
        self.numbers.extend(other.numbers);
        self.destinations.extend(other.destinations);
    }
}

impl ImageRules {
    pub fn new(configs: Vec<Located<RuleConfig>>) -> Result<Self> {
        let mut by_name = Vec::new();
        let mut by_registry = RegistryRules::default();
        let mut wanted = Vec::new();
        for (number, Located { value, position }) in configs.into_iter().enumerate() {
            let rule =
                ImageRule::new(number, value).map_err(|error| error.or_at(position.clone()))?;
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

    /// Applies the rules for its name, then the first for its registry.
    pub fn apply<'a>(&'a self, image: Image<'_>, matches: &mut MatchedRules<'a>) -> String {
        let (image, numbers) = self.by_name.apply(image);
        matches.numbers.extend(numbers);
        let full_name = full_name(image.name);
        let reached = self.by_registry.reached(image.name, &full_name);
        let can_move = reached.is_empty() && image.name != INJECTED && image::is_name(image.name);
        matches.destinations.extend(reached);
        if can_move && let Some((number, name)) = self.by_registry.moved(&full_name) {
            matches.numbers.insert(number);
            let name = name.as_str();
            return Image { name, ..image }.to_string();
        }
        image.to_string()
    }

    /// What the rules that met no image look for.
    pub fn unmatched(&self, matches: MatchedRules<'_>) -> impl Iterator<Item = &Located<String>> {
        let mut matched = matches.numbers;
        for rule in self.by_registry.all() {
            if matches.destinations.contains(rule.destination.as_str()) {
                matched.insert(rule.number);
            }
        }
        let numbered = self.wanted.iter().enumerate();
        numbered.filter_map(move |(number, wanted)| (!matched.contains(&number)).then_some(wanted))
    }
}

enum ImageRule {
    ByName(NameRule),
    ByRegistry(RegistryRule),
}

impl ImageRule {
    fn new(number: usize, config: RuleConfig) -> Result<Self> {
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
                    number,
                    wanted,
                    new_name,
                    tag,
                    digest,
                }))
            }
            (None, Some(host), Some(new)) if !changes_image => Ok(Self::ByRegistry(RegistryRule {
                number,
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
