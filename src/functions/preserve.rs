//! The `preserve` step.

use schemars::JsonSchema;
use serde::Deserialize;

use super::shared::paths;
use super::step::{Build, Config, Run, Step};
use crate::config::{Located, OneOrMany};
use crate::diagnostic::{Diagnostic, Error, Frame, Result, Severity, Sink};
use crate::jsonpath::JsonPath;
use crate::sources::PreviousOutput;
use crate::stream::{Resource, ResourceId, Stream};
use crate::yaml::{Node, Path, Segment, Value};

/// Gives fields the values that the same resource has in the output being replaced.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Preserve {
    /// The fields to keep. For a map, that is each of its keys that the output has too.
    path: OneOrMany<Located<JsonPath>>,
}

impl Config for Preserve {
    fn build(self, _: &Build<'_>) -> Result<Box<dyn Step>> {
        if self.path.is_empty() {
            return Err(Error::new("`path` is empty"));
        }
        Ok(Box::new(self))
    }
}

impl Step for Preserve {
    fn apply(&self, stream: &mut Stream, selected: &[ResourceId], run: &mut Run<'_>) -> Result<()> {
        let mut has_matched = false;
        for path in self.path.iter() {
            if preserve_all(path, stream, selected, run)? {
                has_matched = true;
            } else {
                run.no_match(Severity::Error, |hint| {
                    paths::no_match(path, stream, selected, hint)
                })?;
            }
        }
        if has_matched && run.environment.previous.is_none() {
            run.sink.report(Diagnostic::warning(
                "this run replaces no files, so there are no values to keep; \
                write the output with -o, or in a plan",
            ));
        }
        Ok(())
    }
}

/// Returns whether the path matches anything.
fn preserve_all(
    path: &JsonPath,
    stream: &mut Stream,
    selected: &[ResourceId],
    run: &mut Run<'_>,
) -> Result<bool> {
    let mut has_matched = false;
    for &id in selected {
        let mut fields = Vec::new();
        for found in path.find(stream[id].root()) {
            collect_leaves(found.value, found.path, &mut fields);
        }
        if fields.is_empty() {
            continue;
        }
        has_matched = true;
        // Also on a first run, when there is nothing to keep yet.
        stream.pin_identity(id);
        if let Some(previous) = run.environment.previous {
            let mut new_fields = Vec::new();
            for (field, value) in old_values(&stream[id], fields, previous, run.sink)? {
                match value {
                    Some(value) => stream.set(id, &field, &value)?,
                    None => new_fields.push(field),
                }
            }
            if let Some(first) = new_fields.first() {
                run.sink
                    .report(new_value_message(&stream[id], first, previous));
            }
        }
    }
    Ok(has_matched)
}

/// A new password should never come as a surprise.
fn new_value_message(resource: &Resource, field: &Path, previous: &PreviousOutput) -> Diagnostic {
    if previous.is_replaced {
        let message = "is not in the output yet, so its new value is used";
        return resource.diagnostic(Severity::Info, field, message);
    }
    let message = "is not in the artifact's output, which this run does not write, \
        so `preserve` cannot keep it; render that artifact to its files first";
    resource.warning(field, message)
}

/// A map is kept key by key, so that a chart can add and remove keys. A list is kept whole.
fn collect_leaves(value: Value<'_>, field: Path, leaves: &mut Vec<Path>) {
    if !value.is_map() || !value.has_children() {
        return leaves.push(field);
    }
    for (key, child) in value.entries() {
        collect_leaves(child, field.join(key.to_owned()), leaves);
    }
}

fn old_values(
    new: &Resource,
    mut fields: Vec<Path>,
    previous: &PreviousOutput,
    sink: &Sink,
) -> Result<Vec<(Path, Option<Node>)>> {
    let olds = previous.namesakes(new, sink).map_err(|error| {
        error.within(&Frame {
            name: format!("reading the old {}", new.identity()),
            position: None,
        })
    })?;
    let Some((old, others)) = olds.split_first() else {
        return Ok(fields.into_iter().map(|field| (field, None)).collect());
    };
    // A field inside another would be gone once that is written.
    fields.sort();
    fields.dedup_by(|inner, outer| inner.starts_with(outer));

    let mut values = Vec::new();
    for field in fields {
        let value = counterpart(new.root(), old.root(), &field);
        for other in others {
            if counterpart(new.root(), other.root(), &field) != value {
                let place = old
                    .root()
                    .position()
                    .map(|position| format!(" at {position}"));
                let message = format!(
                    "the output has this resource twice, and it has another value{}; \
                    remove the one that is out of date",
                    place.unwrap_or_default()
                );
                return Err(other.error(&field, message));
            }
        }
        values.push((field, (!value.is_unset()).then(|| value.to_node())));
    }
    Ok(values)
}

/// The value in `old` that stands for a field of `new`. Items that have a `name` go by that, so a
/// new variable before a password does not take its value.
fn counterpart<'a>(mut new: Value<'_>, mut old: Value<'a>, field: &[Segment]) -> Value<'a> {
    for segment in field {
        let name = new.child(segment).get("name");
        let has_that_name = |item: &Value<'_>| item.get("name") == name;
        let is_named =
            new.is_seq() && name.exists() && new.items().filter(has_that_name).count() == 1;
        old = if is_named {
            old.items().find(has_that_name).unwrap_or(Value::MISSING)
        } else {
            old.child(segment)
        };
        new = new.child(segment);
    }
    old
}
