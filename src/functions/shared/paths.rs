//! Helpers for steps that take a JSONPath from the config: writing a value wherever the path points
//! (`set` and `copy`), and explaining why a path matched nothing.
//!
//! A path's *targets* are the fields to write. Unlike its matches, they may not exist yet.

use krm_yaml::jsonpath::JsonPath;
use krm_yaml::{Node, Path, Value};

use super::typing::{self, MapForList, Retype};
use crate::config::Located;
use crate::diagnostic::{Diagnostic, Hint, Result, Severity};
use crate::functions::step::Run;
use crate::stream::{ResourceId, Stream};

/// A field that was written, and the resource that it is in.
pub struct TargetField {
    pub id: ResourceId,
    pub field: Path,
}

/// Builds the diagnostic for a path that matches nothing in the `searched` resources, with a near
/// miss if `hint` asks for one.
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

/// Returns the targets of `path` in `root`, without those inside another target, which writing the
/// outer one would replace anyway.
pub fn outermost_targets(path: &JsonPath, root: Value<'_>) -> Vec<Path> {
    let mut targets = path.targets(root);
    targets.dedup_by(|inner, outer| inner.starts_with(outer));
    targets
}

/// Writes `value` at every target of `path` in the selected resources, converting scalars to the
/// field's type as `retype` allows. Returns the fields written; having none is an error unless the
/// step is optional.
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
