//! Building a tree, here or with the real program.

use std::path::{Path, PathBuf};

use krm_kube::annotations;
use krm_yaml::Value;

use super::files::real_folder;
use super::kustomization::Kustomization;
use super::layers::{KustomizationTree, Layer};
use super::named_files::named_files;
use super::options::Options;
use super::order::KindOrder;
use super::resources::check_identity;
use super::transformers::{Hashes, Transformer};
use super::workspace::{Workspace, step_record};
use super::{fallback, name_references, origins, vars};
use crate::diagnostic::{Error, ErrorKind, Result, Sink};
use crate::stream::{ResourceId, Stream};

pub struct BuiltKustomization {
    /// With the record of what each transformer did.
    pub stream: Stream,
    /// Whether an Overlay's `slice` step asked for a `kustomization.yaml`.
    pub wants_kustomization: bool,
    /// The files that were read, from the working folder. After a hand-over, those that may have been.
    pub inputs: Vec<PathBuf>,
}

pub fn build(folder: &Path, options: Options<'_>, sink: &mut Sink) -> Result<BuiltKustomization> {
    let mut own_messages = sink.fork();
    match build_here(folder, options, &mut own_messages) {
        Err(reason) if reason.has_kind(ErrorKind::NeedsKustomize) => Ok(BuiltKustomization {
            stream: Stream::new(fallback::run(folder, reason, &options, sink)?),
            wants_kustomization: false,
            inputs: named_files(folder).into_iter().collect(),
        }),
        outcome => {
            sink.join(own_messages);
            outcome
        }
    }
}

/// Fails where the tree needs the real program.
pub fn build_here(
    folder: &Path,
    options: Options<'_>,
    sink: &mut Sink,
) -> Result<BuiltKustomization> {
    let mut work = Workspace::new(options, sink)?;
    let top = Kustomization::load(&real_folder(folder)?, &mut work.files)?;
    let layer = KustomizationTree::build(&top, &mut work)?;
    finish(&top, layer, &mut work)?;
    work.warnings.report(work.sink);
    let inputs = work
        .files
        .inputs
        .iter()
        .map(|real| work.files.shown(real))
        .collect();
    Ok(BuiltKustomization {
        stream: work.stream,
        wants_kustomization: work.wants_kustomization,
        inputs,
    })
}

/// The annotations that kustomize takes for its own, beside those that give a file and an index.
const REMOVED: [&str; 4] = [
    "config.k8s.io/id",
    "internal.config.kubernetes.io/id",
    "internal.config.kubernetes.io/seqindent",
    "alpha.config.kubernetes.io/transformations",
];

/// Leaves the output in the stream, in its order.
fn finish(top: &Kustomization, layer: Layer, work: &mut Workspace<'_>) -> Result<()> {
    let Layer {
        mut ids,
        config,
        vars,
    } = layer;
    Hashes {
        record: step_record("hash", Value::MISSING),
    }
    .apply(&mut ids, work)?;
    work.step(step_record("name references", Value::MISSING), |work| {
        name_references::fix(&ids, &config, work)
    })?;
    if !vars.is_empty() {
        vars::resolve(&vars, config.specs("varReference"), &ids, work)?;
    }
    work.step(step_record("output", Value::MISSING), |work| {
        ids.iter().try_for_each(|&id| prepare(id, work))
    })?;

    ids.retain(|&id| work.stream.position(id).is_some());
    work.check_unique(&ids)?;
    if let Some(order) = KindOrder::read(top.settings())? {
        ids.sort_by_cached_key(|&id| order.key(work.stream[id].identity()));
    }
    work.stream.reorder(&ids);
    Ok(())
}

/// Drops local config, and makes any other resource what kustomize would write.
fn prepare(id: ResourceId, work: &mut Workspace<'_>) -> Result<()> {
    check_identity(&work.stream[id])?;
    let map = annotations::of(work.root(id));
    let mark = map.get(annotations::LOCAL_CONFIG);
    if mark.exists() && mark.raw_text() != "false" {
        work.stream.remove(id);
        return Ok(());
    }

    let is_removed = |key: &str| {
        REMOVED.contains(&key)
            || (key == origins::ANNOTATION && !work.wants_origins)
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
        work.stream.remove_field(id, &path);
    }
    work.make_annotations_strings(id)?;

    let mut errors = std::mem::take(&mut work.tracking_mut(id).unwritable);
    errors.retain(|error| {
        error
            .field
            .as_ref()
            .is_none_or(|path| work.root(id).at(path).exists())
    });
    Error::if_any(errors)
}
