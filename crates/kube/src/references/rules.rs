//! Loads the rules that say which fields are references, from `tables/references.txt` and
//! `tables/generated-references.txt`.
//!
//! For example, the row `@container env[].valueFrom.configMapKeyRef.name ConfigMap` says that this
//! field of any container names a ConfigMap. The header of `references.txt` describes the format.
//! `find.rs` applies the rules to a resource; the functions here answer questions about one field
//! or kind.

use std::sync::LazyLock;

use krm_yaml::Trail;

use super::reference::Presence;
use super::syntax::ReferenceSyntax;
use crate::identity::Identity;
use crate::mentions::Mention;
use crate::pattern::PathPattern;
use crate::table::{GroupKind, Table};

/// The kind of resource that a field refers to.
#[derive(Clone, Copy, PartialEq)]
pub enum ReferenceTarget {
    Namespace,
    /// Always this kind.
    Fixed(GroupKind<'static>),
    /// The kind in the `kind` field beside the name, with this default.
    SiblingKind(GroupKind<'static>),
    /// The `resources` of the RBAC rule that contains the field.
    RbacResources,
    /// The same kind as the resource that contains the field.
    OwnKind,
}

impl ReferenceTarget {
    fn parse(word: &'static str) -> Self {
        match (word, word.strip_prefix('?')) {
            ("Namespace", _) => Self::Namespace,
            ("@rbac", _) => Self::RbacResources,
            ("@own", _) => Self::OwnKind,
            (_, Some(default)) => Self::SiblingKind(GroupKind::parse(default)),
            (_, None) => Self::Fixed(GroupKind::parse(word)),
        }
    }
}

/// One row of the table.
pub struct ReferenceRule {
    /// The path of the field.
    pub pattern: PathPattern,
    pub target: ReferenceTarget,
    pub syntax: ReferenceSyntax,
    pub presence: Presence,
    /// The `qualified` option: a target in another namespace needs a `namespace` beside the name.
    pub needs_namespace: bool,
}

impl ReferenceRule {
    fn parse(row: &[&'static str]) -> Option<Self> {
        let [path, target, options @ ..] = row else {
            return None;
        };
        let mut rule = Self {
            pattern: PathPattern::new(path),
            target: ReferenceTarget::parse(target),
            syntax: ReferenceSyntax::Whole,
            presence: Presence::Required,
            needs_namespace: false,
        };
        for option in options {
            match *option {
                "weak" => rule.presence = Presence::Weak,
                "makes" => rule.presence = Presence::MadeByOwner,
                "qualified" => rule.needs_namespace = true,
                other => rule.syntax = ReferenceSyntax::named(other)?,
            }
        }
        Some(rule)
    }

    /// Whether the field's value `text`, parsed by this rule, has a namespace at byte offset
    /// `start`.
    fn has_namespace_at(&self, text: &str, start: usize) -> bool {
        // Addresses are left to `crate::forms`, which recognises them in any string.
        if self.syntax == ReferenceSyntax::Host {
            return false;
        }
        let mut is_found = false;
        self.syntax.read(text, &mut |parsed| {
            let is_namespace = match parsed.kind {
                Some(named) => named.kind == "Namespace",
                None => self.target == ReferenceTarget::Namespace,
            };
            let namespace = if is_namespace {
                Some(parsed.name)
            } else {
                parsed.namespace
            };
            is_found |= namespace.is_some_and(|namespace| namespace.start() == start);
        });
        is_found
    }
}

pub static RULES: LazyLock<Table<ReferenceRule>> = LazyLock::new(|| {
    let files = [
        include_str!("../tables/generated-references.txt"),
        include_str!("../tables/references.txt"),
    ];
    Table::new(&files, ReferenceRule::parse)
});

/// The rules that match the field at `trail`. Pod spec rules match at any depth.
fn rules_for(
    identity: &Identity,
    trail: &Trail<'_>,
) -> impl Iterator<Item = &'static ReferenceRule> {
    let crumbs = trail.crumbs();
    let from_root = RULES.for_kind(identity).iter().chain(RULES.for_any_kind());
    let from_root = from_root.filter(|rule| rule.pattern.matches(crumbs));
    let in_pod_spec = RULES.for_pod_specs().iter();
    from_root.chain(in_pod_spec.filter(|rule| rule.pattern.matches_end(crumbs)))
}

/// Whether the table says that `mention` is a namespace. `text` is the value of the field at
/// `trail`.
pub fn is_namespace_field(
    identity: &Identity,
    trail: &Trail<'_>,
    text: &str,
    mention: &Mention<'_>,
) -> bool {
    rules_for(identity, trail).any(|rule| rule.has_namespace_at(text, mention.start()))
}

/// Whether the table says that the field at `trail` holds the address of a Service.
pub fn is_host_field(identity: &Identity, trail: &Trail<'_>) -> bool {
    rules_for(identity, trail).any(|rule| rule.syntax == ReferenceSyntax::Host)
}

/// Whether the table has any row for this particular kind.
pub fn has_rules(identity: &Identity) -> bool {
    !RULES.for_kind(identity).is_empty()
}

/// Whether a kind has references that must state their target's namespace if it differs from the
/// resource's own.
pub fn may_need_namespaces(identity: &Identity) -> bool {
    RULES
        .for_kind(identity)
        .iter()
        .any(|rule| rule.needs_namespace)
}
