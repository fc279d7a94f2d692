//! The rows of `tables/references.txt`, which explains them.

use std::sync::LazyLock;

use krm_yaml::Trail;

use super::reference::Presence;
use super::syntax::ReferenceSyntax;
use crate::identity::Identity;
use crate::mentions::Mention;
use crate::pattern::PathPattern;
use crate::table::{GroupKind, Table};

/// What a field names.
#[derive(Clone, Copy, PartialEq)]
pub enum ReferenceTarget {
    Namespace,
    Fixed(GroupKind<'static>),
    /// The `kind` beside the name says it; otherwise it is this one.
    Beside(GroupKind<'static>),
    /// The kinds that the RBAC rule around the field lists.
    RbacResources,
    /// Another resource of the owner's kind.
    OwnKind,
}

impl ReferenceTarget {
    fn parse(word: &'static str) -> Self {
        match (word, word.strip_prefix('?')) {
            ("Namespace", _) => Self::Namespace,
            ("@rbac", _) => Self::RbacResources,
            ("@own", _) => Self::OwnKind,
            (_, Some(default)) => Self::Beside(GroupKind::parse(default)),
            (_, None) => Self::Fixed(GroupKind::parse(word)),
        }
    }
}

pub struct ReferenceRule {
    pub pattern: PathPattern,
    pub target: ReferenceTarget,
    pub syntax: ReferenceSyntax,
    pub presence: Presence,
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

    fn has_namespace_at(&self, text: &str, start: usize) -> bool {
        // An address has rules of its own, which hold in any text.
        if self.syntax == ReferenceSyntax::Host {
            return false;
        }
        let mut is_found = false;
        self.syntax.read(text, &mut |spelled| {
            let is_namespace = match spelled.kind {
                Some(named) => named.kind == "Namespace",
                None => self.target == ReferenceTarget::Namespace,
            };
            let namespace = if is_namespace {
                Some(spelled.name)
            } else {
                spelled.namespace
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

/// Whether a row says that a namespace stands where this mention in `text` does.
pub fn is_namespace_field(
    identity: &Identity,
    trail: &Trail<'_>,
    text: &str,
    mention: &Mention<'_>,
) -> bool {
    rules_for(identity, trail).any(|rule| rule.has_namespace_at(text, mention.start()))
}

pub fn is_host_field(identity: &Identity, trail: &Trail<'_>) -> bool {
    rules_for(identity, trail).any(|rule| rule.syntax == ReferenceSyntax::Host)
}

/// Whether the table knows anything of this kind.
pub fn has_rules(identity: &Identity) -> bool {
    !RULES.for_kind(identity).is_empty()
}

/// Whether a kind has references that need a namespace.
pub fn may_need_namespaces(identity: &Identity) -> bool {
    RULES
        .for_kind(identity)
        .iter()
        .any(|rule| rule.needs_namespace)
}
