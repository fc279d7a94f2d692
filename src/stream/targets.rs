//! Resolves a reference to the resource in the stream that it points at, such as a Pod's
//! `configMapRef: {name: settings}` to the ConfigMap `settings`.
//!
//! `krm_kube::references` finds the reference fields; this module looks up their targets. Steps
//! such as `rename` and `namespace` use it to decide which references to update, and checks use it
//! to find references that point at nothing.

use std::sync::Mutex;

use foldhash::HashMap;
use krm_kube::references::{self, Reference, implied_kind};
use krm_kube::{Catalog, Identity, Scope};
use krm_yaml::parallel::lock;

use super::id::ResourceId;
use super::resource::Resource;
use super::store::Stream;

/// All the references in a resource. This includes an admission policy binding's parameter, whose
/// kind is declared in the policy and so has to be looked up in `stream`.
pub fn references_of<'a>(resource: &'a Resource, stream: &'a Stream) -> Vec<Reference<'a>> {
    let mut found = references::all(resource.object());
    found.extend(references::policy_parameter(
        resource.object(),
        |kind, name| {
            let (id, _) = stream
                .named(name, None)
                .find(|(_, policy)| policy.identity().kind() == kind)?;
            Some(stream[id].root())
        },
    ));
    found
}

/// Why a resource matches a name. If several resources match, the earlier variant wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum MatchReason {
    /// The name is the resource's `metadata.name`.
    OwnName,
    /// The resource had the name before kustomize renamed it. kustomize updates references only at
    /// the end of a build, so a KRM function sees new names alongside old references.
    PreviousName,
    /// The resource's controller creates a resource of another kind with the same name.
    Implied,
}

/// A resource that matches some name. The field order is the sort order that lookups rely on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct TargetEntry<'a> {
    kind: &'a str,
    /// Empty if the resource can be referred to from any namespace.
    namespace: &'a str,
    reason: MatchReason,
    id: ResourceId,
    group: &'a str,
}

/// The target that a reference asks for.
#[derive(Clone, Copy)]
pub struct TargetQuery<'a> {
    pub name: &'a str,
    /// A kind, or its plural.
    pub kind: &'a str,
    /// `None` matches any API group.
    pub group: Option<&'a str>,
    /// An empty string matches any namespace.
    pub namespace: &'a str,
}

impl<'a> TargetQuery<'a> {
    /// The query for a reference in the resource `owner`. A reference with no namespace of its own
    /// uses the owner's.
    pub fn by(owner: &'a Identity, reference: &Reference<'a>) -> Self {
        Self {
            name: reference.name.word,
            kind: reference.kind,
            group: reference.group,
            namespace: reference.namespace.unwrap_or(owner.namespace()),
        }
    }
}

/// Looks up reference targets, and caches the candidates for each name.
pub struct ReferenceTargets<'a> {
    /// Where to look up names that are not yet in `by_name`. `None` if `by_name` is complete.
    stream: Option<&'a Stream>,
    catalog: &'a Catalog,
    /// The sorted candidates for each name.
    by_name: Mutex<HashMap<Box<str>, Vec<TargetEntry<'a>>>>,
}

impl<'a> ReferenceTargets<'a> {
    pub fn new(stream: &'a Stream, catalog: &'a Catalog) -> Self {
        Self {
            stream: Some(stream),
            catalog,
            by_name: Mutex::default(),
        }
    }

    /// Builds a lookup from the identities that resources had earlier, to find out what a reference
    /// pointed at before a rename.
    pub fn of_former(
        identities: impl Iterator<Item = (ResourceId, &'a Identity)>,
        catalog: &'a Catalog,
    ) -> Self {
        let mut by_name: HashMap<Box<str>, Vec<_>> = HashMap::default();
        for (id, identity) in identities {
            let entries = by_name.entry(identity.name().into()).or_default();
            entries.push(TargetEntry::new(id, identity, catalog));
        }
        for entries in by_name.values_mut() {
            entries.sort_unstable();
        }
        Self {
            stream: None,
            catalog,
            by_name: Mutex::new(by_name),
        }
    }

    /// Returns the best match for `wanted`. If the query or a resource has no namespace yet,
    /// namespaces are not compared.
    pub fn find(&self, wanted: TargetQuery<'_>) -> Option<ResourceId> {
        let mut by_name = lock(&self.by_name);
        if let Some(entries) = by_name.get(wanted.name) {
            return find_among(entries, wanted);
        }
        let stream = self.stream?;
        if let Some(id) = self.in_own_namespace(stream, wanted) {
            return Some(id);
        }
        let entries = self.entries_in(stream, wanted.name);
        let found = find_among(&entries, wanted);
        by_name.insert(wanted.name.into(), entries);
        found
    }

    /// A short way to the usual target, if many namespaces have a resource of that name. A step that
    /// runs once for each namespace must not list them all.
    fn in_own_namespace(&self, stream: &Stream, wanted: TargetQuery<'_>) -> Option<ResourceId> {
        const MANY: usize = 16;
        stream.named(wanted.name, None).nth(MANY)?;
        let named = stream.named(wanted.name, Some(wanted.namespace));
        let is_target = |&(id, resource): &(ResourceId, &Resource)| {
            let entry = TargetEntry::new(id, resource.identity(), self.catalog);
            resource.is_manifest()
                && (entry.kind, entry.namespace) == (wanted.kind, wanted.namespace)
                && wanted.group.is_none_or(|group| entry.group == group)
        };
        named.filter(is_target).map(|(id, _)| id).min()
    }

    /// The sorted entries of all manifests that match `name`, for any `MatchReason`.
    fn entries_in(&self, stream: &'a Stream, name: &str) -> Vec<TargetEntry<'a>> {
        let own_entry = |id: ResourceId| {
            let resource = &stream[id];
            resource
                .is_manifest()
                .then(|| TargetEntry::new(id, resource.identity(), self.catalog))
        };
        let mut entries = Vec::new();
        for own in stream.named(name, None).filter_map(|(id, _)| own_entry(id)) {
            entries.push(own);
            if let Some(kind) = implied_kind(stream[own.id].object()) {
                entries.push(TargetEntry {
                    kind,
                    group: "",
                    reason: MatchReason::Implied,
                    ..own
                });
            }
        }
        for own in stream
            .previously_named(name)
            .filter_map(|(id, _)| own_entry(id))
        {
            // kustomize may have changed the namespace too, so also match from any namespace.
            for namespace in [own.namespace, ""] {
                entries.push(TargetEntry {
                    namespace,
                    reason: MatchReason::PreviousName,
                    ..own
                });
            }
        }
        entries.sort_unstable();
        entries
    }
}

/// Picks from the sorted entries for one name, preferring those in the wanted namespace.
fn find_among(entries: &[TargetEntry<'_>], wanted: TargetQuery<'_>) -> Option<ResourceId> {
    let of_kind = of_kind(entries, wanted.kind)?;
    let in_namespace = |namespace| equal_range(of_kind, |entry| entry.namespace, namespace);
    let fallback = match wanted.namespace {
        "" => of_kind,
        _ => in_namespace(""),
    };
    let mut candidates = in_namespace(wanted.namespace).iter().chain(fallback);
    candidates
        .find(|entry| wanted.group.is_none_or(|group| entry.group == group))
        .map(|entry| entry.id)
}

/// The run of sorted `entries` whose kind is `wanted`, or has `wanted` as its plural.
fn of_kind<'s, 'a>(
    mut entries: &'s [TargetEntry<'a>],
    wanted: &str,
) -> Option<&'s [TargetEntry<'a>]> {
    loop {
        let kind = entries.first()?.kind;
        let (of_kind, rest) = entries.split_at(entries.partition_point(|entry| entry.kind == kind));
        if kind == wanted || may_be_plural(wanted, kind) {
            return Some(of_kind);
        }
        entries = rest;
    }
}

impl<'a> TargetEntry<'a> {
    fn new(id: ResourceId, identity: &'a Identity, catalog: &Catalog) -> Self {
        Self {
            kind: identity.kind(),
            namespace: match catalog.scope(identity) {
                Scope::Cluster => "",
                Scope::Namespaced => identity.namespace(),
            },
            reason: MatchReason::OwnName,
            id,
            group: identity.group(),
        }
    }
}

/// The run of `entries` whose `key` is `wanted`. The entries must be sorted by that key.
fn equal_range<'s, 'a>(
    entries: &'s [TargetEntry<'a>],
    key: fn(&TargetEntry<'a>) -> &'a str,
    wanted: &str,
) -> &'s [TargetEntry<'a>] {
    let start = entries.partition_point(|entry| key(entry) < wanted);
    let end = entries.partition_point(|entry| key(entry) <= wanted);
    &entries[start..end]
}

/// Whether `name` could be the lower-case plural of `kind`, as `ingresses` is of `Ingress`. Every
/// English ending is accepted: the wrong ones make words that no real reference uses.
fn may_be_plural(name: &str, kind: &str) -> bool {
    if name.contains(|character: char| character.is_ascii_uppercase()) {
        return false;
    }
    let is_made_of = |stem: &str, ending: &str| {
        name.strip_suffix(ending)
            .is_some_and(|start| start.eq_ignore_ascii_case(stem))
    };
    ["", "s", "es"]
        .iter()
        .any(|ending| is_made_of(kind, ending))
        || is_made_of(kind.trim_end_matches('y'), "ies")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plural_is_lower_case_and_has_an_english_ending() {
        for (name, kind, expected) in [
            ("secrets", "Secret", true),
            ("ingresses", "Ingress", true),
            ("networkpolicies", "NetworkPolicy", true),
            ("gateways", "Gateway", true),
            ("endpoints", "Endpoints", true),
            ("Secrets", "Secret", false),
            ("services", "ServiceAccount", false),
        ] {
            assert_eq!(may_be_plural(name, kind), expected, "{name} for {kind}");
        }
    }

    #[test]
    fn the_best_target_is_chosen_by_namespace_and_then_by_reason() {
        let entry = |index, kind, namespace, reason| TargetEntry {
            kind,
            namespace,
            reason,
            id: ResourceId::new(index),
            group: "",
        };
        let mut entries = [
            entry(0, "Secret", "shop", MatchReason::PreviousName),
            entry(1, "Secret", "shop", MatchReason::OwnName),
            entry(2, "Secret", "", MatchReason::OwnName),
            entry(3, "Service", "shop", MatchReason::OwnName),
        ];
        entries.sort_unstable();
        for (kind, group, namespace, expected) in [
            ("Secret", None, "shop", Some(1)),
            ("Secret", None, "other", Some(2)),
            ("Service", None, "", Some(3)),
            ("services", Some(""), "shop", Some(3)),
            ("Service", None, "other", None),
            ("Service", Some("serving.knative.dev"), "shop", None),
            ("ConfigMap", None, "shop", None),
        ] {
            let query = TargetQuery {
                name: "db",
                kind,
                group,
                namespace,
            };
            let found = find_among(&entries, query).map(ResourceId::index);
            assert_eq!(found, expected, "{kind} of {group:?} in {namespace:?}");
        }
    }
}
