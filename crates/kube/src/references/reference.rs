//! [`Reference`]: a field in which one resource (the owner) names another (the target).
//!
//! In `secretKeyRef: {name: db, key: password}`, the target is the Secret `db`. Sibling fields of
//! the name can say more, such as the target's namespace, its API group or the key that is wanted.
//! This file also has the helpers that read those fields.

use krm_yaml::{Path, Segment, Value};

use crate::mentions::Mention;
use crate::names::is_dns_label;
use crate::pattern::{PathPattern, PatternFinder, PatternMatch};

/// Whether a reference's target is expected to be among the resources of the run.
#[derive(Clone, Copy, PartialEq)]
pub enum Presence {
    /// The target should be there, so `validate` reports a missing one.
    Required,
    /// The target is often created elsewhere, so it may be missing.
    Weak,
    /// The owner's controller creates the target.
    MadeByOwner,
    /// No table lists the field; it only looks like a reference.
    Unknown,
}

/// One name in a field that refers to another resource.
pub struct Reference<'a> {
    /// The path of the field in the owner.
    pub path: Path,
    /// The target's name, with its position in the field's text, which may hold more than the name.
    pub name: Mention<'a>,
    /// The target's kind, its plural from an RBAC rule (`secrets`), or `*` for any kind.
    pub kind: &'a str,
    /// The target's API group. `None` matches any group.
    pub group: Option<&'a str>,
    /// The target's namespace, if the reference states one.
    pub namespace: Option<&'a str>,
    pub presence: Presence,
    /// Whether Kubernetes needs a `namespace` beside the name, unless the owner is in the target's
    /// namespace.
    pub needs_namespace: bool,
    /// The map or list that contains the field.
    pub(super) parent: Value<'a>,
}

/// A key of a ConfigMap or Secret, or a port of a Service, that a reference asks for.
pub struct KeyOrPort<'a> {
    pub path: Path,
    pub value: Value<'a>,
}

impl<'a> Reference<'a> {
    /// The keys or ports of the target that the fields beside the name ask for.
    pub fn details(&self) -> Vec<KeyOrPort<'a>> {
        let patterns: &[&'static str] = match self.kind {
            "ConfigMap" | "Secret" => &["key", "items[].key"],
            "Service" => &["port", "port.number", "port.name", "servicePort"],
            _ => &[],
        };
        let mut details = Vec::new();
        for pattern in patterns {
            PatternFinder::new(&self.path.parent(), self.parent).find(
                &PathPattern::new(pattern),
                &mut |PatternMatch { path, value, .. }| {
                    if value.text().is_some() {
                        details.push(KeyOrPort { path, value });
                    }
                },
            );
        }
        details
    }

    /// Whether a missing target is normal: it is created elsewhere, or marked `optional: true`.
    pub fn is_optional(&self) -> bool {
        self.presence != Presence::Required || self.parent.get("optional").as_bool() == Some(true)
    }
}

/// The namespace in a sibling field of the name at `path`: `secretNamespace` for `secretName`, or
/// else `namespace`. A placeholder such as `${pvc.namespace}` could be any namespace, so it is
/// ignored.
pub(super) fn namespace_beside<'a>(path: &Path, parent: Value<'a>) -> Option<&'a str> {
    let key = path.last().and_then(Segment::key)?;
    let matching_field = match key {
        "name" => None,
        _ => parent.get(&format!("{key}space")).text(),
    };
    matching_field
        .or_else(|| parent.get("namespace").text())
        .filter(|namespace| is_dns_label(namespace))
}

/// The API group in a map such as `{apiGroup: apps, kind: Deployment, name: web}`, from `apiGroup`,
/// `group` or `apiVersion`. `None` matches any group.
pub(super) fn group_beside(parent: Value<'_>) -> Option<&str> {
    let of_version = || Some(parent.get("apiVersion").text()?.split_once('/')?.0);
    let group = parent
        .get("apiGroup")
        .text()
        .or_else(|| parent.get("group").text())
        .or_else(of_version)?;
    // Some projects append the version to the group. The retired group `extensions` is ignored,
    // because a reference that uses it still finds a Deployment in `apps`.
    match group.split('/').next() {
        Some("" | "extensions" | "core" | "v1") => None,
        group => group,
    }
}
