//! Why a patch cannot be applied to a value.

use krm_yaml::{Path, Position, Value};

use crate::diagnostic::{Error, Note, Severity};
use crate::functions::shared::typing::MapForList;
use crate::stream::Resource;

pub struct PatchError {
    /// Where in the patched value.
    pub field: Path,
    pub message: String,
    /// What the value holds instead. It can quote the value's keys.
    pub hint: Option<String>,
    /// Where in the patch.
    pub position: Option<Position>,
}

impl PatchError {
    pub fn in_patch(patch: Value<'_>, message: impl Into<String>) -> Self {
        Self {
            position: patch.position(),
            ..Self::in_value(Path::default(), message)
        }
    }

    pub fn in_value(field: Path, message: impl Into<String>) -> Self {
        Self {
            field,
            message: message.into(),
            hint: None,
            position: None,
        }
    }

    /// The same error, seen from the map that holds the value under `key`.
    pub fn below(mut self, key: &str) -> Self {
        self.field = Path::default().join(key.to_owned()).concat(&self.field);
        self
    }

    /// `base` is the path of the patched value in the resource.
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
