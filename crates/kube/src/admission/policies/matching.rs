//! [`MatchResources`]: the `matchConstraints` of a policy or the `matchResources` of a binding,
//! which choose the requests that it is about.

use std::cell::Cell;

use krm_yaml::Value;

use super::request::Request;
use crate::Catalog;
use crate::admission::namespaces::{NAME_LABEL, Namespaces};
use crate::admission::stored::has_placeholder;
use crate::cel::CelValue;
use crate::label_query::LabelQuery;

pub struct MatchResources {
    rules: Vec<ResourceRule>,
    excluded: Vec<ResourceRule>,
    /// Whether a rule also matches a resource that is written in another version of its API.
    matches_equivalents: bool,
    namespace_selector: LabelQuery,
    object_selector: LabelQuery,
}

/// An item of `resourceRules`.
struct ResourceRule {
    is_about_create: bool,
    groups: Vec<String>,
    versions: Vec<String>,
    /// Without those that name only subresources, which no manifest is sent to.
    resources: Vec<String>,
    /// Empty for all names.
    names: Vec<String>,
    scope: String,
}

/// Whether a `namespaceSelector` or an `objectSelector` matches.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SelectorMatch {
    No,
    /// That depends on a label or a namespace that is a placeholder, or is not known for another
    /// reason.
    Undecided,
    /// Only if the Namespace, which is not known, has certain labels.
    IfLabelled,
    /// Unless that Namespace has certain labels.
    UnlessLabelled,
    Yes,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum LabelOwner {
    Object,
    Namespace,
}

/// A label that must have one of `values` for a selector to match.
#[derive(PartialEq, Eq, Hash)]
pub struct RequiredLabel<'a> {
    pub owner: LabelOwner,
    pub key: &'a str,
    pub values: Vec<&'a str>,
}

/// What is known of one label.
pub enum KnownLabel<'a> {
    Absent,
    Is(&'a str),
    Unknown,
}

/// What a `namespaceSelector` sees of a request.
pub struct NamespaceLabels<'a> {
    name: &'a str,
    labels: Value<'a>,
    /// Whether the Namespace is in the input or is built in.
    is_known: bool,
    /// A resource without a namespace may be applied to another one than `default`.
    may_go_elsewhere: bool,
}

impl<'a> NamespaceLabels<'a> {
    /// `None` for a cluster-scoped resource, which every `namespaceSelector` matches.
    pub fn of(request: &Request<'a>, namespaces: &Namespaces<'a>) -> Option<Self> {
        let identity = request.identity;
        let (name, labels, is_known) = match request.namespace {
            Some(name) => (name, namespaces.labels(name), namespaces.knows(name)),
            None if identity.is_namespace() => {
                let metadata = request.subject.object.root.get("metadata");
                (identity.name(), metadata.get("labels"), true)
            }
            None => return None,
        };
        let lacks_namespace = request.namespace.is_some() && identity.namespace().is_empty();
        Some(Self {
            name,
            labels,
            is_known,
            may_go_elsewhere: lacks_namespace && !labels.exists(),
        })
    }

    fn get(&self, key: &str) -> Option<&'a str> {
        match key {
            NAME_LABEL => Some(self.name),
            _ => self.labels.get(key).text(),
        }
    }

    fn may_have_other_labels(&self) -> bool {
        !self.is_known || self.may_go_elsewhere
    }

    pub fn known(&self, key: &str) -> KnownLabel<'a> {
        match self.get(key) {
            Some(value) if has_placeholder(value) => KnownLabel::Unknown,
            Some(value) => KnownLabel::Is(value),
            None if self.may_have_other_labels() => KnownLabel::Unknown,
            None => KnownLabel::Absent,
        }
    }
}

impl MatchResources {
    pub fn required_labels(&self) -> impl Iterator<Item = RequiredLabel<'_>> {
        let selectors = [
            (LabelOwner::Object, &self.object_selector),
            (LabelOwner::Namespace, &self.namespace_selector),
        ];
        selectors.into_iter().flat_map(|(owner, selector)| {
            selector.required_labels().filter_map(move |(key, values)| {
                values.map(|values| RequiredLabel { owner, key, values })
            })
        })
    }

    pub fn read(value: Value<'_>) -> Self {
        let rules = |key| value.get(key).items().map(ResourceRule::read).collect();
        Self {
            rules: rules("resourceRules"),
            excluded: rules("excludeResourceRules"),
            matches_equivalents: value.get("matchPolicy").raw_text() != "Exact",
            namespace_selector: LabelQuery::of_selector(value.get("namespaceSelector")),
            object_selector: LabelQuery::of_selector(value.get("objectSelector")),
        }
    }

    /// If the rules match the request, the API version in which they want to see the resource.
    pub fn matched_version<'a>(
        &'a self,
        request: &Request<'a>,
        catalog: &Catalog,
    ) -> Option<&'a str> {
        if self.version_in(&self.excluded, request, catalog).is_some() {
            None
        } else if self.rules.is_empty() {
            Some(request.identity.version())
        } else {
            self.version_in(&self.rules, request, catalog)
        }
    }

    fn version_in<'a>(
        &self,
        rules: &'a [ResourceRule],
        request: &Request<'a>,
        catalog: &Catalog,
    ) -> Option<&'a str> {
        let own = request.identity.version();
        let mut equivalent = None;
        for rule in rules.iter().filter(|rule| rule.matches(request)) {
            if includes(&rule.versions, own) {
                return Some(own);
            }
            let is_served = |version: &&String| catalog.may_serve(request.identity, version);
            equivalent = equivalent.or(rule.versions.iter().find(is_served));
        }
        equivalent
            .filter(|_| self.matches_equivalents)
            .map(String::as_str)
    }

    /// `labels` are those of the stored object.
    pub fn matches_labels(&self, labels: CelValue<'_>) -> SelectorMatch {
        let is_undecided = Cell::new(false);
        let matches = self.object_selector.matches_with(|key| {
            let value = labels.field(key);
            is_undecided.update(|so_far| so_far || matches!(value, CelValue::Unknown(_)));
            value.text()
        });
        match (is_undecided.get(), matches) {
            (true, _) => SelectorMatch::Undecided,
            (false, true) => SelectorMatch::Yes,
            (false, false) => SelectorMatch::No,
        }
    }

    pub fn matches_namespace(&self, namespace: Option<&NamespaceLabels<'_>>) -> SelectorMatch {
        let selector = &self.namespace_selector;
        let Some(namespace) = namespace.filter(|_| !selector.is_empty()) else {
            return SelectorMatch::Yes;
        };
        let is_undecided = Cell::new(false);
        let label = |key: &str| {
            let value = namespace.get(key);
            is_undecided.update(|so_far| so_far || value.is_some_and(has_placeholder));
            value
        };
        let (by_name, by_others) = selector.partition(NAME_LABEL);
        match (by_name.matches_with(label), by_others.matches_with(label)) {
            _ if is_undecided.get() => SelectorMatch::Undecided,
            (true, true) if namespace.is_known || by_others.is_empty() => SelectorMatch::Yes,
            (true, true) => SelectorMatch::UnlessLabelled,
            (true, false) if namespace.may_have_other_labels() => SelectorMatch::IfLabelled,
            _ => SelectorMatch::No,
        }
    }
}

impl ResourceRule {
    fn read(rule: Value<'_>) -> Self {
        let list =
            |key| Vec::from_iter(rule.get(key).items().map(|item| item.raw_text().to_owned()));
        // `pods/*` stands for the pods themselves too.
        let whole_resource = |name: &String| {
            let name = name.strip_suffix("/*").unwrap_or(name);
            (!name.contains('/')).then(|| name.to_owned())
        };
        Self {
            is_about_create: includes(&list("operations"), "CREATE"),
            groups: list("apiGroups"),
            versions: list("apiVersions"),
            resources: list("resources")
                .iter()
                .filter_map(whole_resource)
                .collect(),
            names: list("resourceNames"),
            scope: rule.get("scope").raw_text().to_owned(),
        }
    }

    /// Whether everything but the API version matches.
    fn matches(&self, request: &Request<'_>) -> bool {
        let other_scope = match request.namespace {
            Some(_) => "Cluster",
            None => "Namespaced",
        };
        let name = request.identity.name();
        self.is_about_create
            && includes(&self.groups, request.identity.group())
            && self
                .resources
                .iter()
                .any(|name| request.has_resource_name(name))
            && self.scope != other_scope
            && (self.names.is_empty() || self.names.iter().any(|own| own == name))
    }
}

fn includes(list: &[String], wanted: &str) -> bool {
    list.iter().any(|item| item == wanted || item == "*")
}
