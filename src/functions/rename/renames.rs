//! What the step renames, for the code that decides which references follow.

use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};
use krm_kube::forms::{TRAEFIK_SUFFIX, service_of_variable};
use krm_kube::label_selectors::{self, LabelSelector};
use krm_kube::mentions::{self, Mention, is_word_char};
use krm_kube::{Catalog, Identity, Scope, annotations, is_built_in, pods, references};

use super::names::Naming;
use crate::stream::{ReferenceTargets, ResourceId, Stream, TargetQuery, Within};

/// How many hyphens of a word are tried as the end of a name in it.
pub const MOST_PARTS: usize = 32;

/// The renamed resources that had one name.
#[derive(Default)]
pub struct RenamedFromName<'a> {
    /// Empty for one that is reached from any.
    namespaces: HashSet<&'a str>,
    kinds: HashSet<&'a str>,
    /// Whether one is a custom resource, whose operator may name things after it.
    pub has_custom: bool,
    /// The same, of a kind that the table of references does not know.
    pub has_unknown: bool,
}

impl RenamedFromName<'_> {
    pub fn has_kind(&self, kind: &str) -> bool {
        self.kinds.contains(kind)
    }

    /// Whether an operator or the Job controller may make pods, with labels from the name.
    pub fn may_make_pods(&self) -> bool {
        self.has_custom || self.has_kind("Job")
    }

    /// An empty namespace on either side fits all.
    pub fn has_one_in(&self, namespace: &str) -> bool {
        namespace.is_empty() || self.namespaces.contains("") || self.namespaces.contains(namespace)
    }
}

pub struct Renames<'a> {
    pub stream: &'a Stream,
    naming: &'a Naming,
    new_names: HashMap<ResourceId, String>,
    targets: ReferenceTargets<'a>,
    by_old_name: HashMap<&'a str, RenamedFromName<'a>>,
    /// Whether any of them `may_make_pods`.
    pub has_pod_makers: bool,
    /// The length of the shortest old name.
    shortest: usize,
    /// For names of several words, such as `system:metrics`: the longest with each first word.
    longest_by_first_word: HashMap<&'a str, usize>,
    /// Renamed Services, by the start of the variables that the kubelet sets for them.
    services_by_variable: HashMap<String, &'a str>,
    namespaces: OnceLock<HashSet<&'a str>>,
    /// The kind, key and value of each label in the stream.
    labels: OnceLock<HashSet<[String; 3]>>,
}

fn as_variable(service: &str) -> String {
    service.to_ascii_uppercase().replace('-', "_")
}

impl<'a> Renames<'a> {
    pub fn new(
        stream: &'a Stream,
        naming: &'a Naming,
        new_names: HashMap<ResourceId, String>,
        catalog: &'a Catalog,
    ) -> Self {
        let mut renames = Self {
            stream,
            naming,
            new_names: HashMap::default(),
            targets: ReferenceTargets::new(stream, catalog),
            by_old_name: HashMap::default(),
            has_pod_makers: false,
            shortest: usize::MAX,
            longest_by_first_word: HashMap::default(),
            services_by_variable: HashMap::default(),
            namespaces: OnceLock::new(),
            labels: OnceLock::new(),
        };
        for &id in new_names.keys() {
            renames.note(stream[id].identity(), catalog);
        }
        Self {
            new_names,
            ..renames
        }
    }

    fn note(&mut self, identity: &'a Identity, catalog: &Catalog) {
        let name = identity.name();
        self.shortest = self.shortest.min(name.len());
        let namesakes = self.by_old_name.entry(name).or_default();
        namesakes.kinds.insert(identity.kind());
        namesakes.namespaces.insert(match catalog.scope(identity) {
            Scope::Cluster => "",
            Scope::Namespaced => identity.namespace(),
        });
        if !is_built_in(identity) {
            namesakes.has_custom = true;
            namesakes.has_unknown |= !references::has_rules(identity);
        }
        self.has_pod_makers |= namesakes.may_make_pods();
        let first_word = mentions::head(name, is_word_char);
        if first_word != name {
            let longest = self.longest_by_first_word.entry(first_word).or_default();
            *longest = name.len().max(*longest);
        }
        if identity.is("Service", "") {
            self.services_by_variable.insert(as_variable(name), name);
        }
    }

    /// The renamed resources, in no fixed order.
    pub fn ids(&self) -> impl Iterator<Item = ResourceId> {
        self.new_names.keys().copied()
    }

    /// The manifests that may refer to a renamed resource, in order.
    pub fn possible_referrers(&self) -> Vec<ResourceId> {
        let names = self.ids().flat_map(|id| {
            let resource = &self.stream[id];
            annotations::previous_names(resource.root()).chain([resource.identity().name()])
        });
        self.stream.mentioning(names, Within::Text)
    }

    pub fn find(&self, wanted: TargetQuery<'_>) -> Option<ResourceId> {
        self.targets.find(wanted)
    }

    /// None if it keeps its name.
    pub fn new_name(&self, id: ResourceId) -> Option<&str> {
        self.new_names.get(&id).map(String::as_str)
    }

    pub fn same_kind_and_name(&self, old_name: &str) -> Option<&RenamedFromName<'a>> {
        self.by_old_name.get(old_name)
    }

    /// The old name that a mention stands for. Only in a variable is it not the word itself.
    pub fn old_name<'m>(&'m self, mention: &Mention<'m>) -> &'m str {
        match self.services_by_variable.get(mention.word) {
            Some(service) if mention.after.starts_with('_') => service,
            _ => mention.word,
        }
    }

    pub fn new_word(&self, mention: &Mention<'_>) -> String {
        let new = self.naming.apply(self.old_name(mention));
        if mention.after.starts_with('_') {
            as_variable(&new)
        } else {
            new
        }
    }

    /// Each place where a text holds an old name, in order.
    pub fn mentions<'t>(&self, text: &'t str) -> Vec<Mention<'t>> {
        let mut found = Vec::new();
        if text.len() < self.shortest {
            return found;
        }
        for run in mentions::runs(text, is_word_char) {
            // The `-` of `${NAME:-word}` joins nothing.
            let word = match run.word.strip_prefix('-') {
                Some(rest) if run.before.ends_with(':') => rest,
                _ => run.word,
            };
            let start = run.end() - word.len();
            let name = self
                .longer_name(&text[start..], word)
                .or_else(|| self.name_in(word));
            found.extend(name.map(|name| Mention::of_part(text, name)));
            if run.after.starts_with(TRAEFIK_SUFFIX) {
                let endings = word
                    .match_indices('-')
                    .take(MOST_PARTS)
                    .map(|(at, _)| &word[at + 1..]);
                let names = endings.filter(|name| self.by_old_name.contains_key(name));
                found.extend(names.map(|name| Mention::of_part(text, name)));
            }
        }
        found
    }

    /// The longest old name of several words with which `text` starts.
    fn longer_name<'t>(&self, text: &'t str, first_word: &str) -> Option<&'t str> {
        let longest = *self.longest_by_first_word.get(first_word)?;
        (first_word.len() + 1..=longest)
            .rev()
            .filter_map(|length| text.split_at_checked(length))
            .find(|(name, after)| {
                !after.starts_with(is_word_char) && self.by_old_name.contains_key(name)
            })
            .map(|(name, _)| name)
    }

    /// The word itself, or the start of a pod's name or of a variable.
    fn name_in<'t>(&self, word: &'t str) -> Option<&'t str> {
        if self.by_old_name.contains_key(word) {
            return Some(word);
        }
        // In `db-$i` the number is no part of the word.
        let stem = word
            .strip_suffix('-')
            .or_else(|| pods::stateful_set_of(word));
        if let Some(stem) = stem
            && self
                .same_kind_and_name(stem)
                .is_some_and(|namesakes| namesakes.has_kind("StatefulSet"))
        {
            return Some(stem);
        }
        if !word.starts_with(|first: char| first.is_ascii_uppercase()) {
            return None;
        }
        service_of_variable(word).filter(|start| self.services_by_variable.contains_key(*start))
    }

    /// Whether some resource is in a namespace, or is that namespace.
    pub fn is_namespace(&self, word: &str) -> bool {
        let namespace_of = |identity: &'a Identity| {
            if identity.is_namespace() {
                identity.name()
            } else {
                identity.namespace()
            }
        };
        let namespaces = self.namespaces.get_or_init(|| {
            let identities = self
                .stream
                .manifests()
                .map(|(_, resource)| resource.identity());
            identities.map(namespace_of).collect()
        });
        namespaces.contains(word)
    }

    /// Whether anything that a selector could pick has this label.
    pub fn is_label_in_use(&self, selector: &LabelSelector<'_>, key: &str, value: &str) -> bool {
        let labels = self.labels.get_or_init(|| {
            let mut labels = HashSet::default();
            for (_, resource) in self.stream.manifests() {
                for selectable in label_selectors::selectables(resource.object()) {
                    for (key, value) in selectable.labels {
                        labels.insert([
                            label_selectors::ANY.to_owned(),
                            key.clone(),
                            value.clone(),
                        ]);
                        labels.insert([selectable.kind.to_owned(), key, value]);
                    }
                }
            }
            labels
        });
        labels.contains(&[selector.target, key, value].map(str::to_owned))
    }
}
