//! The `annotations` step, which sets and removes annotations on the selected resources, and
//! optionally on their pod templates.
//!
//! The editing is in `shared/metadata.rs`, because the `labels` step does the same.

use indexmap::IndexMap;
use krm_yaml::{Segment, Value};
use schemars::JsonSchema;
use serde::Deserialize;

use super::computed_key::{ComputedKey, key_at};
use super::shared::metadata::{self, KeyToRemove, TemplatePolicy};
use super::step::{Build, Run, StepConfig, StreamStep};
use crate::config::OneOrMany;
use crate::config::names::AnnotationKey;
use crate::diagnostic::Result;
use crate::stream::{ResourceId, Stream};

/// Sets and removes annotations.
///
/// ```yaml
/// - annotations: {set: {example.com/scrape: "true"}, includeTemplates: true}
/// ```
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Annotations {
    /// The annotations to set.
    #[serde(default)]
    set: IndexMap<AnnotationKey, String>,
    /// The keys to remove, or globs for them, such as `helm.sh/*`.
    #[serde(default)]
    remove: OneOrMany<KeyToRemove<AnnotationKey>>,
    /// Whether to change pod templates too, and the job template of a CronJob.
    #[serde(default)]
    include_templates: bool,
}

impl StepConfig for Annotations {
    fn computed_key(path: &[Segment], _: Value<'_>) -> ComputedKey {
        ComputedKey::of_metadata_key(key_at(path, 0))
    }

    fn build(self, _: &Build<'_>) -> Result<Box<dyn StreamStep>> {
        Ok(Box::new(self))
    }
}

impl StreamStep for Annotations {
    fn apply(&self, stream: &mut Stream, selected: &[ResourceId], _: &mut Run<'_>) -> Result<()> {
        let templates = if self.include_templates {
            TemplatePolicy::Include
        } else {
            TemplatePolicy::Skip
        };
        stream.edit_each(selected, |resource, _| {
            for map in metadata::maps(resource, "annotations", templates) {
                metadata::edit(resource, &map, &self.set, &self.remove)?;
            }
            Ok(())
        })
    }
}
