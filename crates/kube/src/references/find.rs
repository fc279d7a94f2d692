//! Lists the references from one resource to others, such as a Deployment's references to its
//! ConfigMaps and its ServiceAccount.
//!
//! The rows of `tables/references.txt` say which fields to look at, in the resource itself and in
//! each of its pod specs and containers. The *owner* of a reference is the resource that contains
//! it, and the *target* is the resource that it names.

use foldhash::HashSet;
use krm_yaml::{Path, Value};

use super::reference::{Reference, group_beside, namespace_beside};
use super::rules::{RULES, ReferenceRule, ReferenceTarget, may_need_namespaces};
use super::shapes;
use super::syntax::{ParsedName, STATEFUL_SET};
use crate::identity::Identity;
use crate::kinds::is_built_in;
use crate::mentions::Mention;
use crate::object::Object;
use crate::pattern::{PatternFinder, PatternMatch};
use crate::pods::{self, PodPart, stateful_set_of};
use crate::table::GroupKind;

/// The references from [`listed`], plus the fields of a custom resource that look like references.
pub fn all(object: Object<'_>) -> Vec<Reference<'_>> {
    let mut references = listed(object);
    if !is_built_in(object.identity) {
        let mut by_shape = shapes::find(object.root);
        let known: HashSet<_> = references.iter().map(|listed| &listed.path).collect();
        by_shape.retain(|reference| !known.contains(&reference.path));
        references.extend(by_shape);
    }
    references
}

/// The references in the fields that the table lists, apart from fields that only name a namespace.
pub fn listed(object: Object<'_>) -> Vec<Reference<'_>> {
    let mut search = ReferenceSearch {
        owner: object.identity,
        found: Vec::new(),
    };
    let whole = PodPart {
        path: Path::default(),
        value: object.root,
    };
    search.apply(RULES.for_kind(object.identity), &whole);
    search.apply(RULES.for_any_kind(), &whole);
    for spec in pods::specs(object) {
        search.found.extend(of_pod_spec(object.identity, &spec));
    }
    search.found
}

/// The references that have no namespace, but need one if their target is not in the owner's
/// namespace (`qualified` in the table).
pub fn bare(object: Object<'_>) -> Vec<Reference<'_>> {
    if !may_need_namespaces(object.identity) {
        return Vec::new();
    }
    let mut references = listed(object);
    references.retain(|reference| reference.needs_namespace && reference.namespace.is_none());
    references
}

/// The references in one pod spec of `owner`, including those in its containers.
pub fn of_pod_spec<'a>(owner: &'a Identity, spec: &PodPart<'a>) -> Vec<Reference<'a>> {
    let mut search = ReferenceSearch {
        owner,
        found: Vec::new(),
    };
    search.apply(RULES.for_pod_specs(), spec);
    for container in pods::containers(spec) {
        search.apply(RULES.for_containers(), &container);
    }
    search.found
}

/// Collects the references of one resource.
struct ReferenceSearch<'a> {
    owner: &'a Identity,
    found: Vec<Reference<'a>>,
}

impl<'a> ReferenceSearch<'a> {
    /// Adds the references that `rules` find in `part`: a whole resource, a pod spec or a
    /// container.
    fn apply(&mut self, rules: &[ReferenceRule], part: &PodPart<'a>) {
        let mut finder = PatternFinder::new(&part.path, part.value);
        for rule in rules
            .iter()
            .filter(|rule| rule.target != ReferenceTarget::Namespace)
        {
            finder.find(&rule.pattern, &mut |field| {
                let text = field.value.text().unwrap_or_default();
                rule.syntax.read(text, &mut |parsed| {
                    let reference = self.reference(rule, &field, &parsed);
                    if rule.target == ReferenceTarget::RbacResources {
                        // The name is at `resourceNames[N]`, two segments below its RBAC rule.
                        let rule_path = &field.path[part.path.len()..field.path.len() - 2];
                        self.add_for_rbac_rule(&reference, part.value.at(rule_path));
                    } else {
                        self.found.push(reference);
                    }
                });
            });
        }
    }

    /// Builds the reference for one name in a field. A kind or namespace in the field's own text
    /// wins over the rule and over sibling fields.
    fn reference(
        &self,
        rule: &ReferenceRule,
        field: &PatternMatch<'a>,
        parsed: &ParsedName<'a>,
    ) -> Reference<'a> {
        let (kind, group) = match (parsed.kind, rule.target) {
            (Some(target), _) | (None, ReferenceTarget::Fixed(target)) => (
                target.kind,
                Some(target.group).filter(|&group| group != "*"),
            ),
            (None, ReferenceTarget::SiblingKind(default)) => kind_beside(field.parent, default),
            _ => (self.owner.kind(), Some(self.owner.group())),
        };
        let namespace_in_text = parsed.namespace.map(|namespace| namespace.word);
        Reference {
            path: field.path.clone(),
            name: parsed.name,
            kind,
            group,
            // In Istio, the namespace `.` means the owner's namespace.
            namespace: namespace_in_text
                .filter(|namespace| !matches!(*namespace, "" | "."))
                .or_else(|| namespace_beside(&field.path, field.parent)),
            presence: rule.presence,
            needs_namespace: rule.needs_namespace,
            parent: field.parent,
        }
    }

    /// Adds references for one of an RBAC rule's `resourceNames`: one for each of the rule's
    /// `resources`, and one to the StatefulSet if the name is that of a pod such as `db-0`.
    fn add_for_rbac_rule(&mut self, base: &Reference<'a>, rbac_rule: Value<'a>) {
        let text = base.name.word;
        let group = custom_group(rbac_rule);
        let mut add = |name: &'a str, kind: &'a str| {
            self.found.push(Reference {
                path: base.path.clone(),
                name: Mention::of_part(text, name),
                kind,
                group,
                ..*base
            });
        };
        for listed in rbac_rule.get("resources").items().map(Value::raw_text) {
            let (resource, subresource) = listed.split_once('/').unwrap_or((listed, ""));
            // For the `proxy` subresource, the name may be `SCHEME:NAME:PORT` or `NAME:PORT`.
            let name = match text.split(':').collect::<Vec<_>>()[..] {
                [_, name, _] | [name, _] if subresource == "proxy" => name,
                _ => text,
            };
            add(name, resource);
            if let ("pods", Some(stateful_set)) = (resource, stateful_set_of(name)) {
                add(stateful_set, STATEFUL_SET.kind);
            }
        }
    }
}

/// The target's kind and group, from the fields beside the name or else from `default`. A group of
/// `None` matches any group.
fn kind_beside<'a>(parent: Value<'a>, default: GroupKind<'a>) -> (&'a str, Option<&'a str>) {
    let kind = parent.get("kind").text().unwrap_or(default.kind);
    let has_default_group = kind == default.kind && !default.group.is_empty();
    match group_beside(parent) {
        None if has_default_group => (kind, Some(default.group)),
        group => (kind, group),
    }
}

/// The API group of an RBAC rule, if the rule lists exactly one and it has a dot, as the group of a
/// custom kind does. That distinguishes targets with the same kind and name. Other groups are
/// ignored, because rules for built-in kinds often list a retired or wrong group.
fn custom_group(rbac_rule: Value<'_>) -> Option<&str> {
    let groups = rbac_rule.get("apiGroups");
    let first = groups.index(0).text()?;
    (first.contains('.') && !groups.index(1).exists()).then_some(first)
}

/// Whether an RBAC rule lists a resource, or one of its subresources.
pub fn is_rule_for(rbac_rule: Value<'_>, resource: &str) -> bool {
    rbac_rule
        .get("resources")
        .items()
        .any(|listed| listed.raw_text().split('/').next() == Some(resource))
}

/// The kind of the resource that a controller creates from `object` under the same name, such as
/// the Secret of a SealedSecret. The returned kind is always in the core group.
pub fn implied_kind(object: Object<'_>) -> Option<&'static str> {
    let identity = object.identity;
    let has_target_name = || {
        let target = object.root.get("spec").get("target");
        !target.get("name").raw_text().is_empty()
    };
    match (identity.kind(), identity.group()) {
        ("Service", "") => Some("Endpoints"),
        ("SealedSecret", _) => Some("Secret"),
        ("ExternalSecret", _) if !has_target_name() => Some("Secret"),
        _ => None,
    }
}
