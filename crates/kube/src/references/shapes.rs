//! Guesses which fields of a custom resource are references, from common naming conventions.
//!
//! The table of references cannot list every operator's CRDs, so two shapes are recognised in any
//! custom resource: a `name` beside a `kind`, and a key that is named after a kind, such as
//! `tlsSecretName`. The results have [`Presence::Unknown`], because they are only guesses.

use krm_yaml::{Trail, Value};

use super::reference::{Presence, Reference, group_beside, namespace_beside};
use crate::mentions::{Mention, ends_with_any_case};

/// The kinds that are recognised in a key, such as `Secret` in `tlsSecretName`.
const KINDS: [&str; 3] = ["Secret", "ConfigMap", "ServiceAccount"];

/// The suffixes that may follow the kind in the key of a map with a `name`, such as `Ref` in
/// `secretRef: {name: db}`.
const PARENT_KEY_SUFFIXES: [&str; 10] = [
    "",
    "s",
    "Ref",
    "Refs",
    "Reference",
    "Key",
    "KeyRef",
    "KeyRefs",
    "KeySelector",
    "Selector",
];

/// Searches a custom resource, apart from `metadata`, `status`, labels and annotations.
pub fn find(root: Value<'_>) -> Vec<Reference<'_>> {
    let mut references = Vec::new();
    root.walk(|trail, value| {
        if let Some(text) = value.text().filter(|text| !text.is_empty()) {
            references.extend(reference(trail, text));
        }
        match trail.crumbs().len() {
            1 => !matches!(trail.key(0), "metadata" | "status"),
            _ => !matches!(trail.key(0), "labels" | "matchLabels" | "annotations"),
        }
    });
    references
}

/// The reference in the scalar at `trail`, if its field looks like one.
fn reference<'a>(trail: &Trail<'a>, text: &'a str) -> Option<Reference<'a>> {
    let parent = trail.parent(0);
    let (kind, group) = match kind_beside_name(trail) {
        Some(kind) => (kind, group_beside(parent)),
        None => (kind_by_key(trail)?, Some("")),
    };
    let path = trail.path();
    Some(Reference {
        name: Mention::whole(text),
        kind,
        group,
        namespace: namespace_beside(&path, parent),
        presence: Presence::Unknown,
        needs_namespace: false,
        parent,
        path,
    })
}

/// The kind in a map such as `{kind: Pool, name: small}`, if `trail` is at the `name`.
fn kind_beside_name<'a>(trail: &Trail<'a>) -> Option<&'a str> {
    if trail.key(0) != "name" || trail.crumbs().len() == 1 {
        return None;
    }
    let kind = trail.parent(0).get("kind").text()?;
    kind.starts_with(char::is_uppercase).then_some(kind)
}

/// The kind that a key implies, as in `tlsSecretName: a`, `passwordSecretRef: {name: a}` and
/// `imagePullSecrets: [a]`.
fn kind_by_key(trail: &Trail<'_>) -> Option<&'static str> {
    // The key is empty for a list item.
    match trail.key(0) {
        "" if ends_with_any_case(trail.key(1), "pullSecrets") => Some("Secret"),
        "" => kind_before(trail.key(1), "Names"),
        "name" => {
            let parent_key = trail.keys().rev().nth(1)?;
            let kind = PARENT_KEY_SUFFIXES
                .iter()
                .find_map(|ending| kind_before(parent_key, ending))?;
            // In `{name: tls, secretName: a}`, `name` names the entry itself, not the Secret.
            let mut keys = trail.parent(0).entries().map(|(key, _)| key);
            let names_entry_itself = keys.any(|key| kind_before(key, "Name") == Some(kind));
            (!names_entry_itself).then_some(kind)
        }
        key => kind_before(key, "Name"),
    }
}

/// The kind that `key` has just before `ending`: `Secret` for `tlsSecretName` and `Name`.
fn kind_before(key: &str, ending: &str) -> Option<&'static str> {
    let stem = key.strip_suffix(ending)?;
    KINDS
        .into_iter()
        .find(|kind| ends_with_any_case(stem, kind))
}
