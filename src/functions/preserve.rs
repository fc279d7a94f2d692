//! The `preserve` step, which keeps the values that fields have in the previous output.
//!
//! Some Helm charts generate a new password on every render. With
//! `preserve: {path: $.data.password}`, the step finds the same resource in the files that this run
//! will overwrite, and copies the old value over the new one. It also makes it an error for such a
//! Secret to disappear from the output, since its value would be lost.

use krm_yaml::jsonpath::JsonPath;
use krm_yaml::{Node, Path, Segment, Value};
use schemars::JsonSchema;
use serde::Deserialize;

use super::computed_key::ComputedKey;
use super::shared::paths;
use super::step::{Build, Run, StepConfig, StreamStep};
use crate::config::{Located, OneOrMany};
use crate::diagnostic::{Error, Frame, Result, Severity};
use crate::sources::{Declarer, PreviousOutput, SavedResource, SourceType};
use crate::stream::{LocalConfig, Resource, ResourceId, Stream};

/// Keeps values from the previous output, such as a password that a chart generates.
///
/// ```yaml
/// - select: {kind: Secret, name: db}
///   preserve: {path: $.data.password}
/// ```
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Preserve {
    /// The JSONPaths of the fields to keep. A map is kept key by key.
    path: OneOrMany<Located<JsonPath>>,
}

impl StepConfig for Preserve {
    fn computed_key(_: &[Segment], _: Value<'_>) -> ComputedKey {
        ComputedKey::FIXED
    }

    fn build(self, _: &Build<'_>) -> Result<Box<dyn StreamStep>> {
        if self.path.is_empty() {
            return Err(Error::new(
                "`path` is empty; give the JSONPath of each value to keep",
            ));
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
                let saved = old_versions(&stream[id], previous, run)?;
                has_new_resource |= saved.is_empty();
                keep_values(id, fields, &saved, stream, run)?;
            }

            let mut secrets = previous.own_and_orphaned_secrets(run.sink);
            // Choose the old Secrets that must not disappear. If some resource got a new value, a
            // Secret that disappears may be that resource under its old name, so guard all of them.
            // Otherwise guard only those that the step selects.
            if has_new_resource {
                secrets.extend(previous.secrets_of_other_artifacts(&path.to_string(), run.sink));
            } else {
                // If a `cel` cannot tell, guard the Secret.
                secrets.retain(|old| {
                    let is_selected = run.selection.includes(&old.resource, LocalConfig::Skip);
                    is_selected.unwrap_or(true)
                });
            }
            secrets.retain(|old| !path.find(old.resource.root()).is_empty());
            previous.guard(secrets);
        }
        Ok(())
    }

    /// If `select` matches nothing, a preserved Secret may be about to disappear from the output,
    /// and the step must still guard it.
    fn runs_without_matches(&self) -> bool {
        true
    }
}

/// Returns each resource in which `path` matches, with the fields to keep.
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

/// Finds a resource in the previous output or, if it has moved, elsewhere in the plan's output
/// folders. The result is empty for a new resource, and has several entries for a duplicated one.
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
    if let Some(location) = moved
        .versions
        .first()
        .and_then(|old| old.resource.root().position())
    {
        let message = format!("keeps the values that it had at {location}");
        run.sink.report(if moved.is_also_in_other_artifacts {
            let advice = "if that was another environment, delete those values from the new output";
            new.warning(&[], format!("{message}; {advice}"))
        } else {
            new.diagnostic(Severity::Info, &[], message)
        });
    }
    Ok(moved.versions)
}

/// Copies the old values of `fields` into a resource, and reports the first field that has none.
fn keep_values(
    id: ResourceId,
    fields: Vec<Path>,
    saved: &[SavedResource],
    stream: &mut Stream,
    run: &mut Run<'_>,
) -> Result<()> {
    // The next run finds the resource by its identity, so later steps must not change that. This
    // also applies on the first run, when there is nothing to keep yet.
    stream.pin_identity(id);
    let mut first_new_field = None;
    for (field, value) in old_values(&stream[id], fields, saved)? {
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
    // Always tell the user when a new value, such as a password, is used.
    let message = "is not in the output yet, so its new value is used";
    run.sink
        .report(stream[id].diagnostic(Severity::Info, &field, message));
    Ok(())
}

/// Adds the paths of the values to keep under `field` to `leaves`. A map is kept key by key, so
/// that a chart can add and remove keys. A list is kept whole.
fn collect_leaves(value: Value<'_>, field: Path, leaves: &mut Vec<Path>) {
    if !value.is_map() || !value.has_children() {
        return leaves.push(field);
    }
    for (key, child) in value.entries() {
        collect_leaves(child, field.join(key.to_owned()), leaves);
    }
}

/// Returns each field with its value in the previous output, or with `None` if it had no value.
/// Fails if the output has several copies of the resource that disagree.
fn old_values(
    new: &Resource,
    mut fields: Vec<Path>,
    saved: &[SavedResource],
) -> Result<Vec<(Path, Option<Node>)>> {
    let saved: Vec<_> = saved.iter().map(|old| &old.resource).collect();
    let Some((old, others)) = saved.split_first() else {
        return Ok(fields.into_iter().map(|field| (field, None)).collect());
    };
    // Skip a field that is inside another, because writing the outer one replaces it.
    fields.sort();
    fields.dedup_by(|inner, outer| inner.starts_with(outer));

    let mut values = Vec::new();
    for field in fields {
        let value = corresponding_value(new.root(), old.root(), &field);
        for other in others {
            if corresponding_value(new.root(), other.root(), &field) != value {
                let location = old
                    .root()
                    .position()
                    .map(|position| format!(" at {position}"));
                let message = format!(
                    "the output has this resource twice, and it has another value{}; \
                    remove the one that is out of date, or move each to its new output",
                    location.unwrap_or_default()
                );
                return Err(other.error(&field, message));
            }
        }
        values.push((field, (!value.is_unset()).then(|| value.to_node())));
    }
    Ok(values)
}

/// Returns the value in `old` that corresponds to `field` in `new`. List items with a unique `name`
/// are matched by that name rather than by index, so that an environment variable inserted before a
/// password does not receive the password's value.
fn corresponding_value<'a>(mut new: Value<'_>, mut old: Value<'a>, field: &[Segment]) -> Value<'a> {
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

#[cfg(test)]
mod tests {
    use krm_yaml::SourceText;

    use super::*;

    #[test]
    fn list_items_correspond_by_unique_name_or_else_by_index() {
        let old = "[{name: a, value: first}, {name: b, value: second}]";
        let old = krm_yaml::parse(&SourceText::new("", old.to_owned())).unwrap();
        // The new list, an index into it, and the old value for that item.
        let cases: [(&str, usize, Option<&str>); 5] = [
            ("[{name: a}, {name: b}]", 1, Some("second")),
            ("[{name: added}, {name: a}]", 1, Some("first")),
            ("[{name: added}, {name: a}]", 0, None),
            ("[{name: a}, {name: a}]", 1, Some("second")),
            ("[{value: unnamed}]", 0, Some("first")),
        ];
        for (text, index, expected) in cases {
            let new = krm_yaml::parse(&SourceText::new("", text.to_owned())).unwrap();
            let field = [index.into(), "value".into()];
            let value = corresponding_value(new[0].root(), old[0].root(), &field);
            assert_eq!(value.text(), expected, "item {index} of {text}");
        }
    }
}
