//! An index of the resources that the `rename` step renames, built before anything is edited.
//!
//! The code that updates references uses [`Renames`] to look up a reference's target and its new
//! name, and to find old names in text. An old name may also appear in a derived form: the Service
//! `db` in the variable `DB_SERVICE_HOST`, or the StatefulSet `db` in the pod name `db-0`.

use std::sync::OnceLock;

use foldhash::{HashMap, HashMapExt, HashSet};
use krm_kube::forms::{TRAEFIK_SUFFIX, service_of_variable};
use krm_kube::label_selectors::{self, LabelSelector};
use krm_kube::mentions::{self, Mention, is_word_char};
use krm_kube::{Catalog, Identity, Scope, annotations, is_built_in, pods, references};

use crate::stream::{ReferenceTargets, ResourceId, Stream, TargetQuery, Within};

/// The most hyphens at which a token is split in search of an old name. This bounds the work on
/// very long tokens.
pub const MAX_HYPHENS: usize = 32;

/// A summary of the renamed resources that share one old name, such as a Service and a Deployment
/// that are both called `web`.
#[derive(Default)]
pub struct RenamedFromName<'a> {
    /// Their namespaces. The empty string stands for a resource that is cluster-scoped or has none.
    namespaces: HashSet<&'a str>,
    kinds: HashSet<&'a str>,
    /// One of them, if they all get the same new name. Only computed names can differ.
    example: Option<ResourceId>,
    /// Whether any is a custom resource, whose operator may name other resources after it.
    pub has_custom: bool,
    /// Whether any is a custom resource of a kind that the table of references does not cover.
    pub has_unknown: bool,
}

impl RenamedFromName<'_> {
    pub fn has_kind(&self, kind: &str) -> bool {
        self.kinds.contains(kind)
    }

    /// Whether an operator or the Job controller may create pods with this name in their labels.
    pub fn may_label_pods(&self) -> bool {
        self.has_custom || self.has_kind("Job")
    }

    /// Whether any of the resources is in `namespace`. An empty namespace on either side matches
    /// all.
    pub fn has_one_in(&self, namespace: &str) -> bool {
        namespace.is_empty() || self.namespaces.contains("") || self.namespaces.contains(namespace)
    }
}

/// The renames that one `rename` step is about to make.
pub struct Renames<'a> {
    pub stream: &'a Stream,
    new_names: HashMap<ResourceId, String>,
    targets: ReferenceTargets<'a>,
    by_old_name: HashMap<&'a str, RenamedFromName<'a>>,
    /// Whether [`RenamedFromName::may_label_pods`] is true for any old name.
    pub any_may_label_pods: bool,
    /// The length of the shortest old name. Shorter strings need no search.
    shortest_name_len: usize,
    /// For old names that span several tokens, such as `system:metrics`: maps the first token to
    /// the length of the longest name that starts with it.
    longest_by_first_token: HashMap<&'a str, usize>,
    /// The old names of renamed Services, by the prefix of the environment variables that the
    /// kubelet sets for them: `MY_DB` for `my-db`.
    services_by_variable: HashMap<String, &'a str>,
    /// Every namespace in the stream. Computed on first use.
    namespaces: OnceLock<HashSet<&'a str>>,
    /// The `[kind, key, value]` of every label in the stream. Computed on first use.
    labels: OnceLock<HashSet<[String; 3]>>,
}

/// Returns a Service's name as it appears in environment variables: `MY_DB` for `my-db`.
pub fn as_variable(service: &str) -> String {
    service.to_ascii_uppercase().replace('-', "_")
}

impl<'a> Renames<'a> {
    pub fn new(
        stream: &'a Stream,
        new_names: HashMap<ResourceId, String>,
        catalog: &'a Catalog,
    ) -> Self {
        let mut renames = Self {
            stream,
            new_names: HashMap::default(),
            targets: ReferenceTargets::new(stream, catalog),
            by_old_name: HashMap::with_capacity(new_names.len()),
            any_may_label_pods: false,
            shortest_name_len: usize::MAX,
            longest_by_first_token: HashMap::default(),
            services_by_variable: HashMap::default(),
            namespaces: OnceLock::new(),
            labels: OnceLock::new(),
        };
        for (&id, new_name) in &new_names {
            let renamed = renames
                .by_old_name
                .entry(stream[id].identity().name())
                .or_default();
            if renamed.kinds.is_empty() {
                renamed.example = Some(id);
            }
            renamed
                .example
                .take_if(|example| new_names[example] != *new_name);
            renames.add_to_indexes(stream[id].identity(), catalog);
        }
        Self {
            new_names,
            ..renames
        }
    }

    /// Adds one renamed resource to the indexes.
    fn add_to_indexes(&mut self, identity: &'a Identity, catalog: &Catalog) {
        let name = identity.name();
        self.shortest_name_len = self.shortest_name_len.min(name.len());
        let renamed = self.by_old_name.entry(name).or_default();
        renamed.kinds.insert(identity.kind());
        renamed.namespaces.insert(match catalog.scope(identity) {
            Scope::Cluster => "",
            Scope::Namespaced => identity.namespace(),
        });
        if !is_built_in(identity) {
            renamed.has_custom = true;
            renamed.has_unknown |= !references::has_rules(identity);
        }
        self.any_may_label_pods |= renamed.may_label_pods();
        let first_token = mentions::head(name, is_word_char);
        if first_token != name {
            let longest = self.longest_by_first_token.entry(first_token).or_default();
            *longest = name.len().max(*longest);
        }
        if identity.is("Service", "") {
            self.services_by_variable.insert(as_variable(name), name);
        }
    }

    /// Returns the renamed resources, in no particular order.
    pub fn ids(&self) -> impl Iterator<Item = ResourceId> {
        self.new_names.keys().copied()
    }

    /// Returns the manifests whose text contains a current or previous name of a renamed resource,
    /// in stream order.
    pub fn possible_referrers(&self) -> Vec<ResourceId> {
        let names = self.ids().flat_map(|id| {
            let resource = &self.stream[id];
            annotations::previous_names(resource.root()).chain([resource.identity().name()])
        });
        self.stream.mentioning(names, Within::Text)
    }

    /// Finds the target of a reference in the stream, whether it is renamed or not.
    pub fn find(&self, wanted: TargetQuery<'_>) -> Option<ResourceId> {
        self.targets.find(wanted)
    }

    /// Returns a resource's new name, or `None` if it keeps its name.
    pub fn new_name(&self, id: ResourceId) -> Option<&str> {
        self.new_names.get(&id).map(String::as_str)
    }

    /// Returns a summary of the renamed resources, of any kind, that are called `old_name`.
    pub fn with_old_name(&self, old_name: &str) -> Option<&RenamedFromName<'a>> {
        self.by_old_name.get(old_name)
    }

    /// Returns the old name that a mention stands for. That is its own text, except in an
    /// environment variable, where `MY_DB` stands for `my-db`.
    pub fn old_name<'m>(&'m self, mention: &Mention<'m>) -> &'m str {
        match self.services_by_variable.get(mention.word) {
            Some(service) if mention.after.starts_with('_') => service,
            _ => mention.word,
        }
    }

    /// Returns the new name of the resources called `old_name`, unless they get different ones.
    pub fn shared_new_name(&self, old_name: &str) -> Option<&str> {
        self.new_name(self.with_old_name(old_name)?.example?)
    }

    /// Returns each occurrence of an old name in `text`, from left to right.
    pub fn mentions<'t>(&self, text: &'t str) -> Vec<Mention<'t>> {
        let mut found = Vec::new();
        if text.len() < self.shortest_name_len {
            return found;
        }
        for run in mentions::runs(text, is_word_char) {
            // In the shell's `${NAME:-default}`, the `-` is not part of the token.
            let token = match run.word.strip_prefix('-') {
                Some(rest) if run.before.ends_with(':') => rest,
                _ => run.word,
            };
            let start = run.end() - token.len();
            let name = self
                .multi_token_name(&text[start..], token)
                .or_else(|| self.name_in(token));
            found.extend(name.map(|name| Mention::of_part(text, name)));
            // In Traefik's `NAMESPACE-NAME@kubernetescrd`, the name may start after any hyphen.
            if run.after.starts_with(TRAEFIK_SUFFIX) {
                let endings = token
                    .match_indices('-')
                    .take(MAX_HYPHENS)
                    .map(|(at, _)| &token[at + 1..]);
                let names = endings.filter(|name| self.by_old_name.contains_key(name));
                found.extend(names.map(|name| Mention::of_part(text, name)));
            }
        }
        found
    }

    /// Returns the longest old name that starts `text` and extends beyond its first token.
    fn multi_token_name<'t>(&self, text: &'t str, first_token: &str) -> Option<&'t str> {
        let longest = *self.longest_by_first_token.get(first_token)?;
        (first_token.len() + 1..=longest)
            .rev()
            .filter_map(|length| text.split_at_checked(length))
            .find(|(name, after)| {
                !after.starts_with(is_word_char) && self.by_old_name.contains_key(name)
            })
            .map(|(name, _)| name)
    }

    /// Returns the part of `token` that stands for an old name: all of it, the StatefulSet in a pod
    /// name such as `db-0`, or the Service in a variable such as `DB_SERVICE_HOST`.
    fn name_in<'t>(&self, token: &'t str) -> Option<&'t str> {
        if self.by_old_name.contains_key(token) {
            return Some(token);
        }
        // A script may write a pod's name as `db-$i`, in which case the token is just `db-`.
        let stem = token
            .strip_suffix('-')
            .or_else(|| pods::stateful_set_of(token));
        if let Some(stem) = stem
            && self
                .with_old_name(stem)
                .is_some_and(|renamed| renamed.has_kind("StatefulSet"))
        {
            return Some(stem);
        }
        if !token.starts_with(|first: char| first.is_ascii_uppercase()) {
            return None;
        }
        service_of_variable(token).filter(|start| self.services_by_variable.contains_key(*start))
    }

    /// Whether `token` is a namespace in the stream: that of a resource, or the name of a
    /// Namespace.
    pub fn is_namespace(&self, token: &str) -> bool {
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
        namespaces.contains(token)
    }

    /// Whether anything in the stream of the kind that `selector` targets has this label.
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
