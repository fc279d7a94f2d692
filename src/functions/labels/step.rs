//! Changing labels, and the selectors that go with them.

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
    /// Also change pod templates, and the selectors for what is relabelled. A cluster refuses to change a
    /// workload's selector.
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
            for map in self.maps(&stream[id]) {
                metadata::edit(stream, id, &map, &self.set, &self.remove)?;
            }
        }
        let changes = self.changes();
        if self.include_selectors {
            selectors::follow(stream, &changes, run.sink)?;
        }
        selectors::check(stream, &Vec::from_iter(changes.into_keys()), run.sink)
    }
}

impl Labels {
    /// A key that is in both `set` and `remove` is set.
    fn changes(&self) -> LabelChanges<'_> {
        let removed = self.remove.iter().map(|key| (key.as_ref(), None));
        let set = self
            .set
            .iter()
            .map(|(key, value)| (key.as_ref(), Some(value.as_ref())));
        removed.chain(set).collect()
    }

    fn maps(&self, resource: &Resource) -> Vec<Path> {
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

/// Bases for kustomize leave it out, and rely on `commonLabels` to make it.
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
