//! Works out which resources the `namespace` step moves.
//!
//! A selected, namespaced resource moves if it has no namespace or is in an old one.
//! [`NamespaceMoves`] records this before anything is edited. The code that updates references then
//! asks it questions such as "does the Service `db` in `shop` move?".

use std::cell::OnceCell;
use std::collections::HashSet;

use aho_corasick::AhoCorasick;
use foldhash::HashSetExt;
use krm_kube::label_selectors::Selectable;
use krm_kube::mentions::Mention;
use krm_kube::references::{self, Reference};
use krm_kube::{Identity, Scope, text_fields};
use krm_yaml::parallel::Workers;

use super::old_namespaces::{self, OldNamespaces};
use super::scopes::Scopes;
use crate::diagnostic::{Error, Result};
use crate::functions::shared::overrides::OverridePaths;
use crate::stream::{Question, Resource, ResourceId, Stream, Within};

/// A key in a resource's `metadata` that is set to the new namespace: `namespace`, or the `name` of
/// a Namespace object.
pub struct MetadataField {
    pub id: ResourceId,
    pub key: &'static str,
}

/// The moves that one `namespace` step is about to make.
pub struct NamespaceMoves<'a> {
    /// The new namespace.
    pub to: &'a str,
    pub from: OldNamespaces<'a>,
    /// Searches text for all the old namespaces at once.
    pub finder: AhoCorasick,
    stream: &'a Stream,
    scopes: &'a Scopes<'a>,
    /// The resources that change namespace.
    moving: foldhash::HashSet<ResourceId>,
    metadata_fields: Vec<MetadataField>,
    /// The kinds and labels of what moves, for matching against selectors. Computed on first use.
    moved_selectables: OnceCell<HashSet<Selectable<'a>>>,
    /// The old namespaces that also occur in some resource's name. Computed on first use.
    used_in_names: OnceCell<HashSet<&'a str>>,
}

/// Whether a resource binds the Role `extension-apiserver-authentication-reader`. That Role exists
/// only in `kube-system`, so the binding must stay there.
fn is_auth_reader(resource: &Resource) -> bool {
    resource.identity().namespace() == "kube-system"
        && resource.root().get("roleRef").get("name").text()
            == Some("extension-apiserver-authentication-reader")
}

impl<'a> NamespaceMoves<'a> {
    pub fn new(
        to: &'a str,
        from: OldNamespaces<'a>,
        stream: &'a Stream,
        selected: &[ResourceId],
        scopes: &'a Scopes<'a>,
        overrides: OverridePaths<'_>,
    ) -> Result<Self> {
        let is_old = |namespace: &str| !from.is_guess && from.contains(namespace);
        let mut moving = foldhash::HashSet::with_capacity(selected.len());
        let mut metadata_fields = Vec::with_capacity(selected.len());
        for &id in selected {
            let identity = stream[id].identity();
            let is_kept =
                |key: &'static str| overrides.keeps(&stream[id], &["metadata".into(), key.into()]);
            if identity.is_namespace() && is_old(identity.name()) && !is_kept("name") {
                metadata_fields.push(MetadataField { id, key: "name" });
            }
            // A namespace on a cluster-scoped resource has no effect, but an old one is still
            // replaced so that it does not linger. Such a resource does not count as moving.
            let is_namespaced = scopes.of(id) == Scope::Namespaced;
            let leaves_old = is_old(identity.namespace()) && !is_auth_reader(&stream[id]);
            let lacks_namespace = is_namespaced && identity.namespace().is_empty();
            if (leaves_old || lacks_namespace) && !is_kept("namespace") {
                metadata_fields.push(MetadataField {
                    id,
                    key: "namespace",
                });
                moving.extend(is_namespaced.then_some(id));
            }
        }
        let finder = AhoCorasick::new(&from.names)
            .map_err(|_| Error::new("there are too many namespaces to move out of"))?;
        Ok(Self {
            to,
            from,
            finder,
            stream,
            scopes,
            moving,
            metadata_fields,
            moved_selectables: OnceCell::new(),
            used_in_names: OnceCell::new(),
        })
    }

    pub fn changes_anything(&self) -> bool {
        !self.metadata_fields.is_empty()
    }

    pub fn into_metadata_fields(self) -> Vec<MetadataField> {
        self.metadata_fields
    }

    fn moving(&self) -> impl Iterator<Item = &'a Resource> {
        let ids = self.metadata_fields.iter().map(|field| field.id);
        ids.filter(|&id| self.changes_namespace(id))
            .map(|id| &self.stream[id])
    }

    /// Returns the manifests that the step must look at, in stream order: those that it edits, and
    /// those that may refer to an old namespace or to a resource that moves.
    ///
    /// With `skips_settled`, an earlier step's finding that a resource refers only to what stayed in
    /// an old namespace still counts, unless the resource names something that moves now.
    pub fn resources_to_check(&self, skips_settled: bool) -> Vec<ResourceId> {
        let (stream, old) = (self.stream, &self.from.names);
        let mut ids = if skips_settled && self.moving.len() * 2 < stream.next_id().index() {
            let mut terms = Vec::new();
            for own in self.moving().map(Resource::identity) {
                match own.namespace() {
                    // References may expect it in any of the old namespaces.
                    "" => terms.extend(old.iter().map(|old| format!("{} {old}", own.name()))),
                    namespace => terms.push(format!("{} {namespace}", own.name())),
                }
            }
            let mut ids = stream.mentioning(terms, Within::Text);
            ids.extend(stream.unsettled_mentioning(old, Within::Text, Question::FollowsMove));
            ids
        } else {
            stream.mentioning(old, Within::Text)
        };
        ids.extend(self.bare_referrers());
        let own = self.metadata_fields.iter().map(|field| field.id);
        ids.extend(own.filter(|&id| self.stream[id].is_manifest()));
        self.stream.in_order(ids)
    }

    /// The manifests that may refer to a moving resource by its name alone.
    fn bare_referrers(&self) -> Vec<ResourceId> {
        let (stream, within) = (self.stream, Within::BareReferences);
        let names = |has_namespace: bool| {
            let identities = self.moving().map(Resource::identity);
            identities
                .filter(move |identity| identity.namespace().is_empty() != has_namespace)
                .map(Identity::name)
        };
        // A reference whose target is in its own namespace never means one that has none yet.
        let has_own_targets = |id: ResourceId| {
            let namespace = stream[id].identity().namespace();
            let has_target = |reference: &Reference<'_>| {
                !self
                    .named(&[reference.kind], reference.name.word, Some(namespace))
                    .is_empty()
            };
            !namespace.is_empty() && references::bare(stream[id].object()).iter().all(has_target)
        };
        let question = Question::NeedsNamespacelessTarget;
        let mut ids = stream.unsettled_mentioning(names(false), within, question);
        stream.settle(names(false), within, question, has_own_targets);
        ids.extend(stream.mentioning(names(true), within));
        ids
    }

    /// Returns every occurrence of an old namespace in `text`, even inside a longer word.
    pub fn old_namespaces_in<'t>(&self, text: &'t str) -> impl Iterator<Item = Mention<'t>> {
        let found = self.finder.find_overlapping_iter(text);
        found.map(|found| Mention::of_part(text, &text[found.range()]))
    }

    /// For each resource, whether it may mention an old namespace outside its own
    /// `metadata.namespace`. Most do not, and a search of the source text shows that without
    /// walking the fields.
    pub fn may_be_mentioned_in(&self, ids: &[ResourceId]) -> Vec<bool> {
        let (stream, from, finder) = (self.stream, &self.from, &self.finder);
        let may_mention = |resource: &Resource| {
            let text = match resource.root().verbatim_text() {
                Some(text) if !text_fields::has_encoded_text(resource.object()) => text,
                _ => return !from.names.is_empty(),
            };
            let own_mentions = usize::from(from.contains(resource.identity().namespace()));
            finder
                .find_overlapping_iter(text)
                .nth(own_mentions)
                .is_some()
        };
        Workers::for_resources(ids.len()).map(ids, |&id| may_mention(&stream[id]))
    }

    pub fn changes_namespace(&self, id: ResourceId) -> bool {
        self.moving.contains(&id)
    }

    /// Returns a resource's namespace after the step, or `None` if it is cluster-scoped.
    pub fn namespace_after(&self, id: ResourceId) -> Option<&str> {
        match self.scopes.of(id) {
            Scope::Cluster => None,
            Scope::Namespaced if self.changes_namespace(id) => Some(self.to),
            Scope::Namespaced => Some(self.stream[id].identity().namespace()),
        }
    }

    /// Returns the namespaced manifests that a reference may point to. Empty `kinds` match any
    /// kind, and a reference without a namespace matches any. A manifest without a namespace
    /// matches too, unless the reference's namespace has the target.
    fn targets(&self, kinds: &[&str], name: &str, namespace: &str) -> Vec<ResourceId> {
        if namespace.is_empty() {
            return self.named(kinds, name, None);
        }
        let mut targets = self.named(kinds, name, Some(namespace));
        if targets.is_empty() || kinds.is_empty() {
            targets.extend(self.named(kinds, name, Some("")));
        }
        targets
    }

    fn named(&self, kinds: &[&str], name: &str, namespace: Option<&str>) -> Vec<ResourceId> {
        let targets = self
            .stream
            .named(name, namespace)
            .filter(|&(id, resource)| {
                resource.is_manifest()
                    && self.scopes.of(id) == Scope::Namespaced
                    && (kinds.is_empty() || kinds.contains(&resource.identity().kind()))
            });
        targets.map(|(id, _)| id).collect()
    }

    /// Whether the target of a reference is in the stream and moves. Empty `kinds` match any kind.
    pub fn is_moved(&self, kinds: &[&str], name: &str, namespace: &str) -> bool {
        self.targets(kinds, name, namespace)
            .into_iter()
            .any(|id| self.changes_namespace(id))
    }

    /// Whether the target of a reference is in the stream but does not move, for example because it
    /// was not selected.
    pub fn is_left_behind(&self, kinds: &[&str], name: &str, namespace: &str) -> bool {
        let targets = self.targets(kinds, name, namespace);
        !targets.is_empty() && !targets.into_iter().any(|id| self.changes_namespace(id))
    }

    /// Whether a selector of `monitor`, such as a ServiceMonitor, matches something that moves.
    pub fn is_watched_by(&self, monitor: &Resource) -> bool {
        let selectables = self.moved_selectables.get_or_init(|| {
            old_namespaces::selectables(self.moving().filter(|resource| resource.is_manifest()))
        });
        old_namespaces::selects_any(monitor, selectables)
    }

    /// Whether an old namespace is likely to appear in text for other reasons, because it is
    /// `default` or is also part of a resource's name, as an application's name usually is.
    pub fn is_common_word(&self, old: &str) -> bool {
        let find_used_in_names = || {
            let identities = self
                .stream
                .manifests()
                .map(|(_, resource)| resource.identity());
            identities
                .filter(|identity| !identity.is_namespace())
                .flat_map(|identity| self.old_namespaces_in(identity.name()))
                .map(|mention| mention.word)
                .collect()
        };
        old == "default"
            || self
                .used_in_names
                .get_or_init(find_used_in_names)
                .contains(old)
    }
}
