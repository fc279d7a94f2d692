//! The `images` rules that move images to another registry, such as a mirror.
//!
//! For example, `{registry: quay.io, newRegistry: mirror.example.com}` turns `quay.io/org/app` into
//! `mirror.example.com/org/app`, or with `keepHost` into `mirror.example.com/quay.io/org/app`. A
//! *full name* includes the registry, as in `docker.io/library/nginx` for `nginx`.

use foldhash::{HashMap, HashSet};
use krm_kube::image::full_name;

use crate::config::Glob;

pub struct RegistryRule {
    /// The rule's index among all the rules of the step.
    pub config_index: usize,
    /// The rule's `registry`: a glob for the host, optionally followed by the start of the path.
    pub host: Glob,
    /// The rule's `newRegistry`, without a trailing `/`.
    pub destination: String,
    /// Whether the old host becomes the first part of the new path.
    pub keeps_host: bool,
}

impl RegistryRule {
    /// Returns the image's name in the new registry, or `None` if the rule does not match.
    fn moved(&self, full_name: &str) -> Option<String> {
        let prefix = prefixes(full_name).find(|prefix| self.host.matches(prefix))?;
        // The colon before a port is not allowed in a path.
        let path = if self.keeps_host {
            &full_name.replace(':', "-")
        } else {
            &full_name[prefix.len() + 1..]
        };
        Some([&self.destination, "/", path].concat())
    }
}

/// Returns the part of a name before each `/`: `a` and `a/b` for `a/b/c`.
fn prefixes(name: &str) -> impl Iterator<Item = &str> {
    name.match_indices('/').map(|(slash, _)| &name[..slash])
}

/// All the registry rules of a step, indexed for lookup.
#[derive(Default)]
pub struct RegistryRules {
    rules: Vec<RegistryRule>,
    /// For each `registry` without wildcards, the index of its first rule.
    by_host: HashMap<String, usize>,
    /// The indexes of the rules whose `registry` has wildcards.
    with_globs: Vec<usize>,
    /// Every rule's `destination`.
    destinations: HashSet<String>,
    /// The prefixes of the destinations, such as `a` for `a/b`.
    destination_prefixes: HashSet<String>,
}

impl RegistryRules {
    pub fn push(&mut self, rule: RegistryRule) {
        let index = self.rules.len();
        if rule.host.is_literal() {
            let host = rule.host.as_str().to_owned();
            self.by_host.entry(host).or_insert(index);
        } else {
            self.with_globs.push(index);
        }
        self.destination_prefixes
            .extend(prefixes(&rule.destination).map(str::to_owned));
        self.destinations.insert(rule.destination.clone());
        self.rules.push(rule);
    }

    pub fn all(&self) -> &[RegistryRule] {
        &self.rules
    }

    pub fn has_globs(&self) -> bool {
        !self.with_globs.is_empty()
    }

    /// Applies the first rule that matches `full_name`. Returns the rule's `config_index` and the
    /// new name.
    pub fn moved(&self, full_name: &str) -> Option<(usize, String)> {
        let mut candidates = self.with_globs.clone();
        candidates.extend(prefixes(full_name).filter_map(|prefix| self.by_host.get(prefix)));
        candidates.sort_unstable();
        candidates.into_iter().find_map(|index| {
            let rule = &self.rules[index];
            Some((rule.config_index, rule.moved(full_name)?))
        })
    }

    /// Returns the destinations that an image is already in. Such an image is not moved again.
    pub fn current_destinations<'a>(&'a self, name: &str, full_name: &str) -> Vec<&'a str> {
        prefixes(name)
            .chain(prefixes(full_name))
            .filter_map(|prefix| self.destinations.get(prefix))
            .map(String::as_str)
            .collect()
    }

    /// Whether a rule would move the images under `prefix`, which is a host with an optional path.
    /// A prefix that is in a destination, or is the start of one, is not covered.
    pub fn covers(&self, prefix: &str) -> bool {
        let name = format!("{prefix}/image");
        let full = full_name(&name);
        let overlaps_destination = self.destination_prefixes.contains(prefix)
            || !self.current_destinations(&name, &full).is_empty();
        !overlaps_destination && self.moved(&full).is_some()
    }
}
