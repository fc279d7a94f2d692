//! The rules that move images to another registry.

use foldhash::{HashMap, HashSet};
use krm_kube::image::full_name;

use crate::config::Glob;

pub struct RegistryRule {
    /// Its index among all rules.
    pub number: usize,
    /// It may go on into the path.
    pub host: Glob,
    /// The new registry, with no `/` at its end.
    pub destination: String,
    pub keeps_host: bool,
}

impl RegistryRule {
    fn moved(&self, full_name: &str) -> Option<String> {
        let start = starts(full_name).find(|start| self.host.matches(start))?;
        // A port's colon is not allowed in a path.
        let path = if self.keeps_host {
            &full_name.replace(':', "-")
        } else {
            &full_name[start.len() + 1..]
        };
        Some(format!("{}/{path}", self.destination))
    }
}

/// What a name has before each `/`: `a` and `a/b` for `a/b/c`.
fn starts(name: &str) -> impl Iterator<Item = &str> {
    name.match_indices('/').map(|(slash, _)| &name[..slash])
}

#[derive(Default)]
pub struct RegistryRules {
    rules: Vec<RegistryRule>,
    /// The index of the first rule for each host that is no glob.
    by_host: HashMap<String, usize>,
    /// The indexes of the other rules.
    with_globs: Vec<usize>,
    destinations: HashSet<String>,
    /// `a` for the destination `a/b`.
    destination_starts: HashSet<String>,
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
        self.destination_starts
            .extend(starts(&rule.destination).map(str::to_owned));
        self.destinations.insert(rule.destination.clone());
        self.rules.push(rule);
    }

    pub fn all(&self) -> &[RegistryRule] {
        &self.rules
    }

    /// The number of the first rule for a full name, and the name that it gives.
    pub fn moved(&self, full_name: &str) -> Option<(usize, String)> {
        let mut candidates = self.with_globs.clone();
        candidates.extend(starts(full_name).filter_map(|start| self.by_host.get(start)));
        candidates.sort_unstable();
        candidates.into_iter().find_map(|index| {
            let rule = &self.rules[index];
            Some((rule.number, rule.moved(full_name)?))
        })
    }

    /// The destinations that an image is under already.
    pub fn reached<'a>(&'a self, name: &str, full_name: &str) -> Vec<&'a str> {
        starts(name)
            .chain(starts(full_name))
            .filter_map(|start| self.destinations.get(start))
            .map(String::as_str)
            .collect()
    }

    /// Whether a rule would move the images under a host, or a host and path.
    pub fn covers(&self, start: &str) -> bool {
        let name = format!("{start}/image");
        let full = full_name(&name);
        let is_toward_destination =
            self.destination_starts.contains(start) || !self.reached(&name, &full).is_empty();
        !is_toward_destination && self.moved(&full).is_some()
    }
}
