//! Runs the `patch` step: finds the targets of each patch, and applies the patch to them.
//!
//! A patch targets the selected resources, or the resource that its own `kind` and `metadata.name`
//! identify. In each target it applies to the whole resource, to each pod spec, pod template or
//! container (`at`), or to a YAML or JSON document inside a string (`in`). A patch that matches
//! nothing is an error, or a warning if it only deletes. `config.rs` builds the [`PatchStep`].

use krm_kube::{Catalog, Identity};
use krm_yaml::jsonpath::JsonPath;
use krm_yaml::parallel::Workers;
use krm_yaml::{Node, Path, Position, Value};

use super::body::PatchBody;
use super::directives::is_wildcard;
use super::edits::PlacePatcher;
use super::strategic::StrategicMerger;
use crate::config::Located;
use crate::diagnostic::{Diagnostic, Hint, Result, Severity};
use crate::functions::computed_key::PLACEHOLDER;
use crate::functions::shared::embedded::Embedded;
use crate::functions::shared::paths;
use crate::functions::shared::places::{At, NO_POD, Places};
use crate::functions::step::{Place, Run, StreamStep};
use crate::stream::{LocalConfig, ResourceId, Stream, near_misses, secrets};

/// The resource that a patch names by its own `kind` and `metadata`.
pub struct NamedTarget {
    pub identity: Identity,
    /// The position of the patch, for the message that the resource does not exist.
    pub position: Option<Position>,
}

pub struct TargetedPatch {
    pub body: PatchBody,
    /// `None` if the patch applies to all selected resources.
    pub target: Option<NamedTarget>,
}

pub struct PatchStep {
    pub patches: Vec<TargetedPatch>,
    pub places: Places,
    /// Patches the YAML or JSON document in each string that this finds, and not the resource.
    pub r#in: Option<Located<JsonPath>>,
    /// The documents of the patch file. Empty for an inline patch.
    pub files: Vec<Node>,
}

impl StreamStep for PatchStep {
    fn apply(&self, stream: &mut Stream, selected: &[ResourceId], run: &mut Run<'_>) -> Result<()> {
        // Find all targets first, so that every patch of a file refers to resources by the names
        // that they had before this step.
        let targets: Vec<_> = self
            .patches
            .iter()
            .map(|patch| patch.target_ids(stream, selected))
            .collect();
        let mut deleted = Vec::new();
        for (patch, ids) in self.patches.iter().zip(targets) {
            deleted.extend(self.apply_patch(patch, &ids, stream, selected, run)?);
        }
        self.warn_about_unreached_pods(stream, selected, run);
        for id in deleted {
            stream.remove(id);
        }
        Ok(())
    }

    fn places(
        &self,
        stream: &Stream,
        selected: &[ResourceId],
        run: &mut Run<'_>,
    ) -> Result<Vec<Place>> {
        self.warn_about_unreached_pods(stream, selected, run);
        // Only an inline patch can have computed values, so there is just one.
        let Some(patch) = self.patches.first() else {
            return Ok(Vec::new());
        };
        let ids = patch.target_ids(stream, selected);
        self.places_of(patch, &ids, stream, selected, run)
    }

    fn files(&self) -> Vec<Node> {
        self.files.clone()
    }

    fn drops_resources(&self) -> bool {
        self.places.at.is_none()
            && self.r#in.is_none()
            && self.patches.iter().any(|patch| patch.body.is_deletion())
    }

    fn no_match_severity(&self) -> Severity {
        if self.patches.iter().all(|patch| patch.body.is_deletion()) {
            Severity::Warning
        } else {
            Severity::Error
        }
    }

    fn local_config(&self) -> LocalConfig {
        if self.patches.iter().all(|patch| patch.target.is_some()) {
            LocalConfig::Include
        } else {
            LocalConfig::Skip
        }
    }
}

impl TargetedPatch {
    /// Returns the selected resources that this patch applies to, in stream order.
    ///
    /// A named target is found by kind, name and, if given, namespace. The API group in the patch
    /// only narrows the result when some candidate is in that group.
    fn target_ids(&self, stream: &Stream, selected: &[ResourceId]) -> Vec<ResourceId> {
        let Some(NamedTarget { identity, .. }) = &self.target else {
            return selected.to_vec();
        };
        let names = [
            identity.kind(),
            identity.namespace(),
            identity.name_or_generate_name(),
        ];
        if names.iter().any(|name| name.contains(PLACEHOLDER)) {
            return selected.to_vec();
        }
        let namespaces: &[_] = match identity.namespace() {
            "" => &[None],
            // kubectl puts a resource with no namespace into `default`.
            "default" => &[Some("default"), Some("")],
            namespace => &[Some(namespace)],
        };
        let mut ids = Vec::new();
        for (id, resource) in namespaces.iter().flat_map(|namespace| {
            stream.named_or_generated(identity.name_or_generate_name(), *namespace)
        }) {
            let is_selected = selected
                .binary_search_by_key(&stream.position(id), |&other| stream.position(other))
                .is_ok();
            if is_selected
                && resource
                    .identity()
                    .kind()
                    .eq_ignore_ascii_case(identity.kind())
            {
                ids.push(id);
            }
        }
        let is_in_group = |id: &ResourceId| stream[*id].identity().group() == identity.group();
        if !identity.api_version().is_empty() && ids.iter().any(is_in_group) {
            ids.retain(is_in_group);
        }
        ids.sort_by_key(|&id| stream.position(id));
        ids
    }
}

impl PatchStep {
    /// Applies one patch to the resources `ids`. Returns those that the patch deletes, for the
    /// caller to remove. `selected` is only used for hints when nothing matches.
    fn apply_patch(
        &self,
        patch: &TargetedPatch,
        ids: &[ResourceId],
        stream: &mut Stream,
        selected: &[ResourceId],
        run: &mut Run<'_>,
    ) -> Result<Vec<ResourceId>> {
        let body = &patch.body;
        let mut merger = body.new_merger();
        let mut deleted = Vec::new();
        let places = self.places_of(patch, ids, stream, selected, run)?;
        if places.is_empty() {
            return Ok(deleted);
        }
        if let Some(strings) = &self.r#in {
            for Place { id, .. } in places {
                if body.can_copy() {
                    // A Secret's value may be copied into a field that messages quote.
                    secrets::note_all_as_copied(&stream[id], run.sink);
                }
                let root = stream[id].root().to_node();
                for found in strings.find(root.value()) {
                    let document = Embedded::open(stream, id, found.path)?;
                    patch_embedded_document(&document, body, &mut merger, stream, run.catalog)?;
                }
            }
        } else {
            let patcher = PlacePatcher {
                body,
                place_finder: &self.places,
                catalog: run.catalog,
                used_deletions: (&mut merger.used_deletions).into(),
            };
            deleted = patcher.apply(places, stream, run.sink)?;
        }
        for warning in body.unused_deletions(&merger) {
            run.no_match(Severity::Warning, |_| warning)?;
        }
        Ok(deleted)
    }

    /// Returns the places in the resources `ids` that a patch applies to. Reports if there are none
    /// even without `where`.
    fn places_of(
        &self,
        patch: &TargetedPatch,
        ids: &[ResourceId],
        stream: &Stream,
        selected: &[ResourceId],
        run: &mut Run<'_>,
    ) -> Result<Vec<Place>> {
        let name =
            container_name(&patch.body, &self.places).filter(|name| !name.contains(PLACEHOLDER));
        let places = if self.places.at.is_some() {
            Workers::for_resources(ids.len()).flat_map(ids, |&id| {
                let root = stream[id].root();
                let mut paths = self.places.paths(&stream[id]);
                paths.retain(|path| name.is_none() || root.at(path).get("name").text() == name);
                paths.into_iter().map(move |path| Place { id, path })
            })
        } else if let Some(strings) = &self.r#in {
            Workers::for_resources(ids.len()).flat_map(ids, |&id| {
                may_match(strings, stream[id].root()).then(|| Place::whole_resource(id))
            })
        } else {
            Place::whole_resources(ids)
        };
        if places.is_empty() {
            let severity = if patch.body.is_deletion() {
                Severity::Warning
            } else {
                Severity::Error
            };
            run.no_match(severity, |hint| {
                self.no_match_message(patch, stream, selected, hint)
            })?;
        }
        self.places.meeting_where(places, stream)
    }

    /// Unless every patch is for a named container, warns about resources that seem to run
    /// containers which `at` cannot reach.
    fn warn_about_unreached_pods(
        &self,
        stream: &Stream,
        selected: &[ResourceId],
        run: &mut Run<'_>,
    ) {
        let is_for_any =
            |patch: &TargetedPatch| container_name(&patch.body, &self.places).is_none();
        if self.places.at.is_some() && self.patches.iter().any(is_for_any) {
            for &id in selected {
                self.places.warn_if_out_of_reach(&stream[id], run.sink);
            }
        }
    }

    /// Builds the message for a patch that found nothing to apply to.
    fn no_match_message(
        &self,
        patch: &TargetedPatch,
        stream: &Stream,
        selected: &[ResourceId],
        hint: Hint,
    ) -> Diagnostic {
        if let Some(NamedTarget { identity, position }) = &patch.target {
            let similar_names = || {
                near_misses(
                    identity.kind(),
                    identity.name_or_generate_name(),
                    selected.iter().map(|&id| &stream[id]),
                )
            };
            let message = match identity.namespace() {
                "" => format!("there is no {identity}"),
                namespace => format!("there is no {identity} in {namespace}"),
            };
            return Diagnostic::warning(hint.add_to(message, "; ", similar_names))
                .at(position.clone());
        }
        match (&self.r#in, self.places.at) {
            (Some(path), _) => paths::no_match(path, stream, selected, hint),
            (None, Some(At::Container)) => {
                Diagnostic::warning("`at` finds no such container in the selected resources")
            }
            (None, Some(_)) => Diagnostic::warning(NO_POD),
            (None, None) => Diagnostic::warning("there are no resources to patch"),
        }
    }
}

/// Whether the path of `in` finds a string in a resource, or is yet to be computed for it.
fn may_match(strings: &JsonPath, root: Value<'_>) -> bool {
    !strings.find(root).is_empty() || strings.as_str().contains(PLACEHOLDER)
}

/// Patches the document that is embedded in a string (`in`), and writes it back. Deleting the whole
/// document leaves `{}`.
fn patch_embedded_document(
    document: &Embedded,
    body: &PatchBody,
    merger: &mut StrategicMerger,
    stream: &mut Stream,
    catalog: &Catalog,
) -> Result<()> {
    let patched = body
        .apply(document.root.value(), document.schema(catalog), merger)
        .map_err(|mut error| {
            // The hint can quote keys of the document, which are part of the Secret's value.
            if document.is_secret {
                error.hint = None;
            }
            error.field = Path::default();
            error.into_error(&stream[document.id], &document.path)
        })?;
    document.write(&patched.unwrap_or_else(Node::empty_map), stream)
}

/// Returns the name of the container that a patch under `at: container` is limited to, if any.
///
/// Nobody means to give every container the same name, so a `name` in the patch selects containers.
fn container_name<'a>(body: &'a PatchBody, places: &Places) -> Option<&'a str> {
    match body {
        PatchBody::Merge(patch, _) if places.at == Some(At::Container) => {
            let name = patch.value().get("name");
            name.text().filter(|_| !is_wildcard(name))
        }
        _ => None,
    }
}
