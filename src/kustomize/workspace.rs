//! The mutable state of one kustomization build, which every generator and transformer is given.
//!
//! The [`Workspace`] stores the resources of all bases and components in one stream; each
//! kustomization holds only a list of [`ResourceId`]s into it. These handles never change. A
//! [`KustomizeId`] (kind, name and namespace) does, and the workspace remembers the previous ones,
//! so that a patch for `web` still finds the resource after it has become `prod-web`.

use std::collections::HashMap;
use std::sync::Arc;

use krm_kube::{Catalog, Identity, KubeVersion, annotations, is_built_in};
use krm_yaml::{MAX_INPUT_BYTES, Node, Segment, SourceText, Value, ValueKind};

use super::chart_job::ChartJob;
use super::files::FileLoader;
use super::id::{Gvk, KustomizeId};
use super::open_api::OpenApi;
use super::options::Options;
use super::origins::{self, BuildMetadata};
use super::tracking::{PreviousId, Tracking};
use super::warnings::Warnings;
use crate::diagnostic::{Frame, Hint, Result, Sink};
use crate::overlay::{self, Explain};
use crate::stream::{Resource, ResourceAuthor, ResourceId, StepRecord, Stream, secrets};

/// The resources, files, options and messages of one build.
pub struct Workspace<'a> {
    /// The resources of every kustomization in the build.
    pub stream: Stream,
    /// Whether an Overlay's `slice` step asked for a `kustomization.yaml`.
    pub wants_kustomization: bool,
    /// The build state of each resource, indexed by `ResourceId`.
    tracking: Vec<Tracking>,
    /// Resources by each name that `remember_id` has recorded for them.
    by_previous_name: foldhash::HashMap<String, Vec<ResourceId>>,
    /// Each resource whose identity a step has changed, once for each such step.
    pub renamed: Vec<ResourceId>,
    /// The total size of the resources added so far, for the limit in `add`.
    loaded_bytes: usize,
    pub files: FileLoader<'a>,
    pub options: Options<'a>,
    pub sink: &'a mut Sink,
    pub warnings: Warnings,
    pub open_api: OpenApi,
    /// What Helm printed for the charts that were rendered ahead of the build.
    pub rendered_charts: HashMap<ChartJob, Result<Arc<SourceText>>>,
    pub build_metadata: BuildMetadata,
    /// The origin annotation of the running generator or transformer. It is given to each resource
    /// that the plugin creates or edits and that has none.
    pub origin_of_plugin: Option<String>,
}

/// Describes a generator or transformer to the stream, which attributes edits to it. `at` is its
/// entry or key in the config.
pub fn step_record(name: &str, at: Value<'_>) -> StepRecord {
    StepRecord {
        frame: frame(name, at),
        configs: vec![at.to_node()],
        follows_references: true,
    }
}

/// The context added to an error, which names the config entry that was being processed.
pub fn frame(name: &str, at: Value<'_>) -> Frame {
    Frame {
        name: name.to_owned(),
        position: at.position(),
    }
}

impl<'a> Workspace<'a> {
    pub fn new(options: Options<'a>, sink: &'a mut Sink) -> Result<Self> {
        Ok(Self {
            stream: Stream::default(),
            wants_kustomization: false,
            tracking: Vec::new(),
            by_previous_name: foldhash::HashMap::default(),
            renamed: Vec::new(),
            loaded_bytes: 0,
            files: FileLoader::new(&options)?,
            options,
            sink,
            warnings: Warnings::default(),
            open_api: OpenApi::default(),
            rendered_charts: HashMap::new(),
            build_metadata: BuildMetadata::default(),
            origin_of_plugin: None,
        })
    }

    /// Adds a resource to the build. `tracking` must have no previous ids yet.
    ///
    /// Bases that use other bases repeatedly multiply their resources, so the total size is
    /// limited. Each resource counts as at least 2 KiB, which also limits their number.
    pub fn add(&mut self, resource: Resource, tracking: Tracking) -> Result<ResourceId> {
        const MIN_COUNTED_BYTES: usize = 2048;
        let text = resource.root().written_text();
        self.loaded_bytes += text
            .map_or_else(|| resource.root().size().bytes, str::len)
            .max(MIN_COUNTED_BYTES);
        if self.loaded_bytes > MAX_INPUT_BYTES {
            return Err(resource.error(
                &[],
                "this build is over the limit of 2 GiB, or a million resources; split it into \
                several builds",
            ));
        }
        // kustomize loads its schemas to learn the scope of a kind that it does not know.
        self.open_api.has_used_built_in =
            self.open_api.has_used_built_in || !is_built_in(resource.identity());
        let id = self.stream.next_id();
        self.stream.add(resource);
        self.tracking.push(tracking);
        if self.build_metadata.tracks_origins() {
            self.make_annotations_strings(id)?;
        }
        Ok(id)
    }

    pub fn root(&self, id: ResourceId) -> Value<'_> {
        self.stream[id].root()
    }

    /// Sets a field, and any other field that shares its node in kustomize (see `shared_values`).
    pub fn set(&mut self, id: ResourceId, path: &[Segment], value: &Node) -> Result<()> {
        let shared = &mut self.tracking[id.index()].shared;
        if shared.is_empty() {
            return self.stream.set_within_limits(id, path, value);
        }
        let before = self.stream[id].root().to_node();
        self.stream.set_within_limits(id, path, value)?;
        for (field, value) in shared.propagated_edits(path, before.value(), self.stream[id].root())
        {
            self.stream.set_within_limits(id, &field, &value)?;
        }
        Ok(())
    }

    /// A copy of the resource to edit and pass to [`Self::set_root`]. If kustomize would have
    /// internal annotations on it, the copy has an annotations map, which patches can rely on.
    pub fn root_with_annotations(&self, id: ResourceId) -> Node {
        let mut root = self.root(id).to_node();
        if self.tracking(id).has_internal_annotations()
            && annotations::of(root.value()).is_unset()
            && let Some(metadata) = root.at_mut(&["metadata".into()])
        {
            metadata.insert("annotations", Node::empty_map());
        }
        root
    }

    /// Stores a copy made by [`Self::root_with_annotations`], without the annotations map that was
    /// added to it if that is still empty.
    pub fn set_root(&mut self, id: ResourceId, mut root: Node) -> Result<()> {
        let map = annotations::of(root.value());
        if map.is_map() && !map.has_children() && annotations::of(self.root(id)).is_unset() {
            root.remove(&annotations::map_path());
        }
        self.set(id, &[], &root)
    }

    pub fn set_text(&mut self, id: ResourceId, path: &[Segment], text: &str) -> Result<()> {
        self.set(id, path, &Node::string(text))
    }

    pub fn tracking(&self, id: ResourceId) -> &Tracking {
        &self.tracking[id.index()]
    }

    pub fn tracking_mut(&mut self, id: ResourceId) -> &mut Tracking {
        &mut self.tracking[id.index()]
    }

    /// Whether to compute a "nearest match" hint for a warning that `entry` matches nothing. Hints
    /// are limited in number, so none is spent on a repeated warning that will be dropped.
    pub fn hint_for(&mut self, entry: Value<'_>) -> Hint {
        if self.warnings.has_recorded(entry) {
            Hint::Skip
        } else {
            self.sink.hints.take()
        }
    }

    /// Runs `action` as one step: a generator or transformer to which errors, `--explain` and the
    /// validation of the output can attribute its edits.
    pub fn step<T>(
        &mut self,
        record: StepRecord,
        action: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.options.interrupt.check()?;
        let frame = record.frame.clone();
        self.stream.begin_step(record);
        let outcome = action(self)
            .and_then(|result| self.add_missing_origins().map(|()| result))
            .map_err(|error| error.or_at(frame.position.clone()).within(&frame));
        secrets::note_edits(&self.stream, self.sink);
        self.renamed.extend(self.stream.identity_changes_of_step());
        if self.options.explain == Explain::On && outcome.is_ok() {
            // The catalog has no CRDs, because kustomize does not use them either.
            let catalog = Catalog::new([], KubeVersion::NEWEST);
            for mut note in overlay::notes_on_step(&self.stream, &[], &catalog) {
                note.position = frame.position.clone().or(note.position);
                note.add_frame(&frame);
                self.sink.report(note);
            }
        }
        self.stream.end_step();
        outcome
    }

    /// For `transformerAnnotations`: records on each resource that the transformer with this
    /// `origin` has run. A resource without an origin is taken to be of its making.
    pub fn record_transformation(&mut self, ids: &[ResourceId], origin: &str) -> Result<()> {
        self.step(step_record("buildMetadata", Value::MISSING), |workspace| {
            for &id in ids {
                let root = workspace.root(id);
                let (key, text) = if origins::of_resource(root).exists() {
                    (
                        origins::TRANSFORMATIONS,
                        origins::transformations_with(root, origin),
                    )
                } else {
                    (origins::ANNOTATION, origin.to_owned())
                };
                workspace.set_text(id, &annotations::path(key), &text)?;
            }
            Ok(())
        })
    }

    /// Gives the running plugin's origin annotation to each resource that this step left without
    /// one.
    fn add_missing_origins(&mut self) -> Result<()> {
        let Some(origin) = self.origin_of_plugin.clone() else {
            return Ok(());
        };
        let edits = self.stream.edits_of_step().iter();
        for id in edits.map(|edit| edit.resource).collect::<Vec<_>>() {
            if self.stream.position(id).is_some() && !origins::of_resource(self.root(id)).exists() {
                self.set_text(id, &annotations::path(origins::ANNOTATION), &origin)?;
            }
        }
        Ok(())
    }
}

/// Current and previous kustomize ids.
impl Workspace<'_> {
    /// The resource's current kustomize id.
    pub fn id(&self, id: ResourceId) -> KustomizeId<'_> {
        self.id_of(self.stream[id].identity())
    }

    pub fn id_of<'i>(&self, identity: &'i Identity) -> KustomizeId<'i> {
        let id = KustomizeId::of(identity);
        if self.open_api.is_cluster_scoped(identity) {
            id.without_namespace()
        } else {
            id
        }
    }

    /// Copies a resource as input for a plugin. Like kustomize, this lists the resource's previous
    /// names in an annotation, because references use those names until the end of the build.
    pub fn with_previous_names(&self, id: ResourceId) -> Result<Resource> {
        // Marked as input, so that errors in a generated resource are not blamed on the plugin.
        let mut item = self.stream[id].clone().by(ResourceAuthor::Input);
        let names: Vec<_> = self
            .previous_ids(id)
            .map(|previous| previous.name)
            .collect();
        if names.iter().any(|name| *name != item.identity().name()) {
            item.set_text(
                &annotations::path(annotations::PREVIOUS_NAMES),
                &names.join(","),
            )?;
        }
        Ok(item)
    }

    /// The ids that the resource had before transformers changed it, oldest first.
    pub fn previous_ids(&self, id: ResourceId) -> impl Iterator<Item = KustomizeId<'_>> {
        let gvk = Gvk::of(self.stream[id].identity());
        self.tracking(id)
            .history
            .previous_ids
            .iter()
            .map(move |previous| KustomizeId {
                name: &previous.name,
                gvk: Gvk {
                    kind: &previous.kind,
                    ..gvk
                },
                namespace: &previous.namespace,
            })
    }

    /// The previous ids, followed by the current one.
    pub fn all_ids(&self, id: ResourceId) -> impl Iterator<Item = KustomizeId<'_>> {
        self.previous_ids(id).chain([self.id(id)])
    }

    pub fn original_id(&self, id: ResourceId) -> KustomizeId<'_> {
        self.previous_ids(id).next().unwrap_or_else(|| self.id(id))
    }

    /// The resources that have had this name, in any kustomization of the build.
    pub fn previously_named(&self, name: &str) -> &[ResourceId] {
        self.by_previous_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// Records the current id as a previous one. Call this before an edit that may change the id:
    /// name references are only updated for recorded ids.
    pub fn remember_id(&mut self, id: ResourceId) {
        let KustomizeId {
            name,
            gvk,
            namespace,
        } = self.id(id);
        let previous = PreviousId {
            name: name.to_owned(),
            kind: gvk.kind.to_owned(),
            namespace: namespace.to_owned(),
        };
        let remembered = &mut self.tracking[id.index()].history.previous_ids;
        if !remembered.contains(&previous) {
            self.by_previous_name
                .entry(previous.name.clone())
                .or_default()
                .push(id);
            remembered.push(previous);
        }
    }

    /// Converts every annotation value to a string, as kustomize does whenever it rewrites the
    /// whole map. A null becomes its source text, such as `"null"` or `"~"`.
    pub fn make_annotations_strings(&mut self, id: ResourceId) -> Result<()> {
        let shared = &mut self.tracking_mut(id).shared;
        shared.unshare(|field| field.starts_with(&annotations::map_path()));
        let entries = annotations::of(self.root(id)).entries();
        let non_strings: Vec<_> = entries
            .filter(|(_, value)| value.kind() != ValueKind::String)
            .map(|(key, value)| (annotations::path(key), Node::string(value.raw_text())))
            .collect();
        non_strings
            .iter()
            .try_for_each(|(path, text)| self.set(id, path, text))
    }
}
