//! Looks up the scope (namespaced or cluster) and the schema of any kind, built-in or custom.
//!
//! Built-in kinds come from the compiled-in tables, and custom kinds from the CRDs that a run has
//! loaded. Steps ask the [`Catalog`], for example, whether a resource takes a namespace, or by
//! which key a patch merges a list.

use indexmap::IndexMap;
use krm_yaml::{Node, Value};

use super::identity::Identity;
use super::kinds::{self, Scope};
use super::schema::Schema;
use super::version::KubeVersion;

/// The kinds that one run knows: those in the built-in tables, and those of its CRDs.
pub struct Catalog {
    /// The CRDs, keyed by the kind that they define. The group is not part of the key, because few
    /// kinds exist in several groups.
    crds: IndexMap<String, Vec<Node>>,
    /// The Kubernetes version that the run targets.
    pub kube_version: KubeVersion,
}

impl Catalog {
    /// If two CRDs define the same group and kind, the later one wins.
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

    /// The entry of the CRD's `spec.versions` that a resource uses. Missing if there is none.
    pub fn crd_version(&self, identity: &Identity) -> Value<'_> {
        self.named_crd_version(identity, identity.version())
    }

    fn named_crd_version(&self, identity: &Identity, name: &str) -> Value<'_> {
        let spec = self.crd_spec(identity).unwrap_or(Value::MISSING);
        let mut versions = spec.get("versions").items();
        let found = versions.find(|version| version.get("name").raw_text() == name);
        found.unwrap_or(Value::MISSING)
    }

    /// Whether a cluster serves a resource's kind in `version`. An unknown kind may have any version.
    pub fn may_serve(&self, identity: &Identity, version: &str) -> bool {
        match kinds::versions(identity) {
            [] if self.crd(identity).is_none() => true,
            [] => {
                self.named_crd_version(identity, version)
                    .get("served")
                    .as_bool()
                    == Some(true)
            }
            built_in => built_in
                .iter()
                .any(|kind| kind.version == version && kind.is_served(self.kube_version)),
        }
    }

    /// The name of a resource's kind in URLs and rules, such as `networkpolicies`. Without a CRD, it
    /// follows the convention that all built-in kinds follow.
    pub fn plural(&self, identity: &Identity) -> String {
        if let Some(spec) = self.crd_spec(identity)
            && let Some(plural) = spec.get("names").get("plural").text()
        {
            return plural.to_owned();
        }
        let kind = identity.kind().to_lowercase();
        let ends_with_any = |endings: &[&str]| endings.iter().any(|end| kind.ends_with(end));
        match kind.strip_suffix('y') {
            Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
            _ if ends_with_any(&["ss", "us", "is", "x", "ch", "sh"]) => kind + "es",
            _ if kind.ends_with('s') => kind,
            _ => kind + "s",
        }
    }

    /// The scope of a resource's kind. An unknown kind is assumed to be namespaced, as most are.
    pub fn scope(&self, identity: &Identity) -> Scope {
        self.known_scope(identity).unwrap_or(Scope::Namespaced)
    }

    /// The scope from the kind's CRD, or else from the tables. `None` if neither knows the kind.
    pub fn known_scope(&self, identity: &Identity) -> Option<Scope> {
        match self.crd_spec(identity) {
            Some(spec) if spec.get("scope").text() == Some("Cluster") => Some(Scope::Cluster),
            Some(_) => Some(Scope::Namespaced),
            None => kinds::scope(identity),
        }
    }

    /// The schema of a whole resource. If its CRD does not list the resource's version, the CRD's
    /// first version is used. An unknown kind gets a schema that declares no fields.
    pub fn schema(&self, identity: &Identity) -> Schema<'_> {
        if let Some(built_in) = kinds::nearest_type(identity) {
            return Schema::of_type(built_in);
        }
        let spec = self.crd_spec(identity).unwrap_or(Value::MISSING);
        let versions = spec.get("versions");
        let version = versions
            .items()
            .find(|version| version.get("name").text() == Some(identity.version()));
        let version_schema = version.unwrap_or_else(|| versions.index(0)).get("schema");
        // An `apiextensions.k8s.io/v1beta1` CRD may have one schema for all its versions.
        let validation = if version_schema.exists() {
            version_schema
        } else {
            spec.get("validation")
        };
        Schema::of_custom_resource(identity, validation.get("openAPIV3Schema"))
    }
}
