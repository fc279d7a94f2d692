//! The config and entry point of the `labels` step, as in `labels: {set: {team: red}}`.
//!
//! The step edits the labels of the selected resources, updates selectors if `includeSelectors` is
//! set, and finally checks that every selector still matches what it matched before.

use indexmap::IndexMap;
use krm_kube::label_selectors::{self, SelectorRole};
use krm_yaml::Path;
use schemars::JsonSchema;
use serde::Deserialize;

use super::selectors::{self, LabelChanges};
use crate::config::OneOrMany;
use crate::config::names::{LabelValue, MetadataKey};
use crate::diagnostic::Result;
use crate::functions::shared::metadata::{self, TemplatePolicy};
use crate::functions::step::{Build, Run, StepConfig, StreamStep};
use crate::stream::{Resource, ResourceId, Stream};

/// Sets and removes labels.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Labels {
    /// Labels to set.
    #[serde(default)]
    set: IndexMap<MetadataKey, LabelValue>,
    /// Keys to remove.
    #[serde(default)]
    remove: OneOrMany<MetadataKey>,
    /// Also change pod templates.
    #[serde(default)]
    include_templates: bool,
    /// Also change pod templates, and the selectors that match the relabelled resources. A cluster
    /// refuses to change a workload's selector.
    #[serde(default)]
    include_selectors: bool,
}

impl StepConfig for Labels {
    fn build(self, _: &Build<'_>) -> Result<Box<dyn StreamStep>> {
        Ok(Box::new(self))
    }
}

impl StreamStep for Labels {
    fn apply(&self, stream: &mut Stream, selected: &[ResourceId], run: &mut Run<'_>) -> Result<()> {
        for &id in selected {
            for map in self.label_maps(&stream[id]) {
                metadata::edit(stream, id, &map, &self.set, &self.remove)?;
            }
        }
        let changes = self.changes();
        if self.include_selectors {
            selectors::update(stream, &changes, run.sink)?;
        }
        selectors::check(stream, &Vec::from_iter(changes.into_keys()), run.sink)
    }
}

impl Labels {
    /// Combines `set` and `remove`. A key that is in both is set.
    fn changes(&self) -> LabelChanges<'_> {
        let removed = self.remove.iter().map(|key| (key.as_ref(), None));
        let set = self
            .set
            .iter()
            .map(|(key, value)| (key.as_ref(), Some(value.as_ref())));
        removed.chain(set).collect()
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
