//! Finding the resource that a reference points at.

use std::sync::Mutex;

use foldhash::HashMap;
use krm_kube::references::{self, Reference, implied_kind};
use krm_kube::{Catalog, Identity, Scope};
use krm_yaml::parallel::lock;

use super::id::ResourceId;
use super::resource::Resource;
use super::store::Stream;

/// All the references of a resource, with those whose kind only another resource can tell.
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

/// Why a resource answers to a name. Of two that do, the first counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    OwnName,
    /// kustomize renames first and mends references last, so a function sees them out of step.
    PreviousName,
    /// Its controller makes a resource of another kind with its name.
    Implied,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct TargetEntry<'a> {
    kind: &'a str,
    /// Empty if it is found from any namespace.
    namespace: &'a str,
    claim: Claim,
    id: ResourceId,
    group: &'a str,
}

/// What is looked for.
#[derive(Clone, Copy)]
pub struct TargetQuery<'a> {
    pub name: &'a str,
    /// A kind, or its plural.
    pub kind: &'a str,
    /// None if any will do.
    pub group: Option<&'a str>,
    /// Empty if any will do.
    pub namespace: &'a str,
}

impl<'a> TargetQuery<'a> {
    pub fn by(owner: &'a Identity, reference: &Reference<'a>) -> Self {
        Self {
            name: reference.name.word,
            kind: reference.kind,
            group: reference.group,
            namespace: reference.namespace.unwrap_or(owner.namespace()),
        }
    }
}

pub struct ReferenceTargets<'a> {
    /// Where the names are looked up that `by_name` lacks; none if that is complete.
    stream: Option<&'a Stream>,
    catalog: &'a Catalog,
    /// Each list is sorted.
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

    /// Finds resources by identities that they no longer have.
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

    /// Where either side has no namespace yet, any namespace will do.
    pub fn find(&self, wanted: TargetQuery<'_>) -> Option<ResourceId> {
        let mut by_name = lock(&self.by_name);
        if let Some(entries) = by_name.get(wanted.name) {
            return find_among(entries, wanted);
        }
        let entries = self.entries_in(self.stream?, wanted.name);
        let found = find_among(&entries, wanted);
        by_name.insert(wanted.name.into(), entries);
        found
    }

    /// All that answer to a name, sorted.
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
                    claim: Claim::Implied,
                    ..own
                });
            }
        }
        for own in stream
            .previously_named(name)
            .filter_map(|(id, _)| own_entry(id))
        {
            // It may have had another namespace as well.
            for namespace in [own.namespace, ""] {
                entries.push(TargetEntry {
                    namespace,
                    claim: Claim::PreviousName,
                    ..own
                });
            }
        }
        entries.sort_unstable();
        entries
    }
}

fn find_among(entries: &[TargetEntry<'_>], wanted: TargetQuery<'_>) -> Option<ResourceId> {
    let of_kind = of_kind(entries, wanted.kind)?;
    let in_namespace = |namespace| equal_range(of_kind, |entry| entry.namespace, namespace);
    let elsewhere = match wanted.namespace {
        "" => of_kind,
        _ => in_namespace(""),
    };
    let mut candidates = in_namespace(wanted.namespace).iter().chain(elsewhere);
    candidates
        .find(|entry| wanted.group.is_none_or(|group| entry.group == group))
        .map(|entry| entry.id)
}

/// The part of a sorted list that has this kind, or the kind with this plural.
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
            claim: Claim::OwnName,
            id,
            group: identity.group(),
        }
    }
}

/// The part of a sorted list that has this key.
fn equal_range<'s, 'a>(
    entries: &'s [TargetEntry<'a>],
    key: fn(&TargetEntry<'a>) -> &'a str,
    wanted: &str,
) -> &'s [TargetEntry<'a>] {
    let start = entries.partition_point(|entry| key(entry) < wanted);
    let end = entries.partition_point(|entry| key(entry) <= wanted);
    &entries[start..end]
}

/// Of the endings, one makes the real plural, and the others make words that name nothing.
fn may_be_plural(word: &str, kind: &str) -> bool {
    if word.contains(|character: char| character.is_ascii_uppercase()) {
        return false;
    }
    let is_made_of = |stem: &str, ending: &str| {
        word.strip_suffix(ending)
            .is_some_and(|start| start.eq_ignore_ascii_case(stem))
    };
    ["", "s", "es"]
        .iter()
        .any(|ending| is_made_of(kind, ending))
        || is_made_of(kind.trim_end_matches('y'), "ies")
}
