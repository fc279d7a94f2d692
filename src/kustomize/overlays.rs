//! An Overlay under `transformers`, `generators` or `validators`, run in this process.

use std::path::{Path, PathBuf};

use krm_kube::annotations::{self, PREVIOUS_NAMES};
use krm_yaml::Node;

use super::generated::{Behavior, Generated};
use super::named_files::named_files;
use super::resources::check_identity;
use super::shared_values::SharedValues;
use super::tracking::Tracking;
use super::transformers::Transformer;
use super::workspace::{Workspace, step_record};
use crate::diagnostic::Result;
use crate::fs::Sandbox;
use crate::overlay::{Compiled, ConfigFile, MissingParams, RunResult};
use crate::sources::Usage;
use crate::stream::{Resource, ResourceAuthor, ResourceId};

/// What a generator may set to ask for kustomize's handling.
const NEEDS_HASH: &str = "kustomize.config.k8s.io/needs-hash";
const BEHAVIOR: &str = "kustomize.config.k8s.io/behavior";

pub struct OverlayTransformer {
    pub config: Node,
    /// The real path of its file, to which the files that it names are relative.
    pub file: PathBuf,
}

impl OverlayTransformer {
    /// The ids of the stream that comes back are the indexes of `resources`, and then new ones.
    fn run(&self, resources: Vec<Resource>, work: &mut Workspace<'_>) -> Result<RunResult> {
        let folder = work
            .files
            .shown(self.file.parent().unwrap_or(Path::new("")));
        let file = ConfigFile::new(self.config.clone(), Sandbox::new(&folder, &[]));
        let options = work.options;
        let mut compiled = file.compile_overlay(
            options.registry,
            &[],
            MissingParams::Fail,
            options.exec,
            work.sink,
        )?;
        compiled.program.validation = options.validation.or(compiled.program.validation);
        let Compiled {
            program,
            inputs,
            sandbox,
        } = &compiled;
        for usage in [Usage::Patch, Usage::Template, Usage::Content] {
            let names = inputs.files(usage, sandbox).into_keys();
            work.files
                .inputs
                .extend(names.filter_map(|name| sandbox.disk_path(&name).canonicalize().ok()));
        }
        for name in inputs.files(Usage::Tree, sandbox).into_keys() {
            let named = named_files(&sandbox.disk_path(&name));
            work.files.inputs.extend(named);
        }
        let result = compiled.run(resources, options.interrupt, work.sink)?;
        // The warnings are left to the check of the whole build, which would repeat them.
        program.check_result(&result, &mut work.sink.fork())?;
        Ok(result)
    }

    pub fn generate(&self, work: &mut Workspace<'_>) -> Result<Vec<Generated>> {
        let stream = self.run(Vec::new(), work)?.stream;
        let generated = |resource: &Resource| {
            check_identity(resource)?;
            let asked = annotations::of(resource.root());
            let root =
                annotations::without(resource.root(), |key| key == NEEDS_HASH || key == BEHAVIOR);
            Ok(Generated {
                resource: resource.with_root(root),
                behavior: Behavior::named(asked.get(BEHAVIOR).raw_text()),
                needs_hash: asked.get(NEEDS_HASH).raw_text() == "true",
            })
        };
        stream
            .resources()
            .filter(|resource| !resource.is_blank())
            .map(generated)
            .collect()
    }
}

/// A function under kustomize gets a resource's earlier names, as references still have those.
fn as_item(id: ResourceId, work: &Workspace<'_>) -> Result<Resource> {
    // What a generator got wrong is not the Overlay's doing.
    let mut item = work.stream[id].clone().by(ResourceAuthor::Input);
    let names: Vec<_> = work
        .previous_ids(id)
        .map(|previous| previous.name)
        .collect();
    if names.iter().any(|name| *name != item.identity().name()) {
        item.set_text(&annotations::path(PREVIOUS_NAMES), &names.join(","))?;
    }
    Ok(item)
}

impl Transformer for OverlayTransformer {
    fn apply(&self, ids: &mut Vec<ResourceId>, work: &mut Workspace<'_>) -> Result<()> {
        let items = ids
            .iter()
            .map(|&id| as_item(id, work))
            .collect::<Result<_>>()?;
        let RunResult {
            stream,
            wants_kustomization,
            ..
        } = self.run(items, work)?;
        work.wants_kustomization |= wants_kustomization;
        work.step(step_record("Overlay", self.config.value()), |work| {
            let before = std::mem::take(ids);
            let mut is_left = vec![false; before.len()];
            for (own_id, resource) in stream
                .ids()
                .zip(stream.resources())
                .filter(|(_, resource)| !resource.is_blank())
            {
                check_identity(resource)?;
                let Some(&id) = before.get(own_id.index()) else {
                    ids.push(work.add(resource.clone(), Tracking::default())?);
                    continue;
                };
                let root = annotations::without(resource.root(), |key| key == PREVIOUS_NAMES);
                work.tracking_mut(id).shared = SharedValues::default();
                if !root.value().is(work.root(id)) {
                    work.set(id, &[], &root)?;
                }
                if let Some(file) = &resource.sliced {
                    work.stream.assign_file(id, file.as_str().to_owned());
                }
                is_left[own_id.index()] = true;
                ids.push(id);
            }
            for (&id, _) in before.iter().zip(is_left).filter(|(_, is_left)| !is_left) {
                work.stream.remove(id);
            }
            Ok(())
        })
    }
}
