//! Works out which namespaces the `namespace` step moves resources out of.
//!
//! If the step's `from` lists them, that is the answer. Otherwise they are inferred from the first
//! of these that gives any: the namespaces of the selected resources and of references to them;
//! addresses such as `db.shop.svc`; namespaces set on cluster-scoped resources. Finding several is
//! an error, unless `from` is `"*"`.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashSet};

use krm_kube::label_selectors::{self, Selectable};
use krm_kube::mentions::{self, is_name_char};
use krm_kube::text_fields::Texts;
use krm_kube::{Identity, Scope, is_built_in, references, text_fields};

use super::scopes::Scopes;
use crate::diagnostic::{Error, Result};
use crate::stream::{Question, Resource, ResourceId, Stream, Within};

/// Kubernetes' own namespaces. They are never inferred as old ones, unless `from` is `"*"`.
const SYSTEM_NAMESPACES: [&str; 3] = ["kube-system", "kube-public", "kube-node-lease"];

/// Whether the namespace also holds resources that belong to the cluster itself.
pub fn is_shared(namespace: &str) -> bool {
    namespace == "default" || SYSTEM_NAMESPACES.contains(&namespace)
}

/// The namespaces to move out of. The new namespace is never among them.
pub struct OldNamespaces<'a> {
    /// Sorted, for binary search.
    pub names: Vec<&'a str>,
    /// Whether nothing showed a namespace, so that `default` was assumed: a chart was then most
    /// likely rendered for it. References to a guessed namespace get a warning, but are not
    /// changed.
    pub is_guess: bool,
}

impl<'a> OldNamespaces<'a> {
    fn new(mut names: BTreeSet<&'a str>, to: &str) -> Self {
        names.remove(to);
        Self {
            names: names.into_iter().collect(),
            is_guess: false,
        }
    }

    pub fn contains(&self, namespace: &str) -> bool {
        self.names.binary_search(&namespace).is_ok()
    }
}

/// The namespaces that the selected resources have.
#[derive(Default)]
struct NamespaceUsage<'a> {
    /// The namespaces of namespaced resources, and the names of Namespace objects.
    in_use: BTreeSet<&'a str>,
    /// The namespaces set on cluster-scoped resources. They have no effect, but charts often set
    /// them.
    on_cluster_scoped: BTreeSet<&'a str>,
    /// The namespaced resources that have no `metadata.namespace`.
    without_namespace: Vec<&'a Resource>,
}

impl<'a> NamespaceUsage<'a> {
    fn new(stream: &'a Stream, selected: &[ResourceId], scopes: &Scopes<'_>) -> Self {
        let mut usage = Self::default();
        for &id in selected {
            let identity = stream[id].identity();
            if identity.is_namespace() {
                usage.in_use.insert(identity.name());
            } else if scopes.of(id) == Scope::Cluster {
                usage.on_cluster_scoped.insert(identity.namespace());
            } else if identity.namespace().is_empty() {
                usage.without_namespace.push(&stream[id]);
            } else {
                usage.in_use.insert(identity.namespace());
            }
        }
        usage
    }
}

/// Returns the namespaces that the selected resources are in, or are.
pub fn in_use<'a>(
    stream: &'a Stream,
    selected: &[ResourceId],
    scopes: &Scopes<'_>,
) -> BTreeSet<&'a str> {
    NamespaceUsage::new(stream, selected, scopes).in_use
}

/// Returns the namespaces to move out of. `given` is the step's `from`, and `to` is the new
/// namespace.
pub fn resolve<'a>(
    given: Option<&[&'a str]>,
    to: &str,
    stream: &'a Stream,
    selected: &[ResourceId],
    scopes: &Scopes<'_>,
) -> Result<OldNamespaces<'a>> {
    let mut names: BTreeSet<&str> = given.unwrap_or_default().iter().copied().collect();
    let wants_all = names.remove("*");
    if given.is_some() && !wants_all {
        return Ok(OldNamespaces::new(names, to));
    }

    let NamespaceUsage {
        in_use,
        on_cluster_scoped,
        without_namespace,
    } = NamespaceUsage::new(stream, selected, scopes);
    let is_candidate =
        |name: &&str| !name.is_empty() && (wants_all || !SYSTEM_NAMESPACES.contains(name));
    names.extend(
        in_use
            .into_iter()
            .chain(infer_from_references(stream, &without_namespace))
            .filter(is_candidate),
    );
    if names.is_empty() {
        names.extend(
            infer_from_addresses(stream, &without_namespace)
                .into_iter()
                .filter(is_candidate),
        );
    }
    if names.is_empty() {
        names.extend(on_cluster_scoped.into_iter().filter(is_candidate));
    }

    if names.len() > 1 && !wants_all {
        return Err(Error::new(format!(
            "the resources use several namespaces: {}; \
            say which to move with `from` (--from), or \"*\" for all",
            Vec::from_iter(names).join(", ")
        )));
    }
    if names.is_empty() && !without_namespace.is_empty() {
        return Ok(OldNamespaces {
            is_guess: true,
            ..OldNamespaces::new(["default"].into(), to)
        });
    }
    Ok(OldNamespaces::new(names, to))
}

/// Returns the kinds and labels by which selectors can match these resources or their pods.
pub fn selectables<'a>(resources: impl Iterator<Item = &'a Resource>) -> HashSet<Selectable<'a>> {
    resources
        .flat_map(|resource| label_selectors::selectables(resource.object()))
        .collect()
}

/// Whether any selector of `monitor`, such as a ServiceMonitor, matches one of `selectables`.
pub fn selects_any(monitor: &Resource, selectables: &HashSet<Selectable<'_>>) -> bool {
    label_selectors::of(monitor.object())
        .iter()
        .any(|selector| {
            let compiled = selector.compile();
            selectables
                .iter()
                .any(|target| target.kind == selector.target && compiled.matches(&target.labels))
        })
}

/// Infers namespaces from references to the resources that have none. For example, a RoleBinding
/// subject may say that a ServiceAccount without a namespace is expected in `shop`. A monitor that
/// selects such a resource, and looks in exactly one namespace, counts too.
fn infer_from_references<'a>(
    stream: &'a Stream,
    without_namespace: &[&'a Resource],
) -> BTreeSet<&'a str> {
    let mut namespaces = BTreeSet::new();
    if without_namespace.is_empty() {
        return namespaces;
    }
    let kinds_and_names: HashSet<_> = without_namespace
        .iter()
        .map(|resource| [resource.identity().kind(), resource.identity().name()])
        .collect();
    let selectables = LazyCell::new(|| selectables(without_namespace.iter().copied()));
    let names = || kinds_and_names.iter().map(|&[_, name]| name);
    let question = Question::NeedsNamespacelessTarget;
    let mut ids = stream.unsettled_mentioning(names(), Within::Text, question);
    ids.extend(stream.mentioning(["matchNames"], Within::Text));
    let mut unsettled = HashSet::new();
    for id in stream.in_order(ids) {
        let resource = &stream[id];
        if is_built_in(resource.identity()) && !references::may_need_namespaces(resource.identity())
        {
            continue;
        }
        for reference in references::listed(resource.object()) {
            // Skip addresses, which may mean another resource of the same name elsewhere, and
            // references whose target does exist in the namespace that they give.
            if let Some(namespace) = reference.namespace
                && !reference.name.after.starts_with(['.', '-'])
                && !stream
                    .named(reference.name.word, Some(namespace))
                    .any(|(_, other)| {
                        other.is_manifest() && other.identity().kind() == reference.kind
                    })
            {
                unsettled.insert(id);
                if kinds_and_names.contains(&[reference.kind, reference.name.word]) {
                    namespaces.insert(namespace);
                }
            }
        }
        let watched = resource
            .root()
            .get("spec")
            .get("namespaceSelector")
            .get("matchNames");
        if watched.items().count() == 1 && selects_any(resource, &selectables) {
            namespaces.extend(watched.index(0).text());
        }
    }
    stream.settle(names(), Within::Text, question, |id| {
        !unsettled.contains(&id)
    });
    namespaces
}

/// Infers namespaces from `SERVICE.NAMESPACE.svc` addresses of the Services that have no namespace.
fn infer_from_addresses<'a>(
    stream: &'a Stream,
    without_namespace: &[&'a Resource],
) -> BTreeSet<&'a str> {
    let identities = without_namespace.iter().map(|resource| resource.identity());
    let services: HashSet<_> = identities
        .filter(|identity| identity.is("Service", ""))
        .map(Identity::name)
        .collect();
    let mut namespaces = BTreeSet::new();
    if services.is_empty() {
        return namespaces;
    }
    let addresses = services.iter().map(|service| format!("{service} svc"));
    for id in stream.mentioning(addresses, Within::Text) {
        let resource = &stream[id];
        let text = resource.root().verbatim_text();
        if resource.is_secret() || text.is_some_and(|text| !text.contains(".svc")) {
            continue;
        }
        text_fields::visit(resource.object(), Texts::All, |_, value| {
            for svc in mentions::whole_words(value.raw_text(), "svc") {
                let mut labels = mentions::tail(svc.before, is_name_char).rsplit('.').skip(1);
                if let (Some(namespace), Some(service)) = (labels.next(), labels.next())
                    && services.contains(service)
                {
                    namespaces.insert(namespace);
                }
            }
        });
    }
    namespaces
}
