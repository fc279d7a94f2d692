//! Implements a kustomization's `openapi`, which gives the schemas by which patches merge lists, and
//! says which custom kinds are cluster-scoped.
//!
//! As in kustomize, the first one in a tree counts for the rest of the build. It takes the place of
//! the built-in schemas, unless those have been used by then.

use foldhash::{HashMap, HashSet};
use krm_kube::Identity;
use krm_yaml::{Node, Value};

use super::files::{FileLoader, KustomizationPath};
use super::kustomization::Kustomization;
use crate::diagnostic::{Error, Result};

/// The only `version` that kustomize has.
const BUILT_IN_VERSION: &str = "v1.21.2";
const TYPE_KEY: &str = "x-kubernetes-group-version-kind";

/// An `apiVersion` and a kind.
type TypeName = (String, String);

/// The schemas of a build.
#[derive(Default)]
pub struct OpenApi {
    /// Whether a kustomization has chosen the schemas, so that no later one can.
    is_chosen: bool,
    /// Whether kustomize would have loaded its built-in schemas by now.
    pub has_used_built_in: bool,
    custom: Option<CustomSchemas>,
}

/// The content of `openapi.path`.
pub struct CustomSchemas {
    /// The schemas by name, as `$ref` names them.
    pub definitions: Node,
    by_type: HashMap<TypeName, Node>,
    cluster_scoped: HashSet<TypeName>,
    /// Whether the built-in schemas hold for what these do not define.
    pub falls_back_on_built_in: bool,
}

fn type_name(group_version_kind: Value<'_>) -> TypeName {
    let text = |key| group_version_kind.get(key).raw_text();
    let api_version = match text("group") {
        "" => text("version").to_owned(),
        group => format!("{group}/{}", text("version")),
    };
    (api_version, text("kind").to_owned())
}

fn type_of(identity: &Identity) -> TypeName {
    (
        identity.api_version().to_owned(),
        identity.kind().to_owned(),
    )
}

impl OpenApi {
    /// Takes the `openapi` of a kustomization, unless an earlier one had one.
    pub fn choose(
        &mut self,
        kustomization: &Kustomization,
        files: &mut FileLoader<'_>,
    ) -> Result<()> {
        let settings = kustomization
            .settings()
            .settings("openapi", &["path", "version"])?;
        let version = settings.text("version")?;
        if self.is_chosen || (!settings.has("path") && version.is_empty()) {
            return Ok(());
        }
        self.is_chosen = true;
        if !settings.has("path") && version == BUILT_IN_VERSION {
            return Ok(());
        }
        if settings.has("version") {
            let message = format!("give either a `path`, or the `version` {BUILT_IN_VERSION}");
            return Err(settings.error("version", message));
        }
        let entry = KustomizationPath::new(&kustomization.root, settings.get("path"));
        let documents = files.documents_at(entry)?;
        let Some(root) = documents
            .iter()
            .map(|document| document.root())
            .find(|root| root.is_map())
        else {
            return Err(Error::at(
                entry.declaration,
                "this is not an OpenAPI document",
            ));
        };
        self.custom = Some(CustomSchemas::new(root, self.has_used_built_in));
        Ok(())
    }

    pub fn custom(&self) -> Option<&CustomSchemas> {
        self.custom.as_ref()
    }

    pub fn is_cluster_scoped(&self, identity: &Identity) -> bool {
        self.custom()
            .is_some_and(|custom| custom.cluster_scoped.contains(&type_of(identity)))
    }
}

impl CustomSchemas {
    fn new(root: Value<'_>, falls_back_on_built_in: bool) -> Self {
        let mut by_type = HashMap::default();
        for (_, schema) in root.get("definitions").entries() {
            for name in schema.get(TYPE_KEY).items().map(type_name) {
                by_type.insert(name, schema.to_node());
            }
        }
        // A kind is cluster-scoped if it can be read, but under no namespace's path.
        let (mut readable, mut namespaced) = (HashSet::default(), HashSet::default());
        for (path, operations) in root.get("paths").entries() {
            let name = type_name(operations.get("get").get(TYPE_KEY));
            if path.contains("namespaces/{namespace}") {
                namespaced.insert(name);
            } else {
                readable.insert(name);
            }
        }
        Self {
            definitions: root.get("definitions").to_node(),
            by_type,
            cluster_scoped: &readable - &namespaced,
            falls_back_on_built_in,
        }
    }

    pub fn of_kind(&self, identity: &Identity) -> Option<Value<'_>> {
        self.by_type.get(&type_of(identity)).map(Node::value)
    }
}
