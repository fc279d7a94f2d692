//! What the transformers have in common.

use krm_yaml::{Path, Value};

use crate::diagnostic::Result;
use crate::kustomize::workspace::Workspace;
use crate::stream::ResourceId;

pub trait Transformer {
    /// `ids` are the resources of its layer. It takes out those that it deletes.
    fn apply(&self, ids: &mut Vec<ResourceId>, work: &mut Workspace<'_>) -> Result<()>;
}

/// The value at a field, which must be a scalar or missing.
pub fn scalar_at<'a>(work: &'a Workspace<'_>, id: ResourceId, field: &Path) -> Result<Value<'a>> {
    let value = work.root(id).at(field);
    if value.is_collection() {
        let message = format!("is {}, but kustomize needs a string here", value.kind());
        return Err(work.stream[id].error(field, message));
    }
    Ok(value)
}
