//! Runs the transformers of one plugin, and records on the resources what `buildMetadata` asks for.

use super::transformers::Transformer;
use super::workspace::Workspace;
use crate::diagnostic::Result;
use crate::stream::ResourceId;

/// The transformers of one plugin config, or of one built-in plugin for a kustomization's fields.
pub struct PluginRun<'a> {
    pub transformers: Vec<&'a dyn Transformer>,
    /// The plugin's origin annotation. `None` if origins are off.
    pub origin: Option<String>,
    /// How many plugins these are to kustomize, which lists each as a transformation.
    pub instances: usize,
}

impl PluginRun<'_> {
    pub fn apply(self, ids: &mut Vec<ResourceId>, workspace: &mut Workspace<'_>) -> Result<()> {
        let lists_transformations = workspace.build_metadata.wants_transformations;
        // Recording a transformation gives new resources their origin too.
        workspace.origin_of_plugin = self.origin.clone().filter(|_| !lists_transformations);
        for transformer in self.transformers {
            transformer.apply(ids, workspace)?;
        }
        workspace.origin_of_plugin = None;
        if let Some(origin) = self.origin.filter(|_| lists_transformations) {
            for _ in 0..self.instances {
                workspace.record_transformation(ids, &origin)?;
            }
        }
        Ok(())
    }
}
