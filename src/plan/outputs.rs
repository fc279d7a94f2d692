//! Where a plan writes and prunes, with every symlink resolved.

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

pub struct Outputs {
    /// One real path for each artifact, in their order.
    of_artifacts: IndexSet<PathBuf>,
    /// The real paths of what artifacts that are switched off `keep`.
    kept: Vec<PathBuf>,
    owned: Vec<OwnedFolder>,
}

struct OwnedFolder {
    written: Located<String>,
    folder: Folder,
}

impl Outputs {
    /// Symlinks can lead an output out of the base, or into another output.
    pub fn resolve(plan: &ResolvedPlan, base: &Path) -> Result<Self> {
        let mut base = Folder::new(base)?;
        let mut of_artifacts = Vec::with_capacity(plan.artifacts.len());
        for artifact in &plan.artifacts {
            let real = base.resolve(&artifact.output());
            of_artifacts.push(real.map_err(|error| artifact.at_output(error))?);
        }
        artifact::check_overlaps(&plan.artifacts, &of_artifacts)?;

        let mut owned = Vec::new();
        for written in &plan.owns {
            let name = PathBuf::from(names::clean(written));
            let folder = base
                .resolve(&name)
                .and_then(|_| Folder::new(&base.shown.join(&name)))
                .map_err(|error| written.locate(error))?;
            let written = written.clone();
            owned.push(OwnedFolder { written, folder });
        }
        let mut kept = Vec::new();
        for unused in plan.unused_artifacts.iter().map(Node::value) {
            // Its faults are for the runs that build it to report.
            if let Ok(keep) = config::read::<OneOrMany<Glob>>(unused.get("keep"))
                && let Ok(real) =
                    base.resolve(Path::new(&names::clean(unused.get("output").raw_text())))
            {
                kept.extend(pipeline::kept_files(&real, &keep));
            }
        }
        Ok(Self {
            of_artifacts: of_artifacts.into_iter().collect(),
            kept,
            owned,
        })
    }

    /// Where `preserve` looks for a resource that is not in its own artifact's output.
    pub fn for_preserve(&self) -> OtherOutputs {
        let in_use = self
            .of_artifacts
            .iter()
            .chain(&self.kept)
            .cloned()
            .collect();
        let owned = self.owned.iter().map(|owned| owned.folder.real.clone());
        OtherOutputs::new(in_use, owned.collect())
    }

    /// The index of the artifact in whose output a real path lies.
    pub fn artifact_of(&self, real: &Path) -> Option<usize> {
        real.ancestors()
            .find_map(|path| self.of_artifacts.get_index_of(path))
    }

    /// Has the manifests pruned that belong to no artifact. Those of an artifact that this run does
    /// not write stay. `writes` knows the plan's inputs.
    pub fn prune_owned(&self, writes: &mut Writes) -> Result<()> {
        for OwnedFolder { written, folder } in &self.owned {
            if let Some(input) = writes.input_overlapping(&folder.real) {
                let name = input
                    .strip_prefix(&folder.real)
                    .map(|name| folder.shown.join(name));
                let relation = match name {
                    Ok(name) => format!("holds {}", name.display()),
                    Err(_) => format!("lies in {}", input.display()),
                };
                return Err(written.error(format!(
                    "the owned folder `{}` {relation}, which is an input of the plan; \
                    own only folders that hold nothing but output",
                    written.value
                )));
            }
        }
        let mut folders: Vec<_> = self.owned.iter().map(|owned| &owned.folder).collect();
        folders.sort_by_key(|folder| &folder.real);
        folders.dedup_by(|inner, outer| inner.real.starts_with(&outer.real));
        let spared = self
            .of_artifacts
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
