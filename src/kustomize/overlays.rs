//! Runs an Overlay (this project's own config, a list of editing steps) that a kustomization lists
//! under `transformers`, `generators` or `validators`.
//!
//! kustomize would start this program as a KRM function for it. Here the Overlay runs in the same
//! process, with the annotations that kustomize and a function exchange, so that the results agree.

use std::path::{Path, PathBuf};

use krm_kube::annotations::{self, PREVIOUS_NAMES};
use krm_yaml::Node;

use super::generated::GeneratedResource;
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
use crate::stream::{Resource, ResourceId};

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
        let folder = self.file.parent().unwrap_or(Path::new(""));
        let sandbox = match workspace.files.remotes.tree_of(&self.file) {
            Some(tree) => Sandbox::confined(folder, tree.clone()),
            None => Sandbox::new(&workspace.files.display_path(folder), &[]),
        };
        // Its globs may match other files in another revision.
        workspace.files.has_hidden_inputs = true;
        let options = workspace.options;
        let file =
            ConfigFile::new(self.config.clone(), sandbox).with_fetcher(options.fetcher.clone());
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
            let names = names.filter(|name| sandbox.remote_tree_of(name).is_none());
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
        stream
            .resources()
            .filter(|resource| !resource.is_blank())
            .map(GeneratedResource::of_plugin)
            .collect()
    }
}

impl Transformer for OverlayTransformer {
    fn apply(&self, ids: &mut Vec<ResourceId>, workspace: &mut Workspace<'_>) -> Result<()> {
        let items = ids
            .iter()
            .map(|&id| workspace.with_previous_names(id))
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
            workspace.stream.reorder(ids);
            Ok(())
        })
    }
}
