//! The `preserve` step.

use krm_yaml::jsonpath::JsonPath;
use krm_yaml::{Node, Path, Segment, Value};
use schemars::JsonSchema;
use serde::Deserialize;

use super::shared::paths;
use super::step::{Build, Run, StepConfig, StreamStep};
use crate::config::{Located, OneOrMany};
use crate::diagnostic::{Error, Frame, Result, Severity};
use crate::sources::{Declarer, PreviousOutput, SavedResource, SourceType};
use crate::stream::{LocalConfig, Resource, ResourceId, Stream};

/// Gives fields the values that the same resource has in the output being replaced.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Preserve {
    /// The fields to keep. For a map, that is each of its keys that the output has too.
    path: OneOrMany<Located<JsonPath>>,
}

impl StepConfig for Preserve {
    fn build(self, _: &Build<'_>) -> Result<Box<dyn StreamStep>> {
        if self.path.is_empty() {
            return Err(Error::new("`path` is empty"));
        }
        Ok(Box::new(self))
    }

    fn declare(_: Value<'_>, _: &[SourceType], declarer: &mut Declarer<'_>) {
        declarer.inputs.reads_previous_output = true;
    }
}

impl StreamStep for Preserve {
    fn apply(&self, stream: &mut Stream, selected: &[ResourceId], run: &mut Run<'_>) -> Result<()> {
        let previous = run.environment.previous;
        for path in self.path.iter() {
            let matches = matching_fields(path, stream, selected);
            if matches.is_empty() {
                run.no_match(Severity::Error, |hint| {
                    paths::no_match(path, stream, selected, hint)
                })?;
            }
            let Some(previous) = previous else {
                if matches.is_empty() {
                    continue;
                }
                return Err(Error::new(
                    "this run replaces no files, so there are no values to keep, and each run \
                    would print new ones; write the output with -o or -i, or in a plan",
                ));
            };
            let mut has_new_resource = false;
            for (id, fields) in matches {
                let olds = old_versions(&stream[id], previous, run)?;
                has_new_resource |= olds.is_empty();
                keep_values(id, fields, &olds, stream, run)?;
            }

            let mut secrets = previous.own_and_orphaned_secrets(run.sink);
            // A Secret that leaves while another gets a new value may be the same one, renamed.
            if has_new_resource {
                secrets.extend(previous.secrets_of_other_artifacts(&path.to_string(), run.sink));
            } else {
                secrets.retain(|old| run.selection.includes(&old.resource, LocalConfig::Skip));
            }
            secrets.retain(|old| !path.find(old.resource.root()).is_empty());
            previous.guard(secrets);
        }
        Ok(())
    }

    /// The Secret that it would have matched may be about to leave the output.
    fn runs_without_matches(&self) -> bool {
        true
    }
}

/// The resources in which the path matches, each with the fields to keep.
fn matching_fields(
    path: &JsonPath,
    stream: &Stream,
    selected: &[ResourceId],
) -> Vec<(ResourceId, Vec<Path>)> {
    let mut matches = Vec::new();
    for &id in selected {
        let mut fields = Vec::new();
        for found in path.find(stream[id].root()) {
            collect_leaves(found.value, found.path, &mut fields);
        }
        if !fields.is_empty() {
            matches.push((id, fields));
        }
    }
    matches
}

fn old_versions(
    new: &Resource,
    previous: &PreviousOutput,
    run: &mut Run<'_>,
) -> Result<Vec<SavedResource>> {
    let own = previous.old_versions(new, run.sink).map_err(|error| {
        error.within(&Frame {
            name: format!("reading the old {}", new.identity()),
            position: None,
        })
    })?;
    if !own.is_empty() {
        return Ok(own);
    }
    let moved = previous.take_over(new, run.sink);
    if let Some(place) = moved
        .versions
        .first()
        .and_then(|old| old.resource.root().position())
    {
        let message = format!("keeps the values that it had at {place}");
        run.sink.report(if moved.is_also_in_other_artifacts {
        new.warning(&[], format!("{message}; if that was another environment, delete those values from the new output"))
    } else {
        new.diagnostic(Severity::Info, &[], message)
    });
    }
    Ok(moved.versions)
}

fn keep_values(
    id: ResourceId,
    fields: Vec<Path>,
    olds: &[SavedResource],
    stream: &mut Stream,
    run: &mut Run<'_>,
) -> Result<()> {
    // Also on a first run, when there is nothing to keep yet.
    stream.pin_identity(id);
    let mut first_new_field = None;
    for (field, value) in old_values(&stream[id], fields, olds)? {
        match value {
            Some(value) => stream.set(id, &field, &value)?,
            None => _ = first_new_field.get_or_insert(field),
        }
    }
    let Some(field) = first_new_field else {
        return Ok(());
    };
    if run
        .environment
        .previous
        .is_some_and(|previous| !previous.is_replaced)
    {
        let message = "is not in the artifact's output, which this run does not write, \
            so `preserve` cannot keep it; render that artifact to its files first";
        return Err(stream[id].error(&field, message));
    }
    // A new password should never come as a surprise.
    let message = "is not in the output yet, so its new value is used";
    run.sink
        .report(stream[id].diagnostic(Severity::Info, &field, message));
    Ok(())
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
    olds: &[SavedResource],
) -> Result<Vec<(Path, Option<Node>)>> {
    let olds: Vec<_> = olds.iter().map(|old| &old.resource).collect();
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
                    remove the one that is out of date, or move each to its new output",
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
