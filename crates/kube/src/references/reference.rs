//! One reference in a resource.

use krm_yaml::{Path, Segment, Value};

use crate::mentions::Mention;
use crate::names::is_dns_label;
use crate::pattern::{Finder, PathPattern, PatternMatch};

/// Whether a reference's target should be among the resources.
#[derive(Clone, Copy, PartialEq)]
pub enum Presence {
    Required,
    /// The target often comes from elsewhere.
    Weak,
    /// The owner's controller makes the target.
    MadeByOwner,
    /// No table lists the field; it only has the shape of a reference.
    Unknown,
}

pub struct Reference<'a> {
    pub path: Path,
    /// The name, in the text of its field.
    pub name: Mention<'a>,
    /// A kind, or the plural by which RBAC calls it, or its `*`.
    pub kind: &'a str,
    /// None if any group will do.
    pub group: Option<&'a str>,
    /// The namespace that the reference gives, if it gives one.
    pub namespace: Option<&'a str>,
    pub presence: Presence,
    /// Whether Kubernetes needs a `namespace` beside the name, unless the owner stands in the
    /// target's.
    pub needs_namespace: bool,
    pub(super) parent: Value<'a>,
}

/// A key of a ConfigMap or Secret, or a port of a Service, that a reference asks for.
pub struct KeyOrPort<'a> {
    pub path: Path,
    pub value: Value<'a>,
}

impl<'a> Reference<'a> {
    pub fn details(&self) -> Vec<KeyOrPort<'a>> {
        let patterns: &[&'static str] = match self.kind {
            "ConfigMap" | "Secret" => &["key", "items[].key"],
            "Service" => &["port", "port.number", "port.name", "servicePort"],
            _ => &[],
        };
        let mut details = Vec::new();
        for pattern in patterns {
            Finder::new(&self.path.parent(), self.parent).find(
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

    /// Whether it is usual for the target to come from elsewhere, or to be absent.
    pub fn is_optional(&self) -> bool {
        self.presence != Presence::Required || self.parent.get("optional").as_bool() == Some(true)
    }
}

/// The namespace beside the name at `path`: `secretNamespace` for `secretName`, or else
/// `namespace`. A placeholder, such as `${pvc.namespace}`, may be any.
pub(super) fn namespace_beside<'a>(path: &Path, parent: Value<'a>) -> Option<&'a str> {
    let key = path.last().and_then(Segment::key)?;
    let twin = match key {
        "name" => None,
        _ => parent.get(&format!("{key}space")).text(),
    };
    twin.or_else(|| parent.get("namespace").text())
        .filter(|namespace| is_dns_label(namespace))
}

/// The group that a map with a `kind` and a `name` gives. None if any will do.
pub(super) fn group_beside(parent: Value<'_>) -> Option<&str> {
    let of_version = || Some(parent.get("apiVersion").text()?.split_once('/')?.0);
    let group = parent
        .get("apiGroup")
        .text()
        .or_else(|| parent.get("group").text())
        .or_else(of_version)?;
    // A Deployment is still found by its retired group, and some projects add the version.
    match group.split('/').next() {
        Some("" | "extensions" | "core" | "v1") => None,
        group => group,
    }
}
