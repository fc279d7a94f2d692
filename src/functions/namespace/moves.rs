//! What the step moves, for the code that decides which references follow.

use std::cell::OnceCell;
use std::collections::HashSet;

use aho_corasick::AhoCorasick;
use krm_kube::label_selectors::Selectable;
use krm_kube::mentions::Mention;
use krm_kube::{Scope, text_fields};

use super::old_namespaces::{self, OldNamespaces};
use super::scopes::Scopes;
use crate::diagnostic::{Error, Result};
use crate::functions::shared::overrides::OverridePaths;
use crate::stream::{Resource, ResourceId, Stream, Within};

/// A key of a resource's `metadata` that gets the new namespace.
pub struct OwnField {
    pub id: ResourceId,
    pub key: &'static str,
}

pub struct NamespaceMoves<'a> {
    pub to: &'a str,
    pub from: OldNamespaces<'a>,
    /// It finds the old namespaces.
    pub finder: AhoCorasick,
    stream: &'a Stream,
    scopes: &'a Scopes<'a>,
    /// By id.
    is_moving: Vec<bool>,
    own_fields: Vec<OwnField>,
    moved_selectables: OnceCell<HashSet<Selectable<'a>>>,
    /// The old namespaces that are also part of some resource's name.
    namesakes: OnceCell<HashSet<&'a str>>,
}

/// The Role that it binds exists only in `kube-system`.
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
        let mut is_moving = vec![false; stream.next_id().index()];
        let mut own_fields = Vec::with_capacity(selected.len());
        for &id in selected {
            let identity = stream[id].identity();
            let is_kept =
                |key: &'static str| overrides.keeps(&stream[id], &["metadata".into(), key.into()]);
            if identity.is_namespace() && is_old(identity.name()) && !is_kept("name") {
                own_fields.push(OwnField { id, key: "name" });
            }
            // On a cluster-scoped resource a namespace means nothing, but it should not be the old
            // one.
            let is_namespaced = scopes.of(id) == Scope::Namespaced;
            let leaves_old = is_old(identity.namespace()) && !is_auth_reader(&stream[id]);
            let lacks_one = is_namespaced && identity.namespace().is_empty();
            if (leaves_old || lacks_one) && !is_kept("namespace") {
                own_fields.push(OwnField {
                    id,
                    key: "namespace",
                });
                is_moving[id.index()] = is_namespaced;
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
            is_moving,
            own_fields,
            moved_selectables: OnceCell::new(),
            namesakes: OnceCell::new(),
        })
    }

    pub fn changes_anything(&self) -> bool {
        !self.own_fields.is_empty()
    }

    pub fn into_own_fields(self) -> Vec<OwnField> {
        self.own_fields
    }

    fn moving(&self) -> impl Iterator<Item = &'a Resource> {
        let ids = self.own_fields.iter().map(|field| field.id);
        ids.filter(|&id| self.changes_namespace(id))
            .map(|id| &self.stream[id])
    }

    /// The manifests that move, or may refer to an old namespace or to one that moves, in order.
    pub fn concerned(&self) -> Vec<ResourceId> {
        let names = self.moving().map(|resource| resource.identity().name());
        let mut ids = self
            .stream
            .mentioning(self.from.names.iter().copied(), Within::Text);
        ids.extend(self.stream.mentioning(names, Within::BareReferences));
        let own = self.own_fields.iter().map(|field| field.id);
        ids.extend(own.filter(|&id| self.stream[id].is_manifest()));
        self.stream.in_order(ids)
    }

    /// Each place where an old namespace stands in a text, also inside a word.
    pub fn old_namespaces_in<'t>(&self, text: &'t str) -> impl Iterator<Item = Mention<'t>> {
        let found = self.finder.find_overlapping_iter(text);
        found.map(|found| Mention::of_part(text, &text[found.range()]))
    }

    /// Rules out, without a walk, the usual resource: it names an old namespace only as its own.
    pub fn may_be_mentioned_in(&self, resource: &Resource) -> bool {
        let text = match resource.root().verbatim_text() {
            Some(text) if !text_fields::has_opaque_text(resource.object()) => text,
            _ => return !self.from.names.is_empty(),
        };
        let own_mentions = usize::from(self.from.contains(resource.identity().namespace()));
        self.old_namespaces_in(text).nth(own_mentions).is_some()
    }

    pub fn changes_namespace(&self, id: ResourceId) -> bool {
        self.is_moving[id.index()]
    }

    /// None for a cluster-scoped resource.
    pub fn namespace_after(&self, id: ResourceId) -> Option<&str> {
        match self.scopes.of(id) {
            Scope::Cluster => None,
            Scope::Namespaced if self.changes_namespace(id) => Some(self.to),
            Scope::Namespaced => Some(self.stream[id].identity().namespace()),
        }
    }

    /// The namespaced manifests that a reference may mean. An empty namespace on either side fits
    /// all.
    fn targets(&self, kinds: &[&str], name: &str, namespace: &str) -> Vec<ResourceId> {
        let searched: &[Option<&str>] = if namespace.is_empty() {
            &[None]
        } else {
            &[Some(namespace), Some("")]
        };
        let named = searched
            .iter()
            .flat_map(|&namespace| self.stream.named(name, namespace));
        let targets = named.filter(|&(id, resource)| {
            resource.is_manifest()
                && self.scopes.of(id) == Scope::Namespaced
                && (kinds.is_empty() || kinds.contains(&resource.identity().kind()))
        });
        targets.map(|(id, _)| id).collect()
    }

    /// With no `kinds`, any will do.
    pub fn is_moved(&self, kinds: &[&str], name: &str, namespace: &str) -> bool {
        self.targets(kinds, name, namespace)
            .into_iter()
            .any(|id| self.changes_namespace(id))
    }

    /// Whether the target is in the stream, but was not selected.
    pub fn is_left_behind(&self, kinds: &[&str], name: &str, namespace: &str) -> bool {
        let targets = self.targets(kinds, name, namespace);
        !targets.is_empty() && !targets.into_iter().any(|id| self.changes_namespace(id))
    }

    pub fn is_watched_by(&self, monitor: &Resource) -> bool {
        let selectables = self.moved_selectables.get_or_init(|| {
            old_namespaces::selectables(self.moving().filter(|resource| resource.is_manifest()))
        });
        old_namespaces::selects_any(monitor, selectables)
    }

    /// Whether the word is also the application's name, or plain English, and so turns up for other
    /// reasons.
    pub fn is_common_word(&self, old: &str) -> bool {
        let find_namesakes = || {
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
        old == "default" || self.namesakes.get_or_init(find_namesakes).contains(old)
    }
}
