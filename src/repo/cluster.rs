//! [`Cluster`]: the resources that a root has deployed so far, as far as deployers can refer to
//! them: ConfigMaps, Secrets and Flux's sources.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use krm_kube::{base64, secrets};
use krm_yaml::parallel::lock;

use super::repository::SourceTree;
use crate::stream::Resource;

const SOURCE_GROUPS: [&str; 2] = ["source.toolkit.fluxcd.io", "source.extensions.fluxcd.io"];
/// What a reference calls the output of an ArtifactGenerator.
pub const EXTERNAL_ARTIFACT: &str = "ExternalArtifact";

/// A reference from a deployer to another resource.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ObjectName {
    pub kind: String,
    pub namespace: String,
    pub name: String,
}

impl ObjectName {
    pub fn new(kind: &str, namespace: &str, name: &str) -> Self {
        Self {
            kind: kind.to_owned(),
            namespace: namespace.to_owned(),
            name: name.to_owned(),
        }
    }
}

#[derive(Default)]
pub struct Cluster {
    /// An ArtifactGenerator is here under the name of each artifact that it makes.
    by_name: HashMap<ObjectName, Resource>,
    artifacts: Mutex<HashMap<ObjectName, Arc<OnceLock<SourceTree>>>>,
}

impl Cluster {
    pub fn add(&mut self, resource: &Resource) {
        let identity = resource.identity();
        let name_of = |kind, name| ObjectName::new(kind, identity.namespace(), name);
        let is_source = SOURCE_GROUPS.contains(&identity.group());
        if is_source && identity.kind() == "ArtifactGenerator" {
            for artifact in resource.root().get("spec").get("artifacts").items() {
                let name = name_of(EXTERNAL_ARTIFACT, artifact.get("name").raw_text());
                self.by_name.insert(name, resource.clone());
            }
        } else if is_source || identity.is_secret() || identity.is("ConfigMap", "") {
            self.by_name
                .insert(name_of(identity.kind(), identity.name()), resource.clone());
        }
    }

    /// A resource without a namespace counts too, as it gets one when it is applied.
    pub fn get(&self, wanted: &ObjectName) -> Option<&Resource> {
        let without_namespace = || ObjectName::new(&wanted.kind, "", &wanted.name);
        self.by_name
            .get(wanted)
            .or_else(|| self.by_name.get(&without_namespace()))
    }

    /// Where the files of an artifact are kept once they have been put together.
    pub fn artifact(&self, name: &ObjectName) -> Arc<OnceLock<SourceTree>> {
        lock(&self.artifacts)
            .entry(name.clone())
            .or_default()
            .clone()
    }
}

/// The keys of a ConfigMap or Secret, each with its text, or with `None` if that is encrypted.
pub fn data_of(resource: &Resource) -> impl Iterator<Item = (&str, Option<String>)> {
    let root = resource.root();
    ["data", "stringData"].into_iter().flat_map(move |field| {
        root.get(field).entries().map(move |(key, value)| {
            let text = value.raw_text();
            let decoded = if secrets::is_sops_ciphertext(text) {
                None
            } else if resource.is_secret() && field == "data" {
                base64::decode(text)
            } else {
                Some(text.to_owned())
            };
            (key, decoded)
        })
    })
}
