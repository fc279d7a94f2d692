//! The config and entry point of the `labels` step, as in `labels: {set: {team: red}}`.
//!
//! The step edits the labels of the selected resources, updates selectors if `includeSelectors` is
//! set, and finally checks that every selector still matches what it matched before.

use indexmap::{IndexMap, IndexSet};
use krm_kube::label_selectors::{self, SelectorRole};
use krm_yaml::{Path, Segment, Value};
use schemars::JsonSchema;
use serde::Deserialize;

use super::selectors;
use crate::config::OneOrMany;
use crate::config::names::{LabelValue, MetadataKey};
use crate::diagnostic::Result;
use crate::functions::computed_key::{ComputedKey, key_at};
use crate::functions::shared::metadata::{self, KeyToRemove, TemplatePolicy};
use crate::functions::step::{Build, Run, StepConfig, StreamStep};
use crate::stream::{Resource, ResourceId, Stream};

/// Sets and removes labels.
///
/// ```yaml
/// - labels: {set: {team: red}, remove: ["helm.sh/*"], includeTemplates: true}
/// ```
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Labels {
    /// The labels to set.
    #[serde(default)]
    set: IndexMap<MetadataKey, LabelValue>,
    /// The keys to remove, or globs for them, such as `helm.sh/*`.
    #[serde(default)]
    remove: OneOrMany<KeyToRemove<MetadataKey>>,
    /// Whether to change pod templates too, and the job template of a CronJob.
    #[serde(default)]
    include_templates: bool,
    /// Whether to change pod templates too, and the selectors that match them. A cluster refuses to
    /// change the selector of an existing workload.
    #[serde(default)]
    include_selectors: bool,
    /// Whether this is one of several runs with computed values. Selectors must then wait until all
    /// resources have their labels.
    #[serde(skip)]
    is_one_part: bool,
}

impl StepConfig for Labels {
    fn computed_key(path: &[Segment], _: Value<'_>) -> ComputedKey {
        ComputedKey::of_metadata_key(key_at(path, 0))
    }

    fn build(self, build: &Build<'_>) -> Result<Box<dyn StreamStep>> {
        Ok(Box::new(Self {
            is_one_part: build.computed_for.is_some(),
            ..self
        }))
    }
}

impl StreamStep for Labels {
    fn apply(&self, stream: &mut Stream, selected: &[ResourceId], run: &mut Run<'_>) -> Result<()> {
        stream.edit_each(selected, |resource, _| {
            for map in self.label_maps(resource) {
                metadata::edit(resource, &map, &self.set, &self.remove)?;
            }
            Ok(())
        })?;
        if self.is_one_part {
            return Ok(());
        }
        let mut keys: IndexSet<_> = self.set.keys().map(|key| key.as_ref().to_owned()).collect();
        if !self.remove.is_empty() {
            keys.extend(self.changed_keys(stream));
        }
        self.keep_selectors_working(&keys, stream, run)
    }

    fn after_last_part(&self, stream: &mut Stream, run: &mut Run<'_>) -> Result<()> {
        self.keep_selectors_working(&self.changed_keys(stream), stream, run)
    }
}

impl Labels {
    fn keep_selectors_working(
        &self,
        keys: &IndexSet<String>,
        stream: &mut Stream,
        run: &mut Run<'_>,
    ) -> Result<()> {
        let keys: Vec<_> = keys.iter().map(String::as_str).collect();
        if self.include_selectors {
            selectors::update(stream, &keys, run.sink)?;
        }
        selectors::check(stream, &keys, run.sink)
    }

    /// The keys of the labels that the running step has set or removed.
    fn changed_keys(&self, stream: &Stream) -> IndexSet<String> {
        let mut keys = IndexSet::new();
        for id in stream.edits_of_step().iter().map(|edit| edit.resource) {
            let (before, after) = (stream.root_before_step(id), stream[id].root());
            // A selector that the step has emptied is found only in the resource as it was.
            for map in self.label_maps(&stream[id].with_root(before.to_node())) {
                let (old, new) = (before.at(&map), after.at(&map));
                for (key, _) in old.entries().chain(new.entries()) {
                    if !keys.contains(key) && old.get(key) != new.get(key) {
                        keys.insert(key.to_owned());
                    }
                }
            }
        }
        keys
    }

    /// Returns the paths of the label maps to edit in a resource. With `includeSelectors`, these
    /// include the selector for the resource's own pods, such as a Deployment's or a Service's.
    fn label_maps(&self, resource: &Resource) -> Vec<Path> {
        let templates = if self.include_templates || self.include_selectors {
            TemplatePolicy::Include
        } else {
            TemplatePolicy::Skip
        };
        let mut maps = metadata::maps(resource, "labels", templates);
        if self.include_selectors {
            for selector in label_selectors::of(resource.object()) {
                if selector.role == SelectorRole::Own && !selector.is_empty() {
                    maps.push(selector.labels_path());
                }
            }
            if lacks_selector(resource) {
                maps.push(Path::of(&["spec", "selector", "matchLabels"]));
            }
        }
        maps
    }
}

/// Whether a workload has no `spec.selector`, or an empty one. Some kustomize bases leave it out
/// and rely on `commonLabels` to create it.
fn lacks_selector(resource: &Resource) -> bool {
    let identity = resource.identity();
    let spec = resource.root().get("spec");
    identity.group() == "apps"
        && matches!(
            identity.kind(),
            "Deployment" | "ReplicaSet" | "DaemonSet" | "StatefulSet"
        )
        && spec.get("template").is_map()
        && !spec
            .get("selector")
            .entries()
            .any(|(_, part)| part.has_children() || part.text().is_some())
}
