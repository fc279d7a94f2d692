//! The transformer for `patches`, `patchesStrategicMerge`, `patchesJson6902` and the equivalent
//! built-in plugins.
//!
//! It reads a patch from a file or an inline string and finds the resources to patch: those that
//! `target` selects, or else the one with the patch's own id. The patch algorithms themselves are
//! in `merge`. The three fields have different side effects in kustomize, reproduced here.

use std::path::Path as FilePath;

use krm_kube::annotations;
use krm_yaml::{Document, Node, Path, Value};

use super::transformer::Transformer;
use crate::diagnostic::{Diagnostic, Error, Result};
use crate::kustomize::files::{FileLoader, KustomizationPath};
use crate::kustomize::inline::{inline_documents, is_inline, trimmed_inline_documents};
use crate::kustomize::merge::{self, KustomizeJsonPatch, Merged, directive_of};
use crate::kustomize::repeated_keys;
use crate::kustomize::resources;
use crate::kustomize::scalars::{self, Quotes};
use crate::kustomize::settings::{ConfigStrictness, Settings};
use crate::kustomize::target::{TargetSelector, near_misses};
use crate::kustomize::tracking::NameHistory;
use crate::kustomize::workspace::{Workspace, step_record};
use crate::stream::{Resource, ResourceId, StepRecord};

/// The kustomization field that lists a patch.
#[derive(Clone, Copy, PartialEq)]
enum PatchListField {
    Patches,
    StrategicMerge,
    Json6902,
}

enum KustomizePatchBody {
    /// Strategic merge patches, one for each document.
    Merge(Vec<Resource>),
    Json(KustomizeJsonPatch),
}

/// One entry of a patch list.
pub struct PatchTransformer {
    record: StepRecord,
    /// The entry in the config, for the position of warnings.
    entry: Node,
    field: PatchListField,
    body: KustomizePatchBody,
    /// `None` if each strategic merge patch finds its resource by its own id.
    target: Option<TargetSelector>,
    allows_name_change: bool,
    allows_kind_change: bool,
    warnings: Vec<Diagnostic>,
}

/// Constructors, one for each field that can list a patch.
impl PatchTransformer {
    pub const KEYS: [&str; 4] = ["path", "patch", "target", "options"];

    /// Reads an entry of `patches`, which may be either type of patch. `root` is the
    /// kustomization's folder.
    pub fn of_patches(
        entry: Settings<'_>,
        root: &FilePath,
        files: &mut FileLoader<'_>,
    ) -> Result<Self> {
        let documents = documents_of(entry, PatchListField::Patches, "patch", root, files)?;
        let mut patch = Self::new("patches", PatchListField::Patches, entry.map, &documents)?;
        patch.target = target_of(entry)?;
        let options = entry.settings("options", &["allowNameChange", "allowKindChange"])?;
        patch.allows_name_change = options.flag("allowNameChange")?;
        patch.allows_kind_change = options.flag("allowKindChange")?;
        match (&patch.body, &patch.target) {
            (KustomizePatchBody::Json(_), None) => {
                Err(entry.error("target", "a JSON patch needs a `target`"))
            }
            (KustomizePatchBody::Merge(several), Some(_)) if several.len() > 1 => Err(entry.error(
                "target",
                "a `target` takes one patch, not several documents; remove it, or split the file",
            )),
            _ => Ok(patch),
        }
    }

    /// Reads an entry of `patchesStrategicMerge`, which is a file name or an inline patch.
    pub fn of_strategic_merge(
        entry: Value<'_>,
        root: &FilePath,
        files: &mut FileLoader<'_>,
    ) -> Result<Self> {
        let documents = if is_inline(entry) {
            inline_documents(entry)?
        } else {
            files.documents_at(KustomizationPath::new(root, entry))?
        };
        let patch = Self::new(
            "patchesStrategicMerge",
            PatchListField::StrategicMerge,
            entry,
            &documents,
        )?;
        match patch.body {
            KustomizePatchBody::Merge(_) => Ok(patch),
            KustomizePatchBody::Json(_) => Err(Error::at(
                entry,
                "this is a JSON patch; list it under `patches`, with a `target`",
            )),
        }
    }

    /// Reads an entry of `patchesJson6902`. `inline_key` is the key for an inline patch: `patch` in
    /// a kustomization, `jsonOp` in a plugin config.
    pub fn of_json_6902(
        entry: Settings<'_>,
        inline_key: &str,
        root: &FilePath,
        files: &mut FileLoader<'_>,
    ) -> Result<Self> {
        let documents = documents_of(entry, PatchListField::Json6902, inline_key, root, files)?;
        let mut patch = Self::new(
            "patchesJson6902",
            PatchListField::Json6902,
            entry.map,
            &documents,
        )?;
        patch.target = target_of(entry)?;
        if entry
            .settings("target", &TargetSelector::KEYS)?
            .text("name")?
            .is_empty()
        {
            return Err(entry.error("target", "this needs a `target` with a `name`"));
        }
        match patch.body {
            KustomizePatchBody::Json(_) => Ok(patch),
            KustomizePatchBody::Merge(_) => Err(Error::at(
                entry.map,
                "this is not a list of JSON patch operations; list it under `patches`",
            )),
        }
    }

    /// Parses the patch, which is a JSON patch if its first document is a list. `name` is the
    /// transformer's name in messages.
    fn new(
        name: &str,
        field: PatchListField,
        entry: Value<'_>,
        documents: &[Document],
    ) -> Result<Self> {
        let mut non_empty = documents
            .iter()
            .filter(|document| !document.root().is_unset());
        let mut record = step_record(name, entry);
        record.configs.splice(
            ..0,
            non_empty.clone().map(|document| document.root().to_node()),
        );
        let mut warnings = Vec::new();
        let body = match non_empty.next() {
            Some(list) if list.root().is_seq() => {
                KustomizePatchBody::Json(KustomizeJsonPatch::read(scalars::root_of(list).value())?)
            }
            _ => KustomizePatchBody::Merge(merge_patches(documents, &mut warnings)?),
        };
        Ok(Self {
            record,
            entry: entry.to_node(),
            field,
            body,
            target: None,
            allows_name_change: false,
            allows_kind_change: false,
            warnings,
        })
    }

    pub fn is_empty(&self) -> bool {
        match &self.body {
            KustomizePatchBody::Merge(documents) => documents.is_empty(),
            KustomizePatchBody::Json(patch) => patch.is_empty(),
        }
    }
}

/// Reads each document as a strategic merge patch.
fn merge_patches(documents: &[Document], warnings: &mut Vec<Diagnostic>) -> Result<Vec<Resource>> {
    let Some((marked, about_repeats)) = repeated_keys::with_later_keys_marked(documents)? else {
        let loaded = resources::read(documents)?.into_iter();
        return Ok(loaded.map(|each| each.resource).collect());
    };
    warnings.extend(about_repeats);
    let with_first_keys = |patch: Resource| {
        let mut root = patch.root().to_node();
        repeated_keys::remove_marked_keys(&mut root);
        patch.with_root(root)
    };
    let loaded = resources::read(&marked)?.into_iter();
    Ok(loaded.map(|each| with_first_keys(each.resource)).collect())
}

/// Parses the patch from the file in `path` or the string in `inline_key`. Exactly one must be set.
fn documents_of(
    entry: Settings<'_>,
    field: PatchListField,
    inline_key: &str,
    root: &FilePath,
    files: &mut FileLoader<'_>,
) -> Result<Vec<Document>> {
    match (
        entry.text("path")?.is_empty(),
        entry.text(inline_key)?.trim().is_empty(),
    ) {
        (false, true) => files.documents_at(KustomizationPath::new(root, entry.get("path"))),
        (true, false) if field == PatchListField::Patches => {
            trimmed_inline_documents(entry.get(inline_key))
        }
        (true, false) => inline_documents(entry.get(inline_key)),
        _ => Err(Error::at(
            entry.map,
            format!("give either `path` or `{inline_key}`"),
        )),
    }
}

fn target_of(entry: Settings<'_>) -> Result<Option<TargetSelector>> {
    let api_version = entry.get("target").get("apiVersion");
    if api_version.exists() && matches!(entry.strictness, ConfigStrictness::Strict) {
        return Err(Error::at(
            api_version,
            "a `target` takes `group` and `version`, not `apiVersion`",
        ));
    }
    if entry.has("target") {
        TargetSelector::read(entry.settings("target", &TargetSelector::KEYS)?).map(Some)
    } else {
        Ok(None)
    }
}

impl Transformer for PatchTransformer {
    fn apply(&self, ids: &mut Vec<ResourceId>, workspace: &mut Workspace<'_>) -> Result<()> {
        workspace.step(self.record.clone(), |workspace| {
            workspace.warnings.add(self.warnings.iter().cloned());
            let selected = self
                .target
                .as_ref()
                .map(|target| target.select(ids, workspace));
            let warning = match (&self.target, &selected) {
                _ if self.is_empty() => Some("this patch is empty".to_owned()),
                (Some(target), Some(none)) if none.is_empty() => {
                    let message = "the `target` of this patch matches nothing".to_owned();
                    let hint = workspace.hint_for(self.entry.value());
                    Some(hint.add_to(message, "; ", || target.near_misses(ids, workspace)))
                }
                _ => None,
            };
            workspace.warnings.record_match(self.entry.value(), warning);
            match &self.body {
                KustomizePatchBody::Json(patch) => selected
                    .into_iter()
                    .flatten()
                    .try_for_each(|id| self.apply_json(patch, id, workspace)),
                KustomizePatchBody::Merge(patches) => patches.iter().try_for_each(|patch| {
                    let targets = match &selected {
                        Some(selected) => selected.clone(),
                        None => vec![only_target(patch, ids, workspace)?],
                    };
                    let position = |id: &ResourceId| workspace.stream.position(*id);
                    let place_of = |id| ids.binary_search_by_key(&position(id), position).ok();
                    let only_place = targets
                        .first()
                        .filter(|_| targets.len() == 1)
                        .and_then(place_of);
                    self.apply_merge(patch, &targets, workspace)?;
                    let still_exists = |id: &ResourceId| workspace.stream.position(*id).is_some();
                    match only_place {
                        _ if targets.iter().all(still_exists) => {}
                        Some(place) => _ = ids.remove(place),
                        None => ids.retain(still_exists),
                    }
                    Ok(())
                }),
            }
        })
    }
}

/// Finds the resource for a patch without a `target`: the only one whose current or previous id is
/// the patch's own.
fn only_target(
    patch: &Resource,
    ids: &[ResourceId],
    workspace: &Workspace<'_>,
) -> Result<ResourceId> {
    let wanted = workspace.id_of(patch.identity());
    let problem = match workspace.find_by_id(ids, wanted)[..] {
        [only] => return Ok(only),
        [] if wanted.gvk.version.is_empty() => {
            "this patch has no `apiVersion`; give that of its resource, or a `target`".to_owned()
        }
        [] => format!(
            "no resource is {wanted}; {}",
            near_misses(wanted.gvk.kind, wanted.name, ids, workspace)
        ),
        [first, second, ..] => format!(
            "both {} and {} are or were {wanted}; use the current name of one",
            workspace.id(first),
            workspace.id(second)
        ),
    };
    Err(Error::at(patch.root(), problem))
}

/// Applying a patch to the selected resources.
impl PatchTransformer {
    fn apply_json(
        &self,
        patch: &KustomizeJsonPatch,
        id: ResourceId,
        workspace: &mut Workspace<'_>,
    ) -> Result<()> {
        if self.field == PatchListField::Patches {
            workspace.remember_id(id);
        }
        let mut root = workspace.root_with_annotations(id);
        if workspace.tracking(id).quotes == Quotes::AsInSource
            && !workspace.build_metadata.tracks_origins()
        {
            scalars::pass_annotations_through_json(&mut root);
        }
        let patched = patch.apply(&workspace.stream[id], root)?;
        workspace.tracking_mut(id).mark_reserialised();
        workspace.set_root(id, patched)?;
        workspace.make_annotations_strings(id)?;
        resources::check_identity(&workspace.stream[id])
    }

    fn apply_merge(
        &self,
        patch: &Resource,
        targets: &[ResourceId],
        workspace: &mut Workspace<'_>,
    ) -> Result<()> {
        let body = if self.field == PatchListField::Patches && self.target.is_none() {
            patch.root().to_node()
        } else {
            with_metadata_as_strings(patch.root())
        };
        for &id in targets {
            if self.allows_name_change || self.allows_kind_change {
                workspace.remember_id(id);
            }
            let Merged { root, warnings } = merge::merge(
                &workspace.stream[id],
                body.value(),
                workspace.tracking(id).quotes,
                workspace.open_api.custom(),
            )?;
            workspace.open_api.has_used_built_in = true;
            workspace.warnings.add(warnings);
            let Some(mut merged) = root else {
                workspace.stream.remove(id);
                continue;
            };
            let texts = &mut workspace.tracking_mut(id).patched_texts;
            body.value()
                .walk_scalars(|_, value| texts.remember(scalars::original_text(value)));
            self.restore_identity(&mut merged, workspace.root(id));
            workspace
                .tracking_mut(id)
                .shared
                .unshare(|field| replaces_parent_of(body.value(), field));
            workspace.set(id, &[], &merged)?;
            if removes_annotations(body.value()) {
                workspace.tracking_mut(id).history = NameHistory::default();
            }
        }
        Ok(())
    }

    /// Restores the `apiVersion`, kind, name and namespace after a merge. A patch cannot change
    /// them, except as `allowKindChange` and `allowNameChange` permit.
    fn restore_identity(&self, merged: &mut Node, old: Value<'_>) {
        let fields: [(&[&'static str], bool); 4] = [
            (&["apiVersion"], false),
            (&["kind"], self.allows_kind_change),
            (&["metadata", "name"], self.allows_name_change),
            (&["metadata", "namespace"], false),
        ];
        for (keys, _) in fields.into_iter().filter(|(_, may_change)| !may_change) {
            let path = Path::of(keys);
            match old.at(&path) {
                value if value.text().unwrap_or_default().is_empty() => _ = merged.remove(&path),
                // This could only fail if `metadata` were a scalar, which the merge rejects.
                value => _ = merged.set(&path, &value.to_node()),
            }
        }
    }
}

/// Returns the patch with its labels and annotations converted to strings.
///
/// kustomize does this to every merge patch except an entry of `patches` without a `target`. A
/// `null` label then becomes the string `"null"` instead of removing the label.
fn with_metadata_as_strings(patch: Value<'_>) -> Node {
    let mut copy = patch.to_node();
    for key in ["labels", "annotations"] {
        let path = Path::of(&["metadata", key]);
        let map = patch.at(&path);
        if !map.has_children() {
            copy.remove(&path);
        } else if let Some(node) = copy.at_mut(&path) {
            for (key, value) in map.entries() {
                node.insert(key, Node::string(scalars::original_text(value)));
            }
        }
    }
    copy
}

/// Whether the patch has a list or `$patch: replace` above `field`. In kustomize the field then
/// gets a new node, and stops sharing its value with other fields.
fn replaces_parent_of(patch: Value<'_>, field: &Path) -> bool {
    let mut parents = (0..field.len()).map(|depth| patch.at(&field[..depth]));
    parents.any(|parent| parent.is_seq() || directive_of(parent) == "replace")
}

/// Whether the patch deletes or replaces the whole annotations map, where kustomize keeps the
/// resource's previous names.
fn removes_annotations(patch: Value<'_>) -> bool {
    let (metadata, map) = (patch.get("metadata"), annotations::of(patch));
    (map.exists() && map.is_unset())
        || [patch, metadata, map]
            .into_iter()
            .any(|map| matches!(directive_of(map), "replace" | "delete"))
}
