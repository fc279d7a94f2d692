//! Runs an Overlay (this project's own config, a list of editing steps) that a kustomization lists
//! under `transformers`, `generators` or `validators`.
//!
//! kustomize would start this program as a KRM function for it. Here the Overlay runs in the same
//! process, with the annotations that kustomize and a function exchange, so that the results agree.

use std::path::{Path, PathBuf};

use krm_kube::annotations::{self, PREVIOUS_NAMES};
use krm_yaml::Node;

use super::generated::{Behavior, GeneratedResource};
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

/// The annotations with which a generator plugin asks for a name hash and, below, sets its
/// `behavior`.
const NEEDS_HASH: &str = "kustomize.config.k8s.io/needs-hash";
const BEHAVIOR: &str = "kustomize.config.k8s.io/behavior";

/// An Overlay used as a kustomize plugin: as a transformer or, through `generate`, as a generator.
pub struct OverlayTransformer {
    pub config: Node,
    /// The canonical path of the file that holds the Overlay. Paths in the Overlay are relative to
    /// it.
    pub file: PathBuf,
}

impl OverlayTransformer {
    /// Compiles the Overlay and runs it on `resources`. In the returned stream, an input resource's
    /// id is its index in `resources`, and new resources have higher ids.
    fn run(&self, resources: Vec<Resource>, workspace: &mut Workspace<'_>) -> Result<RunResult> {
        let folder = workspace
            .files
            .display_path(self.file.parent().unwrap_or(Path::new("")));
        let file = ConfigFile::new(self.config.clone(), Sandbox::new(&folder, &[]));
        let options = workspace.options;
        let mut compiled = file.compile_overlay(
            options.registry,
            &[],
            MissingParams::Fail,
            options.exec,
            workspace.sink,
        )?;
        compiled.program.validation = options.validation.or(compiled.program.validation);
        let Compiled {
            program,
            inputs,
            sandbox,
        } = &compiled;
        // The files that the Overlay reads are inputs of the build too.
        for usage in [Usage::Patch, Usage::Template, Usage::Content] {
            let names = inputs.files(usage, sandbox).into_keys();
            workspace
                .files
                .inputs
                .extend(names.filter_map(|name| sandbox.disk_path(&name).canonicalize().ok()));
        }
        for name in inputs.files(Usage::Tree, sandbox).into_keys() {
            let named = named_files(&sandbox.disk_path(&name));
            workspace.files.inputs.extend(named);
        }
        let result = compiled.run(resources, options.interrupt, workspace.sink)?;
        // Only errors count here. Warnings are dropped, because the check of the whole build
        // reports them again.
        program.check_result(&result, &mut workspace.sink.fork())?;
        Ok(result)
    }

    /// Runs the Overlay with no input, and returns what it produces as a generator's output.
    pub fn generate(&self, workspace: &mut Workspace<'_>) -> Result<Vec<GeneratedResource>> {
        let stream = self.run(Vec::new(), workspace)?.stream;
        let generated = |resource: &Resource| {
            check_identity(resource)?;
            let requests = annotations::of(resource.root());
            let root =
                annotations::without(resource.root(), |key| key == NEEDS_HASH || key == BEHAVIOR);
            Ok(GeneratedResource {
                resource: resource.with_root(root),
                behavior: Behavior::named(requests.get(BEHAVIOR).raw_text()),
                needs_hash: requests.get(NEEDS_HASH).raw_text() == "true",
            })
        };
        stream
            .resources()
            .filter(|resource| !resource.is_blank())
            .map(generated)
            .collect()
    }
}

/// Copies a resource as input for the Overlay. Like kustomize, this lists the resource's previous
/// names in an annotation, because references use those names until the end of the build.
fn function_input(id: ResourceId, workspace: &Workspace<'_>) -> Result<Resource> {
    // Marked as input, so that errors in a generated resource are not blamed on the Overlay.
    let mut item = workspace.stream[id].clone().by(ResourceAuthor::Input);
    let names: Vec<_> = workspace
        .previous_ids(id)
        .map(|previous| previous.name)
        .collect();
    if names.iter().any(|name| *name != item.identity().name()) {
        item.set_text(&annotations::path(PREVIOUS_NAMES), &names.join(","))?;
    }
    Ok(item)
}

impl Transformer for OverlayTransformer {
    fn apply(&self, ids: &mut Vec<ResourceId>, workspace: &mut Workspace<'_>) -> Result<()> {
        let items = ids
            .iter()
            .map(|&id| function_input(id, workspace))
            .collect::<Result<_>>()?;
        let RunResult {
            stream,
            wants_kustomization,
            ..
        } = self.run(items, workspace)?;
        workspace.wants_kustomization |= wants_kustomization;
        workspace.step(step_record("Overlay", self.config.value()), |workspace| {
            // Copy the result back: add new resources, update existing ones, and remove the rest.
            let before = std::mem::take(ids);
            let mut is_kept = vec![false; before.len()];
            for (result_id, resource) in stream
                .ids()
                .zip(stream.resources())
                .filter(|(_, resource)| !resource.is_blank())
            {
                check_identity(resource)?;
                let Some(&id) = before.get(result_id.index()) else {
                    ids.push(workspace.add(resource.clone(), Tracking::default())?);
                    continue;
                };
                let root = annotations::without(resource.root(), |key| key == PREVIOUS_NAMES);
                workspace.tracking_mut(id).shared = SharedValues::default();
                if !root.value().is(workspace.root(id)) {
                    workspace.set(id, &[], &root)?;
                }
                if let Some(file) = &resource.sliced {
                    workspace.stream.assign_file(id, file.as_str().to_owned());
                }
                is_kept[result_id.index()] = true;
                ids.push(id);
            }
            for (&id, _) in before.iter().zip(is_kept).filter(|(_, is_kept)| !is_kept) {
                workspace.stream.remove(id);
            }
            Ok(())
        })
    }
}
