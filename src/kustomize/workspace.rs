//! The resources of a build: editing them, and finding them by the ids that they have or had.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use krm_kube::{Catalog, KubeVersion, annotations};
use krm_yaml::{MAX_INPUT_BYTES, Node, Segment, Value, ValueKind};

use super::files::FileLoader;
use super::id::{Gvk, KustomizeId};
use super::options::Options;
use super::origins;
use super::tracking::{PreviousId, Tracking};
use super::warnings::Warnings;
use crate::diagnostic::{Diagnostic, Error, Frame, Hint, Result, Severity, Sink};
use crate::overlay::{self, Explain};
use crate::stream::{Resource, ResourceId, StepRecord, Stream, secrets};

pub struct Workspace<'a> {
    /// The resources of every layer.
    pub stream: Stream,
    /// Whether an Overlay's `slice` step asked for a `kustomization.yaml`.
    pub wants_kustomization: bool,
    /// By id.
    tracking: Vec<Tracking>,
    /// Those that `remember_id` has seen with each name.
    by_previous_name: foldhash::HashMap<String, Vec<ResourceId>>,
    loaded_bytes: usize,
    pub files: FileLoader<'a>,
    pub options: Options<'a>,
    pub sink: &'a mut Sink,
    pub warnings: Warnings,
    pub wants_origins: bool,
    /// The origin of the running generator or transformer. A resource that it leaves without an
    /// origin gets this one.
    pub origin_of_plugin: Option<String>,
}

/// What the stream records of a transformer. `at` is its entry, or its key.
pub fn step_record(name: &str, at: Value<'_>) -> StepRecord {
    StepRecord {
        frame: frame(name, at),
        configs: vec![at.to_node()],
        follows_references: true,
    }
}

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
            loaded_bytes: 0,
            files: FileLoader::new(&options)?,
            options,
            sink,
            warnings: Warnings::default(),
            wants_origins: false,
            origin_of_plugin: None,
        })
    }

    /// Bases that use other bases several times multiply their resources, so these are counted.
    /// `tracking` has no previous ids yet.
    pub fn add(&mut self, resource: Resource, tracking: Tracking) -> Result<ResourceId> {
        const LEAST_BYTES: usize = 2048;
        let text = resource.root().written_text();
        self.loaded_bytes += text
            .map_or_else(|| resource.root().size().bytes, str::len)
            .max(LEAST_BYTES);
        if self.loaded_bytes > MAX_INPUT_BYTES {
            return Err(resource.error(
                &[],
                "the tree's resources are over the limit of 2 GiB, or a million",
            ));
        }
        let id = self.stream.next_id();
        self.stream.add(resource);
        self.tracking.push(tracking);
        if self.wants_origins {
            self.make_annotations_strings(id)?;
        }
        Ok(id)
    }

    pub fn root(&self, id: ResourceId) -> Value<'_> {
        self.stream[id].root()
    }

    pub fn set(&mut self, id: ResourceId, path: &[Segment], value: &Node) -> Result<()> {
        let shared = &mut self.tracking[id.index()].shared;
        if shared.is_empty() {
            return self.stream.set_within_limits(id, path, value);
        }
        let before = self.stream[id].root().to_node();
        self.stream.set_within_limits(id, path, value)?;
        for (field, value) in shared.echoes(path, before.value(), self.stream[id].root()) {
            self.stream.set_within_limits(id, &field, &value)?;
        }
        Ok(())
    }

    /// A copy to edit. kustomize's own annotations make sure that there is a map to add others to.
    pub fn root_with_annotations(&self, id: ResourceId) -> Node {
        let mut root = self.root(id).to_node();
        if self.tracking(id).has_annotations()
            && annotations::of(root.value()).is_unset()
            && let Some(metadata) = root.at_mut(&["metadata".into()])
        {
            metadata.insert("annotations", Node::empty_map());
        }
        root
    }

    /// Takes that copy back.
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

    /// For a warning that an entry matches nothing. One that is dropped takes none of the budget.
    pub fn hint_for(&mut self, entry: Value<'_>) -> Hint {
        if self.warnings.has_met(entry) {
            Hint::Skip
        } else {
            self.sink.hints.take()
        }
    }

    /// Does one transformer's work, which `--explain` and the check of what was written can then
    /// trace to it.
    pub fn step<T>(
        &mut self,
        record: StepRecord,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.options.interrupt.check()?;
        let frame = record.frame.clone();
        self.stream.begin_step(record);
        let outcome = work(self)
            .and_then(|made| self.add_missing_origins().map(|()| made))
            .map_err(|error| error.or_at(frame.position.clone()).within(&frame));
        secrets::note_edits(&self.stream, self.sink);
        if self.options.explain == Explain::On && outcome.is_ok() {
            // kustomize goes by no CRD either.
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

/// Ids.
impl Workspace<'_> {
    pub fn id(&self, id: ResourceId) -> KustomizeId<'_> {
        KustomizeId::of(self.stream[id].identity())
    }

    /// The oldest first.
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

    pub fn all_ids(&self, id: ResourceId) -> impl Iterator<Item = KustomizeId<'_>> {
        self.previous_ids(id).chain([self.id(id)])
    }

    pub fn original_id(&self, id: ResourceId) -> KustomizeId<'_> {
        self.previous_ids(id).next().unwrap_or_else(|| self.id(id))
    }

    /// Of `ids`, those that may have a name or may once have had it. An empty name fits all.
    pub fn narrowed(&self, ids: &[ResourceId], name: &str) -> Vec<ResourceId> {
        // A base that is used many times has many namesakes, and few resources in each use.
        const FEW: usize = 64;
        if name.is_empty() || ids.len() <= FEW {
            return ids.to_vec();
        }
        let mut named: Vec<_> = self.stream.named(name, None).map(|(id, _)| id).collect();
        named.extend(self.by_previous_name.get(name).into_iter().flatten());
        named.sort_unstable();
        let is_named = |id: &ResourceId| named.binary_search(id).is_ok();
        ids.iter().copied().filter(is_named).collect()
    }

    /// Those that have an id, or once had it.
    pub fn with_id(&self, ids: &[ResourceId], wanted: KustomizeId<'_>) -> Vec<ResourceId> {
        let mut found = self.narrowed(ids, wanted.name);
        found.retain(|&id| self.all_ids(id).any(|own| own == wanted));
        found
    }

    /// Before a transformer that may change the id. References follow only remembered ids.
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

    /// kustomize does this whenever it writes the whole map. Null becomes its spelling.
    pub fn make_annotations_strings(&mut self, id: ResourceId) -> Result<()> {
        let shared = &mut self.tracking_mut(id).shared;
        shared.separate(|field| field.starts_with(&annotations::map_path()));
        let entries = annotations::of(self.root(id)).entries();
        let others: Vec<_> = entries
            .filter(|(_, value)| value.kind() != ValueKind::String)
            .map(|(key, value)| (annotations::path(key), Node::string(value.raw_text())))
            .collect();
        others
            .iter()
            .try_for_each(|(path, text)| self.set(id, path, text))
    }

    /// Fails at the first resource that has the id of an earlier one.
    pub fn check_unique(&self, ids: &[ResourceId]) -> Result<(), Duplicate> {
        let mut seen =
            HashMap::with_capacity_and_hasher(ids.len(), foldhash::fast::RandomState::default());
        for (index, &id) in ids.iter().enumerate() {
            let first = match seen.entry(self.id(id)) {
                Entry::Vacant(unseen) => {
                    unseen.insert(id);
                    continue;
                }
                Entry::Occupied(first) => *first.get(),
            };
            let place = |id| match self.root(id).position() {
                Some(position) => position.to_string(),
                None => "a generator".to_owned(),
            };
            let places = match (place(first), place(id)) {
                (one, other) if one == other => {
                    format!("both times from {one}, which two entries lead to")
                }
                (one, other) => format!("from {one} and from {other}"),
            };
            let message = format!(
                "{} is there twice, {places}; list it once, or give each its own name or namespace",
                self.id(id),
            );
            let error = Diagnostic::new(Severity::Error, message).into();
            return Err(Duplicate { index, error });
        }
        Ok(())
    }
}

pub struct Duplicate {
    /// Of the later of the two.
    pub index: usize,
    pub error: Error,
}

impl From<Duplicate> for Error {
    fn from(duplicate: Duplicate) -> Self {
        duplicate.error
    }
}
