//! The fields of a custom resource that are references by their shape.

use krm_yaml::{Trail, Value};

use super::reference::{Presence, Reference, group_beside, namespace_beside};
use crate::mentions::{Mention, ends_with_any_case};

/// The kinds that keys are named after.
const KINDS: [&str; 3] = ["Secret", "ConfigMap", "ServiceAccount"];

/// What may follow the kind in the key of a map that holds a `name`.
const HOLDER_ENDINGS: [&str; 10] = [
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

/// `{kind: Pool, name: small}`
fn kind_beside_name<'a>(trail: &Trail<'a>) -> Option<&'a str> {
    if trail.key(0) != "name" || trail.crumbs().len() == 1 {
        return None;
    }
    let kind = trail.parent(0).get("kind").text()?;
    kind.starts_with(char::is_uppercase).then_some(kind)
}

/// `tlsSecretName: a`, `passwordSecretRef: {name: a}` and `imagePullSecrets: [a]`.
fn kind_by_key(trail: &Trail<'_>) -> Option<&'static str> {
    match trail.key(0) {
        "" if ends_with_any_case(trail.key(1), "pullSecrets") => Some("Secret"),
        "" => kind_before(trail.key(1), "Names"),
        "name" => {
            let holder = trail.keys().rev().nth(1)?;
            let kind = HOLDER_ENDINGS
                .iter()
                .find_map(|ending| kind_before(holder, ending))?;
            // In `{name: tls, secretName: a}` the `name` is the entry's own.
            let mut keys = trail.parent(0).entries().map(|(key, _)| key);
            let is_own = keys.any(|key| kind_before(key, "Name") == Some(kind));
            (!is_own).then_some(kind)
        }
        key => kind_before(key, "Name"),
    }
}

fn kind_before(key: &str, ending: &str) -> Option<&'static str> {
    let stem = key.strip_suffix(ending)?;
    KINDS
        .into_iter()
        .find(|kind| ends_with_any_case(stem, kind))
}
