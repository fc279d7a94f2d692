//! The `set` step, which writes a value at a JSONPath in each selected resource:
//!
//! ```yaml
//! - set: {path: $.spec.replicas, value: 3}
//! ```
//!
//! With `in`, it writes into a YAML or JSON document held in a string, such as a ConfigMap's file.
//! With `at`, the path starts at each pod spec or container.

use krm_yaml::jsonpath::JsonPath;
use krm_yaml::{Node, Segment, Value};
use schemars::JsonSchema;
use serde::Deserialize;

use super::computed_key::{ComputedKey, key_at};
use super::shared::embedded::{self, Embedded};
use super::shared::paths::{self, Assignment};
use super::shared::places::{self, At, Places};
use super::shared::typing::{self, MapForList, Retype};
use super::step::{Build, Place, Run, StepConfig, StreamStep};
use crate::config::Located;
use crate::diagnostic::{Result, Severity};
use crate::stream::{ResourceId, Stream};

/// Sets the value at a JSONPath. Missing keys at the end of the path are created.
///
/// ```yaml
/// - select: {kind: Deployment}
///   set:
///     path: $..containers[?@.name == 'web'].resources.limits.memory
///     value: 1Gi
/// ```
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Set {
    /// The JSONPath to write to.
    path: Located<JsonPath>,
    /// The value to write.
    value: Node,
    /// A JSONPath to a string that holds one YAML or JSON document. `path` then starts at that
    /// document.
    r#in: Option<Located<JsonPath>>,
    /// Makes `path` start at each pod spec, pod template or container, in any kind of resource.
    at: Option<At>,
    /// A CEL condition. Only the resources, or the places under `at`, that meet it are changed.
    r#where: Option<Located<String>>,
}

struct SetStep {
    path: Located<JsonPath>,
    value: Node,
    r#in: Option<Located<JsonPath>>,
    places: Places,
}

impl StepConfig for Set {
    fn computed_key(path: &[Segment], _: Value<'_>) -> ComputedKey {
        match key_at(path, 0) {
            "value" => ComputedKey::Anything,
            other => ComputedKey::of_place_key(other),
        }
    }

    fn build(self, build: &Build<'_>) -> Result<Box<dyn StreamStep>> {
        places::check_not_both(self.at, self.r#in.as_ref())?;
        Ok(Box::new(SetStep {
            places: Places::new(self.at, self.r#where.as_ref(), build)?,
            path: self.path,
            value: self.value,
            r#in: self.r#in,
        }))
    }
}

impl StreamStep for SetStep {
    fn places(
        &self,
        stream: &Stream,
        selected: &[ResourceId],
        run: &mut Run<'_>,
    ) -> Result<Vec<Place>> {
        self.places
            .find(stream, selected, Some(Severity::Error), run)
    }

    fn apply(&self, stream: &mut Stream, selected: &[ResourceId], run: &mut Run<'_>) -> Result<()> {
        let found = self.places(stream, selected, run)?;
        if found.is_empty() && self.places.is_restricted() {
            return Ok(());
        }
        let Some(string_path) = &self.r#in else {
            let assignment = Assignment {
                path: &self.path,
                value: &self.value,
                retype: Retype::Parameters,
            };
            paths::set_everywhere(&assignment, &self.places, &found, stream, run)?;
            return Ok(());
        };
        let ids: Vec<_> = found.iter().map(|place| place.id).collect();
        let documents = embedded::open_all(string_path, Severity::Error, stream, &ids, run)?;
        let mut has_target = false;
        for document in &documents {
            has_target |= self.set_inside(document, stream, run)?;
        }
        if !has_target && !documents.is_empty() {
            run.no_match(Severity::Error, |hint| {
                embedded::no_match(&self.path, &documents, hint)
            })?;
        }
        Ok(())
    }
}

impl SetStep {
    /// Sets the value inside one embedded document. Returns whether `path` found anywhere to write.
    fn set_inside(&self, document: &Embedded, stream: &mut Stream, run: &Run<'_>) -> Result<bool> {
        let old = document.root.value();
        let targets = paths::outermost_targets(&self.path, old);
        let mut new = document.root.clone();
        for field in &targets {
            let schema = document.schema(run.catalog).at(old, field);
            let value = typing::fitted(
                self.value.value(),
                old.at(field),
                schema,
                Retype::Parameters,
            )
            .map_err(|_| document.error(stream, MapForList::MESSAGE))?;
            // When one string replaces another, keep the old quoting. How the value was quoted in
            // the overlay should not affect another program's config file.
            let value = match (old.at(field).as_str(), value.value().as_str()) {
                (Some(_), Some(text)) => Node::respelled(old.at(field), text.to_owned()),
                _ => value,
            };
            new.set(field, &value).map_err(|why| {
                // The detailed reason could reveal the Secret's content.
                let why = if document.is_secret {
                    "of the document's structure".to_owned()
                } else {
                    why.to_string()
                };
                document.error(
                    stream,
                    format!("`{}` cannot be set in it, because {why}", self.path.value),
                )
            })?;
        }
        document.write(&new, stream)?;
        Ok(!targets.is_empty())
    }
}
