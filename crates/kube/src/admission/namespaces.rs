//! [`Namespaces`]: the Namespace resources that are known, whose labels choose the Pod Security
//! level and the policies for the resources in them.

use foldhash::HashMap;
use krm_yaml::Value;

use crate::{Catalog, Identity, Object, Scope};

/// The label that the API server gives every Namespace, with its name as the value.
pub const NAME_LABEL: &str = "kubernetes.io/metadata.name";

/// Every cluster has these, with no other label.
const BUILT_IN: [&str; 4] = ["default", "kube-system", "kube-public", "kube-node-lease"];

#[derive(Default)]
pub struct Namespaces<'a> {
    by_name: HashMap<&'a str, Object<'a>>,
}

impl<'a> Namespaces<'a> {
    /// Takes the Namespaces among `objects`. Of two with the same name, the later one wins.
    pub fn among(objects: impl IntoIterator<Item = Object<'a>>) -> Self {
        let objects = objects.into_iter();
        let namespaces = objects.filter(|object| object.identity.is_namespace());
        Self {
            by_name: namespaces
                .map(|object| (object.identity.name(), object))
                .collect(),
        }
    }

    pub fn all(&self) -> impl Iterator<Item = Object<'a>> {
        self.by_name.values().copied()
    }

    /// The labels that the manifest of a Namespace has. Missing if there is no manifest.
    pub fn labels(&self, name: &str) -> Value<'a> {
        let root = self.by_name.get(name).map(|object| object.root);
        root.unwrap_or(Value::MISSING).get("metadata").get("labels")
    }

    /// Whether [`Self::labels`] can be trusted to be complete.
    pub fn knows(&self, name: &str) -> bool {
        self.by_name.contains_key(name) || BUILT_IN.contains(&name)
    }
}

/// What an expression needs if its result depends on a custom kind's scope or defaults.
pub const MISSING_CRD: &str = "a CRD that is not in the input or under --schemas";

/// `None` for a resource of an unknown kind that names no namespace.
pub fn scope_of(identity: &Identity, catalog: &Catalog) -> Option<Scope> {
    let by_manifest = (!identity.namespace().is_empty()).then_some(Scope::Namespaced);
    catalog.known_scope(identity).or(by_manifest)
}

/// The namespace in which `kubectl apply` would create a namespaced resource.
pub fn namespace_of(identity: &Identity) -> &str {
    match identity.namespace() {
        "" => "default",
        name => name,
    }
}
