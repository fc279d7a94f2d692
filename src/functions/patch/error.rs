//! The error that applying a patch to a value can return.
//!
//! The code that merges and patches works on plain YAML values, and does not know which resource
//! they belong to. `step.rs` adds the resource with [`PatchError::into_error`], so that the user
//! sees both the field that failed and the line of the patch.

use krm_yaml::{Path, Position, Value};

use crate::diagnostic::{Error, Note, Severity};
use crate::functions::shared::typing::MapForList;
use crate::stream::Resource;

pub struct PatchError {
    /// The path of the failing field, relative to the patched value.
    pub field: Path,
    pub message: String,
    /// Describes what the value holds instead. It is separate from `message` because it can quote
    /// the value's keys, and so must be dropped for a document inside a Secret.
    pub hint: Option<String>,
    /// The position of the part of the patch that failed.
    pub position: Option<Position>,
}

impl PatchError {
    /// Creates an error that points at a part of the patch.
    pub fn in_patch(patch: Value<'_>, message: impl Into<String>) -> Self {
        Self {
            position: patch.position(),
            ..Self::in_value(Path::default(), message)
        }
    }

    /// Creates an error that points at a field of the patched value.
    pub fn in_value(field: Path, message: impl Into<String>) -> Self {
        Self {
            field,
            message: message.into(),
            hint: None,
            position: None,
        }
    }

    /// Prepends `key` to the error's path, as the error is passed up to the enclosing map.
    pub fn under_key(mut self, key: &str) -> Self {
        self.field = Path::default().join(key.to_owned()).concat(&self.field);
        self
    }

    /// Converts to an error about `resource`. `base` is the path of the patched value in it.
    pub fn into_error(self, resource: &Resource, base: &Path) -> Error {
        let message = match self.hint {
            Some(hint) => format!("{}; {hint}", self.message),
            None => self.message,
        };
        let diagnostic = resource.diagnostic(Severity::Error, &base.concat(&self.field), message);
        diagnostic.with_notes(self.position.map(Note::Patch)).into()
    }
}

impl From<MapForList> for PatchError {
    fn from(MapForList { field, position }: MapForList) -> Self {
        Self {
            position,
            ..Self::in_value(field, MapForList::MESSAGE)
        }
    }
}
