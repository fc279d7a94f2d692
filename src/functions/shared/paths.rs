//! Working on the matches of a JSONPath.

use krm_yaml::jsonpath::JsonPath;
use krm_yaml::{Node, Path, Value};

use super::typing::{self, MapForList, Retype};
use crate::config::Located;
use crate::diagnostic::{Diagnostic, Hint, Result, Severity};
use crate::functions::step::Run;
use crate::stream::{ResourceId, Stream};

/// A field of a resource.
pub struct TargetField {
    pub id: ResourceId,
    pub field: Path,
}

pub fn no_match(
    path: &Located<JsonPath>,
    stream: &Stream,
    searched: &[ResourceId],
    hint: Hint,
) -> Diagnostic {
    let near = || path.near_miss(searched.iter().map(|&id| stream[id].root()));
    let message = format!("`{}` matches nothing", path.value);
    Diagnostic::warning(hint.add_to(message, ": ", near)).at(path.position.clone())
}

/// Where to write in a value. A target inside another is left out, as the write removes it.
pub fn outermost_targets(path: &JsonPath, root: Value<'_>) -> Vec<Path> {
    let mut targets = path.targets(root);
    targets.dedup_by(|inner, outer| inner.starts_with(outer));
    targets
}

/// Writes a value, fitted to its field, at every target of the path, and returns the targets.
pub fn set_everywhere(
    path: &Located<JsonPath>,
    value: &Node,
    retype: Retype,
    stream: &mut Stream,
    selected: &[ResourceId],
    run: &mut Run<'_>,
) -> Result<Vec<TargetField>> {
    let mut written = Vec::new();
    for &id in selected {
        for field in outermost_targets(path, stream[id].root()) {
            let (resource, root) = (&stream[id], stream[id].root());
            let schema = run.catalog.schema(resource.identity()).at(root, &field);
            let fitted = typing::fitted(value.value(), root.at(&field), schema, retype).map_err(
                |error| resource.error(&field.concat(&error.field), MapForList::MESSAGE),
            )?;
            stream.set_within_limits(id, &field, &fitted)?;
            written.push(TargetField { id, field });
        }
    }
    if written.is_empty() {
        run.no_match(Severity::Error, |hint| {
            no_match(path, stream, selected, hint)
        })?;
    }
    Ok(written)
}
