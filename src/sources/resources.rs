//! The `resources` source: manifests that are written directly in the config.
//!
//! ```yaml
//! resources: [{apiVersion: v1, kind: Namespace, metadata: {name: shop}}]
//! ```

use krm_kube::ObjectRole;
use krm_yaml::Node;
use schemars::{JsonSchema, SchemaGenerator};
use serde::Deserialize;

use super::setup::{Environment, Setup};
use super::source::{ResourceSource, SourceConfig, SourceType};
use crate::diagnostic::{Error, Result, Sink};
use crate::stream::{Resource, ResourceAuthor, secrets};

pub const RESOURCES: SourceType = SourceType {
    key: "resources",
    beside: &[],
    declare: |_, _| {},
    build,
    schema: SchemaGenerator::subschema_for::<Inline>,
};

/// Resources, written out in the config.
#[derive(Deserialize, JsonSchema)]
struct Inline(Vec<Node>);

fn build(config: SourceConfig<'_>, setup: &Setup<'_>) -> Result<Box<dyn ResourceSource>> {
    let inline: Inline = setup.read(config.body)?;
    for root in &inline.0 {
        // `PassThrough` is the role of a document that is not a Kubernetes resource.
        if Resource::generated(root.clone()).role == ObjectRole::PassThrough {
            return Err(Error::at(
                root.value(),
                "a resource needs `apiVersion`, `kind` and `metadata`",
            ));
        }
    }
    Ok(Box::new(inline))
}

impl ResourceSource for Inline {
    fn load(&self, _: &Environment<'_>, sink: &mut Sink) -> Result<Vec<Resource>> {
        let resources: Vec<_> = self
            .0
            .iter()
            .map(|root| Resource::generated(root.clone()).by(ResourceAuthor::Config))
            .collect();
        secrets::note_new(&resources, sink);
        Ok(resources)
    }
}
