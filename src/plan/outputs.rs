//! The files and folders that a plan writes and prunes, as canonical paths.
//!
//! These are each artifact's `output`, and the folders in `spec.owns`, where manifests that belong
//! to no artifact are deleted. `resolve.rs` has checked the paths as text. `render.rs` has them
//! checked again here with symlinks resolved, and then asks which artifact a file belongs to.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use krm_yaml::Node;

use super::artifact;
use super::resolve::ResolvedPlan;
use crate::config::{self, Glob, Located, OneOrMany};
use crate::diagnostic::Result;
use crate::fs::{Folder, names};
use crate::pipeline::{self, Writes};
use crate::sources::OtherOutputs;

pub struct OutputPaths {
    /// The canonical path of each artifact's output, in the plan's order.
    artifact_paths: IndexSet<PathBuf>,
    /// The canonical paths of the files that match the `keep` of a disabled artifact. They are not
    /// pruned, although that artifact is not in the plan's list.
    kept: Vec<PathBuf>,
    owned: Vec<OwnedFolder>,
}

/// One folder of `spec.owns`.
struct OwnedFolder {
    /// The path as the plan gives it, for messages.
    configured: Located<String>,
    folder: Folder,
}

impl OutputPaths {
    /// The canonical path of each artifact's file or folder.
    pub fn of_artifacts(&self) -> impl Iterator<Item = &PathBuf> {
        self.artifact_paths.iter()
    }

    /// Resolves the plan's paths against the `base` folder. Fails if a symlink leads an output out
    /// of the base, or into another output.
    pub fn resolve(plan: &ResolvedPlan, base: &Path) -> Result<Self> {
        let mut base = Folder::new(base)?;
        let mut artifact_paths = Vec::with_capacity(plan.artifacts.len());
        for artifact in &plan.artifacts {
            let real = base.resolve(&artifact.output());
            artifact_paths.push(real.map_err(|error| artifact.locate_at_output(error))?);
        }
        artifact::check_overlaps(&plan.artifacts, &artifact_paths)?;

        let mut owned = Vec::new();
        for configured in &plan.owns {
            let name = PathBuf::from(names::clean(configured));
            let folder = base
                .resolve(&name)
                .and_then(|_| Folder::new(&base.shown.join(&name)))
                .map_err(|error| configured.locate(error))?;
            let configured = configured.clone();
            owned.push(OwnedFolder { configured, folder });
        }
        let mut kept = Vec::new();
        for unused in plan.unused_artifacts.iter().map(Node::value) {
            // Errors in a disabled artifact are left for the runs that build it.
            if let Ok(keep) = config::read::<OneOrMany<Glob>>(unused.get("keep"))
                && let Ok(real) =
                    base.resolve(Path::new(&names::clean(unused.get("output").raw_text())))
            {
                kept.extend(pipeline::kept_files(&real, &keep));
            }
        }
        Ok(Self {
            artifact_paths: artifact_paths.into_iter().collect(),
            kept,
            owned,
        })
    }

    /// Returns the files in which the `preserve` step looks for a resource that is not in its own
    /// artifact's old output.
    pub fn for_preserve(&self) -> OtherOutputs {
        let artifact_outputs = self
            .artifact_paths
            .iter()
            .chain(&self.kept)
            .cloned()
            .collect();
        let owned = self.owned.iter().map(|owned| owned.folder.real.clone());
        OtherOutputs::new(artifact_outputs, owned.collect())
    }

    /// Returns the index of the artifact whose output is, or contains, the canonical path `real`.
    pub fn artifact_of(&self, real: &Path) -> Option<usize> {
        real.ancestors()
            .find_map(|path| self.artifact_paths.get_index_of(path))
    }

    /// Tells `writes` to prune the manifests in the owned folders that belong to no artifact. The
    /// outputs of all artifacts are spared, even of those that this run does not write.
    ///
    /// Fails if an owned folder overlaps an input of the plan, so `writes` must know the inputs by
    /// now.
    pub fn prune_owned(&self, writes: &mut Writes) -> Result<()> {
        for OwnedFolder { configured, folder } in &self.owned {
            if let Some(input) = writes.input_overlapping(&folder.real) {
                let name = input
                    .strip_prefix(&folder.real)
                    .map(|name| folder.shown.join(name));
                let relation = match name {
                    Ok(name) => format!("holds {}", name.display()),
                    Err(_) => format!("lies in {}", input.display()),
                };
                return Err(configured.error(format!(
                    "the owned folder `{}` {relation}, which is an input of the plan; \
                    own only folders that hold nothing but output",
                    configured.value
                )));
            }
        }
        let mut folders: Vec<_> = self.owned.iter().map(|owned| &owned.folder).collect();
        folders.sort_by_key(|folder| &folder.real);
        folders.dedup_by(|inner, outer| inner.real.starts_with(&outer.real));
        let spared = self
            .artifact_paths
            .iter()
            .chain(&self.kept)
            .cloned()
            .collect::<Vec<_>>();
        for folder in folders {
            writes.prune_around(folder.shown.clone(), &spared);
        }
        Ok(())
    }
}
