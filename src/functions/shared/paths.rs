//! Helpers for steps that take a JSONPath from the config: writing a value wherever the path points
//! (`set` and `copy`), and explaining why a path matched nothing.
//!
//! A path's *targets* are the fields to write. Unlike its matches, they may not exist yet.

use krm_yaml::jsonpath::JsonPath;
use krm_yaml::{Node, Path, Value};

use super::places::Places;
use super::typing::{self, MapForList, Retype};
use crate::config::Located;
use crate::diagnostic::{Diagnostic, Hint, Result, Severity};
use crate::functions::step::{Place, Run};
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
    no_match_in(path, searched.iter().map(|&id| stream[id].root()), hint)
}

/// Like [`no_match`], for a path that starts at each of `roots`.
pub fn no_match_in<'a>(
    path: &Located<JsonPath>,
    roots: impl Iterator<Item = Value<'a>>,
    hint: Hint,
) -> Diagnostic {
    let near = || path.near_miss(roots);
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

/// A value to write at every target of a path.
pub struct Assignment<'a> {
    pub path: &'a Located<JsonPath>,
    pub value: &'a Node,
    /// Which scalars to convert to the type of their field.
    pub retype: Retype,
}

/// Carries out an assignment with each of `found`, which are some of `places`, as the path's `$`.
/// Returns the fields written; having none is an error unless the step is optional.
pub fn set_everywhere(
    assignment: &Assignment<'_>,
    places: &Places,
    found: &[Place],
    stream: &mut Stream,
    run: &mut Run<'_>,
) -> Result<Vec<TargetField>> {
    let &Assignment {
        path,
        value,
        retype,
    } = assignment;
    let mut written = Vec::new();
    for place in found {
        let id = place.id;
        for target in outermost_targets(path, place.value(stream)) {
            let (resource, start) = (&stream[id], place.value(stream));
            let schema = places.schema(resource, run.catalog).at(start, &target);
            let old = start.at(&target);
            let field = if place.path.is_empty() {
                target
            } else {
                place.path.concat(&target)
            };
            let fitted = typing::fitted(value.value(), old, schema, retype).map_err(|error| {
                resource.error(&field.concat(&error.field), MapForList::MESSAGE)
            })?;
            stream.set_within_limits(id, &field, &fitted)?;
            written.push(TargetField { id, field });
        }
    }
    if written.is_empty() {
        run.no_match(Severity::Error, |hint| {
            no_match_in(path, found.iter().map(|place| place.value(stream)), hint)
        })?;
    }
    Ok(written)
}
