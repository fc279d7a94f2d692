//! The scope and schema of every kind.

use indexmap::IndexMap;
use krm_yaml::{Node, Value};

use super::identity::Identity;
use super::kinds::{self, Scope};
use super::schema::Schema;
use super::version::KubeVersion;

/// The built-in tables, and the CRDs of a run.
pub struct Catalog {
    /// By the kind that they define. Few kinds are in several groups.
    crds: IndexMap<String, Vec<Node>>,
    pub kube_version: KubeVersion,
}

impl Catalog {
    /// Of two CRDs for one kind, the later counts.
    pub fn new<'a>(crds: impl IntoIterator<Item = Value<'a>>, kube_version: KubeVersion) -> Self {
        let mut catalog = Self {
            crds: IndexMap::new(),
            kube_version,
        };
        for crd in crds {
            let kind = crd.get("spec").get("names").get("kind").raw_text();
            catalog
                .crds
                .entry(kind.to_owned())
                .or_default()
                .push(crd.to_node());
        }
        catalog
    }

    pub fn crds(&self) -> impl Iterator<Item = Value<'_>> {
        self.crds.values().flatten().map(Node::value)
    }

    /// The CRD that defines a resource's kind.
    pub fn crd(&self, identity: &Identity) -> Option<Value<'_>> {
        let mut crds = self
            .crds
            .get(identity.kind())?
            .iter()
            .rev()
            .map(Node::value);
        crds.find(|crd| crd.get("spec").get("group").raw_text() == identity.group())
    }

    pub fn crd_spec(&self, identity: &Identity) -> Option<Value<'_>> {
        Some(self.crd(identity)?.get("spec"))
    }

    /// A kind that is not known is taken to be namespaced, as most are.
    pub fn scope(&self, identity: &Identity) -> Scope {
        self.known_scope(identity).unwrap_or(Scope::Namespaced)
    }

    pub fn known_scope(&self, identity: &Identity) -> Option<Scope> {
        match self.crd_spec(identity) {
            Some(spec) if spec.get("scope").text() == Some("Cluster") => Some(Scope::Cluster),
            Some(_) => Some(Scope::Namespaced),
            None => kinds::scope(identity),
        }
    }

    pub fn schema(&self, identity: &Identity) -> Schema<'_> {
        if let Some(built_in) = kinds::nearest_type(identity) {
            return Schema::of_type(built_in);
        }
        let spec = self.crd_spec(identity).unwrap_or(Value::MISSING);
        let versions = spec.get("versions");
        let version = versions
            .items()
            .find(|version| version.get("name").text() == Some(identity.version()));
        let own = version.unwrap_or_else(|| versions.index(0)).get("schema");
        // CRDs of v1beta1 have one schema for all versions.
        let holder = if own.exists() {
            own
        } else {
            spec.get("validation")
        };
        Schema::of_custom_resource(identity, holder.get("openAPIV3Schema"))
    }
}
