//! Finding the references of a resource.

use foldhash::HashSet;
use krm_yaml::{Path, Value};

use super::reference::{Reference, group_beside, namespace_beside};
use super::rules::{RULES, ReferenceRule, ReferenceTarget, may_need_namespaces};
use super::shapes;
use super::syntax::{STATEFUL_SET, Spelled};
use crate::identity::Identity;
use crate::kinds::is_built_in;
use crate::mentions::Mention;
use crate::object::Object;
use crate::pattern::{Finder, PatternMatch};
use crate::pods::{self, PodPart, stateful_set_of};
use crate::table::GroupKind;

/// Those that the table lists, and in a custom resource those that have the shape of one.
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

/// Those that the table lists, apart from the fields that name a namespace.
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

/// Those that must have a namespace if their target is in another one, and have none.
pub fn bare(object: Object<'_>) -> Vec<Reference<'_>> {
    if !may_need_namespaces(object.identity) {
        return Vec::new();
    }
    let mut references = listed(object);
    references.retain(|reference| reference.needs_namespace && reference.namespace.is_none());
    references
}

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

struct ReferenceSearch<'a> {
    owner: &'a Identity,
    found: Vec<Reference<'a>>,
}

impl<'a> ReferenceSearch<'a> {
    fn apply(&mut self, rules: &[ReferenceRule], part: &PodPart<'a>) {
        let mut finder = Finder::new(&part.path, part.value);
        for rule in rules
            .iter()
            .filter(|rule| rule.target != ReferenceTarget::Namespace)
        {
            finder.find(&rule.pattern, &mut |field| {
                let text = field.value.text().unwrap_or_default();
                rule.syntax.read(text, &mut |spelled| {
                    let reference = self.reference(rule, &field, &spelled);
                    if rule.target == ReferenceTarget::RbacResources {
                        // The name is at `resourceNames[N]` of its rule.
                        let to_rule = &field.path[part.path.len()..field.path.len() - 2];
                        self.add_for_rbac_rule(&reference, part.value.at(to_rule));
                    } else {
                        self.found.push(reference);
                    }
                });
            });
        }
    }

    fn reference(
        &self,
        rule: &ReferenceRule,
        field: &PatternMatch<'a>,
        spelled: &Spelled<'a>,
    ) -> Reference<'a> {
        let (kind, group) = match (spelled.kind, rule.target) {
            (Some(target), _) | (None, ReferenceTarget::Fixed(target)) => (
                target.kind,
                Some(target.group).filter(|&group| group != "*"),
            ),
            (None, ReferenceTarget::Beside(default)) => kind_beside(field.parent, default),
            _ => (self.owner.kind(), Some(self.owner.group())),
        };
        let in_text = spelled.namespace.map(|namespace| namespace.word);
        Reference {
            path: field.path.clone(),
            name: spelled.name,
            kind,
            group,
            // To Istio, `.` is the owner's namespace.
            namespace: in_text
                .filter(|namespace| !matches!(*namespace, "" | "."))
                .or_else(|| namespace_beside(&field.path, field.parent)),
            presence: rule.presence,
            needs_namespace: rule.needs_namespace,
            parent: field.parent,
        }
    }

    /// One reference for each resource that the rule lists.
    fn add_for_rbac_rule(&mut self, in_field: &Reference<'a>, rbac_rule: Value<'a>) {
        let text = in_field.name.word;
        let group = custom_group(rbac_rule);
        let mut add = |name: &'a str, kind: &'a str| {
            self.found.push(Reference {
                path: in_field.path.clone(),
                name: Mention::of_part(text, name),
                kind,
                group,
                ..*in_field
            });
        };
        for listed in rbac_rule.get("resources").items().map(Value::raw_text) {
            let (resource, subresource) = listed.split_once('/').unwrap_or((listed, ""));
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

fn kind_beside<'a>(parent: Value<'a>, default: GroupKind<'a>) -> (&'a str, Option<&'a str>) {
    let kind = parent.get("kind").text().unwrap_or(default.kind);
    let has_default_group = kind == default.kind && !default.group.is_empty();
    match group_beside(parent) {
        None if has_default_group => (kind, Some(default.group)),
        group => (kind, group),
    }
}

/// The group of an RBAC rule, if it has one alone and that tells namesakes apart. Rules for
/// built-in kinds often list a retired or wrong group.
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

/// The core kind that a controller makes from a resource, under that resource's name.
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
