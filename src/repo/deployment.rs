//! [`Deployment`]: all that one root deploys, unit by unit.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::recipe::NotFollowed;
use super::unit::UnitBuild;
use crate::diagnostic::{Diagnostic, Severity};
use crate::stream::Resource;

/// The resources of a root itself, or of one of its deployers.
#[derive(Default)]
pub struct Unit {
    /// The deployer, such as `Kustomization flux-system/apps`. Empty for the root itself.
    pub name: String,
    /// The index of the unit that holds the deployer.
    pub parent: Option<usize>,
    /// The canonical path of the file with the first deployer on the way here, if the root is a set
    /// of plain manifests.
    pub first_file: Option<PathBuf>,
    /// Empty for the root's own cluster.
    pub cluster: String,
    /// Empty if the unit has failed, or was not followed.
    pub build: Arc<UnitBuild>,
    pub has_failed: bool,
    /// The canonical paths of the files and folders that it uses.
    pub inputs: Vec<PathBuf>,
    pub left_out: Vec<NotFollowed>,
    /// Whether a `${…}` in it may still be replaced before it reaches the cluster.
    pub may_have_placeholders: bool,
    /// If it deploys its own deployer: the folder that it does so from.
    pub own_folder: Option<PathBuf>,
}

impl Unit {
    /// The files and folders that it uses, or would use if it were followed.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let unfollowed = self.left_out.iter().flat_map(|why| &why.files);
        self.inputs.iter().chain(unfollowed).map(PathBuf::as_path)
    }
}

#[derive(Default)]
pub struct Deployment {
    /// The root's folder or file, relative to the folder that was searched.
    pub name: String,
    /// The same, as the user would type it.
    pub path: String,
    /// Whether the root is a set of manifests that no kustomization lists.
    pub is_loose: bool,
    pub units: Vec<Unit>,
    pub messages: Vec<Diagnostic>,
}

/// One resource of a deployment.
pub struct Deployed<'a> {
    pub resource: &'a Resource,
    /// The index of its unit.
    pub unit: usize,
    /// Counts the earlier units that deploy a resource of this name with other content.
    pub rivals: usize,
}

/// The canonical path of the file that a resource was read from.
pub fn file_of(resource: &Resource) -> Option<PathBuf> {
    let root = resource.root();
    let position = root.position().or_else(|| root.get("spec").position())?;
    std::fs::canonicalize(position.file()).ok()
}

impl Deployment {
    pub fn has_failed(&self) -> bool {
        self.messages
            .iter()
            .any(|message| message.severity == Severity::Error)
    }

    pub fn is_empty(&self) -> bool {
        self.units
            .iter()
            .all(|unit| unit.build.stream.manifests().next().is_none())
    }

    /// The unit and those that lead to it, innermost first.
    pub fn chain(&self, index: usize) -> impl Iterator<Item = &Unit> {
        std::iter::successors(self.units.get(index), |unit| self.units.get(unit.parent?))
    }

    /// The documents of all units. A resource that several of them deploy alike is there once, and
    /// what a controller deploys takes the place of the root's own copy, as it does in the cluster.
    pub fn resources(&self) -> Vec<Deployed<'_>> {
        let mut all: Vec<Deployed<'_>> = Vec::new();
        let mut by_name: HashMap<_, Vec<usize>> = HashMap::new();
        for (index, unit) in self.units.iter().enumerate() {
            for resource in unit.build.stream.resources() {
                let mut deployed = Deployed {
                    resource,
                    unit: index,
                    rivals: 0,
                };
                if self.units.len() == 1
                    || !resource.is_manifest()
                    || resource.identity().name().is_empty()
                {
                    all.push(deployed);
                    continue;
                }
                let earlier = by_name
                    .entry((&unit.cluster, resource.identity().key()))
                    .or_default();
                let of_others = || earlier.iter().copied().filter(|&at| all[at].unit != index);
                let is_of_root = |at: &usize| self.units[all[*at].unit].parent.is_none();
                if let Some(at) = of_others()
                    .find(is_of_root)
                    .filter(|_| unit.parent.is_some())
                {
                    all[at] = deployed;
                } else if !of_others().any(|at| all[at].resource.has_same_content(resource)) {
                    deployed.rivals = of_others().count();
                    earlier.push(all.len());
                    all.push(deployed);
                }
            }
        }
        all
    }
}
