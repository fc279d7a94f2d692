//! What kustomize does once, after the top kustomization.

use krm_kube::annotations;
use krm_yaml::Value;

use super::kustomization::Kustomization;
use super::layers::Layer;
use super::order::KindOrder;
use super::resources::check_identity;
use super::transformers::{Hashes, Transformer};
use super::workspace::{Workspace, step_record};
use super::{name_references, origins, vars};
use crate::diagnostic::{Error, Result};
use crate::stream::ResourceId;

/// The annotations that kustomize takes for its own, beside those that give a file and an index.
const REMOVED: [&str; 4] = [
    "config.k8s.io/id",
    "internal.config.kubernetes.io/id",
    "internal.config.kubernetes.io/seqindent",
    "alpha.config.kubernetes.io/transformations",
];

/// Leaves the output in the stream, in its order.
pub fn finish(top: &Kustomization, layer: Layer, work: &mut Workspace<'_>) -> Result<()> {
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
