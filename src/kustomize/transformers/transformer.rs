//! The trait that every kustomize transformer implements, and a helper that several of them share.
//!
//! `layers` calls the trait for built-in transformers and for Overlays that run as plugins.

use krm_yaml::{Path, Value};

use crate::diagnostic::Result;
use crate::kustomize::workspace::Workspace;
use crate::stream::ResourceId;

/// Edits the resources that one kustomization has accumulated.
pub trait Transformer {
    /// Edits the resources `ids`, which are stored in `workspace`. A transformer that adds or
    /// deletes resources updates `ids` to match.
    fn apply(&self, ids: &mut Vec<ResourceId>, workspace: &mut Workspace<'_>) -> Result<()>;
}

/// The value of a field that a transformer is about to overwrite. Fails if it is a map or a list.
pub fn scalar_at<'a>(
    workspace: &'a Workspace<'_>,
    id: ResourceId,
    field: &Path,
) -> Result<Value<'a>> {
    let value = workspace.root(id).at(field);
    if value.is_collection() {
        let message = format!("is {}, but kustomize needs a string here", value.kind());
        return Err(workspace.stream[id].error(field, message));
    }
    Ok(value)
}
