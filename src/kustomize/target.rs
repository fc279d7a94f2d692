//! Selects resources for a patch's `target`, and for a replacement's `select` and `reject`:
//!
//! ```yaml
//! target: {kind: Deployment, name: web-.*, labelSelector: tier=frontend}
//! ```
//!
//! It also writes the hints that suggest similar resources when nothing matches.

use krm_kube::label_query::LabelQuery;
use krm_kube::label_selectors::labels_in;
use krm_kube::selector_syntax;
use krm_yaml::Value;

use super::id::{Gvk, KustomizeId};
use super::pattern::WholeTextRegex;
use super::settings::Settings;
use super::workspace::Workspace;
use crate::diagnostic::{Result, nearest};
use crate::stream::{AnyOfClues, MetadataField, ResourceId, clues_of_query};

/// A parsed selector. Group, version, kind, name and namespace are regexes for the whole value, and
/// an absent one matches anything.
pub struct TargetSelector {
    group: WholeTextRegex,
    version: WholeTextRegex,
    kind: WholeTextRegex,
    name: WholeTextRegex,
    namespace: WholeTextRegex,
    labels: Option<LabelQuery>,
    annotations: Option<LabelQuery>,
    has_id_fields: bool,
    /// The `kind` and, below, the `name` as the user wrote them, for messages.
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
            has_id_fields: Self::ID_KEYS
                .iter()
                .any(|key| !settings.get(key).text().unwrap_or_default().is_empty()),
        })
    }

    /// Whether the selector sets any of `group`, `version`, `kind`, `name` and `namespace`.
    pub fn has_id_fields(&self) -> bool {
        self.has_id_fields
    }

    /// Whether the selector sets `labelSelector` or `annotationSelector`.
    pub fn has_metadata_selectors(&self) -> bool {
        self.labels.is_some() || self.annotations.is_some()
    }

    fn matches_type(&self, gvk: Gvk<'_>) -> bool {
        self.kind.matches(gvk.kind)
            && self.group.matches(gvk.group)
            && self.version.matches(gvk.version)
    }

    pub fn matches_id(&self, id: KustomizeId<'_>) -> bool {
        self.matches_type(id.gvk)
            && self.name.matches(id.name)
            && self.namespace.matches(id.namespace)
    }

    /// Whether the resource `root` satisfies the label and annotation selectors.
    pub fn matches_metadata(&self, root: Value<'_>) -> bool {
        let matches = |query: &Option<LabelQuery>, key: &str| {
            query
                .as_ref()
                .is_none_or(|query| query.matches(&labels_in(root.get("metadata").get(key))))
        };
        matches(&self.labels, "labels") && matches(&self.annotations, "annotations")
    }

    /// The resources in `ids` that a patch applies to. The name and the namespace may each match
    /// either the resource's original value or its current one.
    pub fn select(&self, ids: &[ResourceId], workspace: &Workspace<'_>) -> Vec<ResourceId> {
        let is_selected = |id: ResourceId| {
            if !self.matches_type(Gvk::of(workspace.stream[id].identity())) {
                return false;
            }
            let original_and_current = [workspace.original_id(id), workspace.id(id)];
            original_and_current
                .iter()
                .any(|candidate| self.name.matches(candidate.name))
                && original_and_current
                    .iter()
                    .any(|candidate| self.namespace.matches(candidate.namespace))
                && self.matches_metadata(workspace.root(id))
        };
        let mut selected = self.candidates(ids, workspace);
        selected.retain(|&id| is_selected(id));
        selected
    }

    /// A cheap pre-filter. Returns a superset of the resources in `ids` that match.
    pub fn candidates(&self, ids: &[ResourceId], workspace: &Workspace<'_>) -> Vec<ResourceId> {
        match &self.name {
            WholeTextRegex::Plain(name) if !name.contains('.') => {
                workspace.candidates_named(ids, name)
            }
            _ => workspace.candidates_with(ids, || self.requirements()),
        }
    }

    fn requirements(&self) -> Vec<AnyOfClues> {
        let patterns = [
            self.kind.clue(MetadataField::Kind),
            self.name.clue(MetadataField::Name),
            self.namespace.clue(MetadataField::Namespace),
        ];
        let mut all: Vec<_> = patterns
            .into_iter()
            .flatten()
            .map(|clue| vec![clue])
            .collect();
        if let Some(query) = &self.labels {
            all.extend(clues_of_query(query, MetadataField::Label));
        }
        if let Some(query) = &self.annotations {
            all.extend(clues_of_query(query, MetadataField::Annotation));
        }
        all
    }

    /// A hint for when the selector matches nothing: which resource comes closest, and why it
    /// fails.
    pub fn near_misses(&self, ids: &[ResourceId], workspace: &Workspace<'_>) -> String {
        let has_kind_and_name =
            |id: &KustomizeId<'_>| self.kind.matches(id.gvk.kind) && self.name.matches(id.name);
        let mut all = ids.iter().flat_map(|&id| workspace.all_ids(id));
        match all.find(has_kind_and_name) {
            Some(id) if !self.matches_id(id) => {
                format!("{id} has another group, version or namespace")
            }
            Some(id) if self.has_metadata_selectors() => {
                format!("{id} has other labels or annotations")
            }
            _ => near_misses(&self.kind_text, &self.name_text, ids, workspace),
        }
    }
}

/// A hint for when a kind and name match nothing, such as `nearest: Deployment/web`.
pub fn near_misses(
    kind: &str,
    name: &str,
    ids: &[ResourceId],
    workspace: &Workspace<'_>,
) -> String {
    let wanted = format!("{kind}/{name}");
    let kind_and_name = |id: &ResourceId| workspace.stream[*id].identity().to_string();
    match &nearest(&wanted, ids.iter().map(kind_and_name))[..] {
        [] => "there are no resources".to_owned(),
        [first, ..] if *first == wanted => {
            let same_kind_and_name = ids.iter().filter(|id| kind_and_name(id) == wanted).take(3);
            let full_ids: Vec<_> = same_kind_and_name
                .map(|&id| workspace.id(id).to_string())
                .collect();
            format!("there is {}", full_ids.join(", "))
        }
        near => format!("nearest: {}", near.join(", ")),
    }
}
