//! The `copy` step, which reads one value from a resource and writes it into the selected ones, for
//! example a Service's name into an environment variable.
//!
//! With `pattern`, the value replaces only the matching parts of the destination strings. A value
//! that is copied out of a Secret is recorded as secret, so that messages mask the copy too.

use krm_yaml::jsonpath::{JsonPath, QueryMatch};
use krm_yaml::{Growth, Node, Segment, Size, Value};
use regex::NoExpand;
use schemars::JsonSchema;
use serde::Deserialize;

use super::computed_key::{ComputedKey, key_at};
use super::shared::paths::{self, Assignment, TargetField};
use super::shared::pattern::ConfigRegex;
use super::shared::places::Places;
use super::shared::typing::Retype;
use super::step::{Build, Place, Run, StepConfig, StreamStep};
use crate::config::{Located, OneOrMany};
use crate::diagnostic::{Diagnostic, Result, Severity};
use crate::stream::{LocalConfig, ResourceId, Selection, Selector, Stream, Visible, secrets};

/// Copies a value of one resource into the selected resources.
///
/// ```yaml
/// - select: {kind: Service}
///   copy:
///     from: {select: {kind: ConfigMap, name: settings}, path: $.data.API_URL}
///     to: $.metadata.annotations.upstream
/// ```
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Copy")]
pub struct CopyValue {
    /// The value to copy: a `select` for its resource, and its `path`.
    from: CopyFrom,
    /// The JSONPath to write to, as in `set`.
    to: Located<JsonPath>,
    /// A regular expression. The value then replaces only what this matches in the strings at `to`.
    pattern: Option<Located<ConfigRegex>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CopyFrom {
    /// The resource that holds the value, anywhere in the stream.
    select: Located<OneOrMany<Selector>>,
    /// The JSONPath of the value. It must match exactly one.
    path: Located<JsonPath>,
}

struct CopyStep {
    /// The step's `from.select`: the resources in which to look for the value.
    sources: Located<Selection>,
    from: Located<JsonPath>,
    to: Located<JsonPath>,
    pattern: Option<Located<ConfigRegex>>,
}

impl StepConfig for CopyValue {
    fn computed_key(path: &[Segment], _: Value<'_>) -> ComputedKey {
        match (key_at(path, 0), key_at(path, 1)) {
            ("to", _) | ("from", "path") => ComputedKey::JSON_PATH,
            ("pattern", _) => ComputedKey::REGEX,
            // What is left is in `from.select`, which is a selector or a list of them.
            _ => match path.iter().filter_map(Segment::key).collect::<Vec<_>>()[..] {
                [_, _, "cel"] => ComputedKey::CEL,
                [_] | [_, _] | [_, _, "labels" | "annotations"] => {
                    ComputedKey::Refused("write the map out, and compute its values one by one")
                }
                _ => ComputedKey::GLOB,
            },
        }
    }

    fn build(self, build: &Build<'_>) -> Result<Box<dyn StreamStep>> {
        let Located {
            value: selectors,
            position,
        } = self.from.select;
        let selection = Selection::new(Some(selectors), OneOrMany::default(), build.setup.params)?;
        Ok(Box::new(CopyStep {
            sources: Located {
                value: selection,
                position,
            },
            from: self.from.path,
            to: self.to,
            pattern: self.pattern,
        }))
    }
}

impl StreamStep for CopyStep {
    fn apply(&self, stream: &mut Stream, selected: &[ResourceId], run: &mut Run<'_>) -> Result<()> {
        let sources = self
            .sources
            .resolve(stream, &Visible::All, LocalConfig::Skip)?;
        if sources.is_empty() {
            return run.not_found(Severity::Error, |_| {
                let near = self.sources.near_misses(stream.resources());
                Diagnostic::warning(format!("`from.select` matches nothing; {near}"))
                    .at(self.sources.position.clone())
            });
        }
        let Some((source, found)) = self.only_match(stream, &sources)? else {
            return run.not_found(Severity::Error, |hint| {
                paths::no_match(&self.from, stream, &sources, hint)
            });
        };
        let is_secret = stream[source].is_secret_or_copy(&found.path);
        if is_secret {
            secrets::note_copy(found.value, run.sink);
        }
        let value = found.value.to_node();
        let written = match &self.pattern {
            Some(pattern) => self.replace_matches(pattern, &value, stream, selected, run)?,
            None => {
                let assignment = Assignment {
                    path: &self.to,
                    value: &value,
                    retype: Retype::Everything,
                };
                let resources = Place::whole_resources(selected);
                paths::set_everywhere(&assignment, &Places::default(), &resources, stream, run)?
            }
        };
        if is_secret {
            for TargetField { id, field } in written {
                stream.marks_mut(id).secret_copies.push(field);
            }
        }
        Ok(())
    }
}

impl CopyStep {
    /// Replaces each match of `pattern` in the strings at `to` with `value`. Returns the fields in
    /// which the pattern matched.
    fn replace_matches(
        &self,
        pattern: &Located<ConfigRegex>,
        value: &Node,
        stream: &mut Stream,
        selected: &[ResourceId],
        run: &mut Run<'_>,
    ) -> Result<Vec<TargetField>> {
        let Some(text) = value.value().text() else {
            let kind = value.value().kind();
            return Err(self.from.error(format!(
                "`pattern` needs a value that can be text, but this is {kind}"
            )));
        };
        let (mut written, mut has_string) = (Vec::new(), false);
        for &id in selected {
            let root = stream[id].root().to_node();
            for QueryMatch {
                path: field,
                value: old,
            } in self.to.find(root.value())
            {
                let Some(old) = old.as_str() else {
                    return Err(stream[id].error(
                        &field,
                        format!("`pattern` needs a string, but this is {}", old.kind()),
                    ));
                };
                has_string = true;
                let count = pattern.regex.find_iter(old).count();
                if let Err(limit) =
                    Growth::default().add(Size::of_text(count.saturating_mul(text.len())))
                {
                    let message = format!("the copies would grow this string past {limit}");
                    return Err(stream[id].error(&field, message));
                }
                if count > 0 {
                    let new = pattern.regex.replace_all(old, NoExpand(text));
                    stream.set_within_limits(id, &field, &Node::string(new))?;
                    written.push(TargetField { id, field });
                }
            }
        }
        if !has_string {
            run.no_match(Severity::Error, |hint| {
                paths::no_match(&self.to, stream, selected, hint)
            })?;
        } else if written.is_empty() {
            // Only a warning, as in `replace`: a second run may find nothing left to replace.
            run.no_match(Severity::Warning, |_| {
                Diagnostic::warning("`pattern` matches nothing at `to`")
                    .at(pattern.position.clone())
            })?;
        }
        Ok(written)
    }

    /// Returns the single value that `from.path` matches and the resource that holds it, or `None`
    /// if there is no match. More than one match is an error.
    fn only_match<'a>(
        &self,
        stream: &'a Stream,
        sources: &[ResourceId],
    ) -> Result<Option<(ResourceId, QueryMatch<'a>)>> {
        let mut first: Option<(ResourceId, QueryMatch<'a>)> = None;
        for &id in sources {
            for found in self.from.find(stream[id].root()) {
                if let Some((first_id, first_found)) = &first {
                    return Err(self.from.error(format!(
                        "`from` must match one value, but matches `{}` of {} and `{}` of {}; \
                        narrow `from.select` or `from.path`",
                        first_found.path,
                        stream[*first_id].identity(),
                        found.path,
                        stream[id].identity()
                    )));
                }
                first = Some((id, found));
            }
        }
        Ok(first)
    }
}
