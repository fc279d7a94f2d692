//! The `target` of a patch, and the `select` and `reject` of a replacement.

use krm_kube::label_selectors::labels_in;
use krm_kube::selector_syntax::{self, LabelQuery};
use krm_yaml::Value;

use super::id::{Gvk, KustomizeId};
use super::pattern::WholeTextRegex;
use super::settings::Settings;
use super::workspace::Workspace;
use crate::diagnostic::{Result, nearest};
use crate::stream::ResourceId;

pub struct TargetSelector {
    group: WholeTextRegex,
    version: WholeTextRegex,
    kind: WholeTextRegex,
    name: WholeTextRegex,
    namespace: WholeTextRegex,
    labels: Option<LabelQuery>,
    annotations: Option<LabelQuery>,
    names_ids: bool,
    /// As they are written, for messages.
    kind_text: String,
    name_text: String,
}

impl TargetSelector {
    const ID_KEYS: [&str; 5] = ["group", "version", "kind", "name", "namespace"];
    pub const KEYS: [&str; 7] = [
        "group",
        "version",
        "kind",
        "name",
        "namespace",
        "labelSelector",
        "annotationSelector",
    ];

    pub fn read(settings: Settings<'_>) -> Result<Self> {
        let pattern = |key: &str| WholeTextRegex::new(&settings.text(key)?, settings.get(key));
        let query = |key: &str| match settings.text(key)?.trim() {
            "" => Ok(None),
            text => selector_syntax::parse(text)
                .map(Some)
                .map_err(|why| settings.error(key, why)),
        };
        Ok(Self {
            group: pattern("group")?,
            version: pattern("version")?,
            kind: pattern("kind")?,
            name: pattern("name")?,
            namespace: pattern("namespace")?,
            labels: query("labelSelector")?,
            annotations: query("annotationSelector")?,
            kind_text: settings.text("kind")?,
            name_text: settings.text("name")?,
            names_ids: Self::ID_KEYS
                .iter()
                .any(|key| !settings.get(key).text().unwrap_or_default().is_empty()),
        })
    }

    /// Whether it gives any part of an id.
    pub fn names_ids(&self) -> bool {
        self.names_ids
    }

    pub fn names_metadata(&self) -> bool {
        self.labels.is_some() || self.annotations.is_some()
    }

    fn has_type(&self, gvk: Gvk<'_>) -> bool {
        self.kind.matches(gvk.kind)
            && self.group.matches(gvk.group)
            && self.version.matches(gvk.version)
    }

    pub fn has_id(&self, id: KustomizeId<'_>) -> bool {
        self.has_type(id.gvk) && self.name.matches(id.name) && self.namespace.matches(id.namespace)
    }

    pub fn has_metadata(&self, root: Value<'_>) -> bool {
        let matches = |query: &Option<LabelQuery>, key: &str| {
            query
                .as_ref()
                .is_none_or(|query| query.matches(&labels_in(root.get("metadata").get(key))))
        };
        matches(&self.labels, "labels") && matches(&self.annotations, "annotations")
    }

    /// For a patch. The name and the namespace may each be the first or the present one.
    pub fn select(&self, ids: &[ResourceId], work: &Workspace<'_>) -> Vec<ResourceId> {
        let is_selected = |id: ResourceId| {
            if !self.has_type(Gvk::of(work.stream[id].identity())) {
                return false;
            }
            let both = [work.original_id(id), work.id(id)];
            both.iter().any(|own| self.name.matches(own.name))
                && both.iter().any(|own| self.namespace.matches(own.namespace))
                && self.has_metadata(work.root(id))
        };
        let mut selected = self.candidates(ids, work);
        selected.retain(|&id| is_selected(id));
        selected
    }

    /// Of `ids`, those that its name does not rule out.
    pub fn candidates(&self, ids: &[ResourceId], work: &Workspace<'_>) -> Vec<ResourceId> {
        match &self.name {
            WholeTextRegex::Plain(name) if !name.contains('.') => work.narrowed(ids, name),
            _ => ids.to_vec(),
        }
    }

    /// The end of the message if it matches nothing.
    pub fn near_misses(&self, ids: &[ResourceId], work: &Workspace<'_>) -> String {
        let has_kind_and_name =
            |id: &KustomizeId<'_>| self.kind.matches(id.gvk.kind) && self.name.matches(id.name);
        let mut all = ids.iter().flat_map(|&id| work.all_ids(id));
        match all.find(has_kind_and_name) {
            Some(id) if !self.has_id(id) => format!("{id} has another group, version or namespace"),
            Some(id) if self.names_metadata() => format!("{id} has other labels or annotations"),
            _ => near_misses(&self.kind_text, &self.name_text, ids, work),
        }
    }
}

/// The end of a message about a kind and name that match nothing.
pub fn near_misses(kind: &str, name: &str, ids: &[ResourceId], work: &Workspace<'_>) -> String {
    let wanted = format!("{kind}/{name}");
    let short = |id: &ResourceId| work.stream[*id].identity().to_string();
    match &nearest(&wanted, ids.iter().map(short))[..] {
        [] => "there are no resources".to_owned(),
        [first, ..] if *first == wanted => {
            let namesakes = ids.iter().filter(|id| short(id) == wanted).take(3);
            let shown: Vec<_> = namesakes.map(|&id| work.id(id).to_string()).collect();
            format!("there is {}", shown.join(", "))
        }
        near => format!("nearest: {}", near.join(", ")),
    }
}
