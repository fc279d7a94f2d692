//! kustomize's built-in `IAMPolicyGenerator`, which makes a ServiceAccount that is bound to one of
//! Google Cloud by an annotation.

use krm_yaml::Node;

use super::settings::Settings;
use crate::diagnostic::Result;
use crate::stream::Resource;

pub const KEYS: [&str; 3] = ["cloud", "kubernetesService", "serviceAccount"];

pub fn service_account(config: Settings<'_>) -> Result<Resource> {
    if config.text("cloud")? != "gke" {
        return Err(config.error("cloud", "the only `cloud` that kustomize knows is `gke`"));
    }
    let in_cluster = config.settings("kubernetesService", &["name", "namespace"])?;
    let in_cloud = config.settings("serviceAccount", &["name", "projectId"])?;
    let (name, project) = (in_cloud.text("name")?, in_cloud.text("projectId")?);
    let address = Node::string(format!("{name}@{project}.iam.gserviceaccount.com"));
    let mut metadata = Node::map([("name", Node::string(in_cluster.text("name")?))]);
    let namespace = in_cluster.text("namespace")?;
    if !namespace.is_empty() {
        metadata.insert("namespace", Node::string(namespace));
    }
    metadata.insert(
        "annotations",
        Node::map([("iam.gke.io/gcp-service-account", address)]),
    );
    let root = Node::map([
        ("apiVersion", Node::string("v1")),
        ("kind", Node::string("ServiceAccount")),
        ("metadata", metadata),
    ]);
    Ok(Resource::generated(root).generated_at(config.map.position()))
}
