//! The entry point for building a kustomization, as in `kubectl overlay build overlays/prod`.
//!
//! The build walks the tree of bases and components (see `layers`), then runs the passes that
//! kustomize runs once at the end: name hashes, name references, vars, clean-up and sorting. If the
//! tree has a Go plugin, [`build`] falls back to the kustomize program.

use std::path::{Path, PathBuf};

use krm_kube::annotations;
use krm_yaml::{Node, Path as FieldPath, Value};

use super::files::{KustomizationPath, canonical_folder};
use super::kustomization::Kustomization;
use super::layers::{KustomizationTree, Layer};
use super::named_files::named_files;
use super::options::Options;
use super::order::KindOrder;
use super::remotes::EntryKind;
use super::resources::check_identity;
use super::transformers::{HashTransformer, Transformer};
use super::workspace::{Workspace, step_record};
use super::{fallback, name_references, origins, prefetch, vars};
use crate::diagnostic::{Error, ErrorKind, Result, Sink};
use crate::stream::{Resource, ResourceId, Stream};

/// The output of a build, and what the caller needs in order to write it safely.
pub struct BuiltKustomization {
    /// The output resources, with a record of which transformer changed which field.
    pub stream: Stream,
    /// Whether an Overlay's `slice` step asked for a `kustomization.yaml`.
    pub wants_kustomization: bool,
    /// The files that were read, relative to the working folder. After a fallback to the kustomize
    /// program, the canonical paths of all files that it may have read.
    pub inputs: Vec<PathBuf>,
    pub canonical_inputs: Vec<PathBuf>,
    /// Whether the result depends on more than the content of those files.
    pub has_hidden_inputs: bool,
}

/// A kustomization that is not on the disk, or not in this form.
pub struct GivenKustomization {
    /// The canonical path at which its paths start.
    pub folder: PathBuf,
    pub content: Node,
    /// Resources to build on, besides those that it lists.
    pub resources: Vec<Resource>,
}

/// Builds the kustomization in `folder`, which may be a URL. Falls back to the kustomize program if
/// necessary.
pub fn build(folder: &Path, options: Options<'_>, sink: &mut Sink) -> Result<BuiltKustomization> {
    // Messages are held back, so that those of an attempt that ends in a fallback are dropped.
    let mut buffered_sink = sink.fork();
    match build_here(folder, options, &mut buffered_sink) {
        Err(reason) if reason.has_kind(ErrorKind::NeedsKustomize) => Ok(BuiltKustomization {
            stream: Stream::new(fallback::run(folder, reason, &options, sink)?),
            wants_kustomization: false,
            inputs: named_files(folder).into_iter().collect(),
            canonical_inputs: named_files(folder).into_iter().collect(),
            has_hidden_inputs: true,
        }),
        outcome => {
            sink.join(buffered_sink);
            outcome
        }
    }
}

/// Builds in this process only. A tree that needs the kustomize program is an error of the kind
/// `NeedsKustomize`.
pub fn build_here(
    folder: &Path,
    options: Options<'_>,
    sink: &mut Sink,
) -> Result<BuiltKustomization> {
    let mut workspace = Workspace::new(options, sink)?;
    let top = Kustomization::load(&top_folder(folder, &mut workspace)?, &mut workspace.files)?;
    build_loaded(&top, Vec::new(), workspace)
}

/// Like [`build_here`].
pub fn build_given(
    given: GivenKustomization,
    options: Options<'_>,
    sink: &mut Sink,
) -> Result<BuiltKustomization> {
    let top = Kustomization::of_content(&given.folder, given.content.value())?;
    build_loaded(&top, given.resources, Workspace::new(options, sink)?)
}

fn build_loaded(
    top: &Kustomization,
    resources: Vec<Resource>,
    mut workspace: Workspace<'_>,
) -> Result<BuiltKustomization> {
    let outcome = KustomizationTree::build(top, resources, &mut workspace)
        .and_then(|layer| finish(top, layer, &mut workspace));
    if outcome
        .as_ref()
        .is_err_and(|error| error.has_kind(ErrorKind::NeedsKustomize))
    {
        prefetch::check_urls(&top.root, &mut workspace)?;
    }
    outcome?;
    workspace.warnings.report(workspace.sink);
    let inputs = workspace
        .files
        .inputs
        .iter()
        .map(|canonical| workspace.files.display_path(canonical))
        .collect();
    Ok(BuiltKustomization {
        stream: workspace.stream,
        wants_kustomization: workspace.wants_kustomization,
        inputs,
        canonical_inputs: workspace.files.inputs.into_iter().collect(),
        has_hidden_inputs: workspace.files.has_hidden_inputs,
    })
}

/// The canonical path of the folder to build, which is fetched if it is a URL.
fn top_folder(folder: &Path, workspace: &mut Workspace<'_>) -> Result<PathBuf> {
    let entry = KustomizationPath {
        root: &workspace.files.working_folder.clone(),
        path: folder.to_str().unwrap_or_default(),
        declaration: Value::MISSING,
    };
    if entry.is_remote() {
        workspace.files.locate(entry, EntryKind::Folder)
    } else {
        canonical_folder(folder)
    }
}

/// kustomize's internal annotations, which it removes from the output along with the path and index
/// annotations.
const INTERNAL_ANNOTATIONS: [&str; 3] = [
    "config.k8s.io/id",
    "internal.config.kubernetes.io/id",
    "internal.config.kubernetes.io/seqindent",
];

/// Runs the passes that kustomize runs once, after the top kustomization. Afterwards the
/// workspace's stream holds the output, in its final order.
fn finish(top: &Kustomization, layer: Layer, workspace: &mut Workspace<'_>) -> Result<()> {
    let Layer {
        mut ids,
        config,
        vars,
        ..
    } = layer;
    HashTransformer {
        record: step_record("hash", Value::MISSING),
    }
    .apply(&mut ids, workspace)?;
    workspace.step(
        step_record("name references", Value::MISSING),
        |workspace| name_references::fix(&ids, &config, workspace),
    )?;
    if !vars.is_empty() {
        vars::resolve(&vars, config.specs("varReference"), &ids, workspace)?;
    }
    workspace.step(step_record("output", Value::MISSING), |workspace| {
        ids.iter()
            .try_for_each(|&id| prepare_for_output(id, workspace))
    })?;

    ids.retain(|&id| workspace.stream.position(id).is_some());
    workspace.check_unique(&ids)?;
    if let Some(order) = KindOrder::read(top.settings())? {
        ids.sort_by_cached_key(|&id| order.key(workspace.stream[id].identity()));
    }
    workspace.stream.reorder(&ids);
    Ok(())
}

/// Removes the resource if it is marked as local config. Otherwise strips its internal annotations,
/// and fails if it still has a field that kustomize cannot serialise.
fn prepare_for_output(id: ResourceId, workspace: &mut Workspace<'_>) -> Result<()> {
    check_identity(&workspace.stream[id])?;
    let map = annotations::of(workspace.root(id));
    let local_config = map.get(annotations::LOCAL_CONFIG);
    if local_config.exists() && local_config.raw_text() != "false" {
        workspace.stream.remove(id);
        return Ok(());
    }

    let metadata = workspace.build_metadata;
    let is_removed = |key: &str| {
        INTERNAL_ANNOTATIONS.contains(&key)
            || (key == origins::ANNOTATION && !metadata.wants_origins)
            || (key == origins::TRANSFORMATIONS && !metadata.wants_transformations)
            || annotations::PATH.contains(&key)
            || annotations::INDEX.contains(&key)
    };
    let mut removed: Vec<_> = map
        .entries()
        .filter(|(key, _)| is_removed(key))
        .map(|(key, _)| annotations::path(key))
        .collect();
    if map.exists() && removed.len() == map.entries().count() {
        removed = vec![annotations::map_path()];
    }
    for path in removed {
        workspace.stream.remove_field(id, &path);
    }
    workspace.make_annotations_strings(id)?;
    if metadata.wants_managed_by {
        let (key, value) = origins::MANAGED_BY;
        workspace.set_text(id, &FieldPath::of(&["metadata", "labels", key]), value)?;
    }

    let mut errors = std::mem::take(&mut workspace.tracking_mut(id).output_errors);
    errors.retain(|error| {
        error
            .field
            .as_ref()
            .is_none_or(|path| workspace.root(id).at(path).exists())
    });
    Error::if_any(errors)
}
