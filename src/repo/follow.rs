//! Follows the deployers of a root, and those that they deploy in turn.
//!
//! The work goes in waves, whose units are built side by side. A deployer that refers to a ConfigMap
//! or a source that is not there yet waits, since another unit may deploy it.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use krm_yaml::{Node, Position, Value};
use rayon::prelude::*;

use super::charts;
use super::cluster::Cluster;
use super::deployer::{Deployer, DeployerKind};
use super::deployment::{Deployment, Unit, file_of};
use super::recipe::{Obstacle, Planned, RecipePart};
use super::unit::UnitBuilder;
use super::variables::Variables;
use crate::diagnostic::{Diagnostic, Error, ErrorKind, Severity, Sink};
use crate::kustomize;

/// A chain of deployers that each make a new one would never end.
const MAX_DEPTH: usize = 32;

/// A deployer that has yet to be followed.
struct Waiting {
    deployer: Deployer,
    name: String,
    /// The index of the unit that holds it.
    parent: usize,
}

struct Follower<'a> {
    builder: &'a UnitBuilder<'a>,
    deployment: &'a mut Deployment,
    cluster: Cluster,
    waiting: Vec<Waiting>,
    /// The specs that have been followed or are waiting, by cluster and deployer.
    seen: HashMap<(String, String), Vec<Node>>,
}

/// Adds a unit for each deployer that the deployment's units lead to.
pub fn follow(deployment: &mut Deployment, builder: &UnitBuilder<'_>, sink: &Sink) {
    let own_units = deployment.units.len();
    let mut follower = Follower {
        builder,
        deployment,
        cluster: Cluster::default(),
        waiting: Vec::new(),
        seen: HashMap::new(),
    };
    (0..own_units).for_each(|index| follower.take_resources_of(index));
    while !follower.waiting.is_empty() {
        let wave = follower.next_wave();
        let built: Vec<_> = wave
            .par_iter()
            .with_max_len(1)
            .map(|next| follower.build(next, sink))
            .collect();
        for (unit, messages) in built {
            follower.deployment.units.push(unit);
            follower.deployment.messages.extend(messages);
            follower.take_resources_of(follower.deployment.units.len() - 1);
        }
    }
}

impl Follower<'_> {
    /// Makes a unit's resources known to later deployers, and queues its own.
    fn take_resources_of(&mut self, index: usize) {
        let build = self.deployment.units[index].build.clone();
        for (_, resource) in build.stream.manifests() {
            self.cluster.add(resource);
            if let Some(deployer) = Deployer::of(resource) {
                self.queue(deployer, index);
            }
        }
    }

    fn queue(&mut self, deployer: Deployer, parent: usize) {
        let name = deployer.name();
        let cluster = self.deployment.units[parent].cluster.clone();
        let chain: Vec<_> = self.deployment.chain(parent).collect();
        // A deployer is in the cluster of the unit above its own.
        let is_same = |pair: &[&Unit]| pair[0].name == name && pair[1].cluster == cluster;
        let problem = match chain.windows(2).position(is_same) {
            Some(0) => {
                self.note_own_folder(parent, &deployer);
                return;
            }
            Some(distance) => {
                let names: Vec<_> = chain[..=distance]
                    .iter()
                    .rev()
                    .map(|unit| unit.name.as_str())
                    .collect();
                format!(
                    "these deploy each other: {} -> {name}; take it out of one of their paths",
                    names.join(" -> ")
                )
            }
            None if chain.len() > MAX_DEPTH => {
                format!(
                    "Flux and Argo CD resources that deploy others are nested deeper than the \
                    limit of {MAX_DEPTH}"
                )
            }
            None => {
                let specs = self.seen.entry((cluster, name.clone())).or_default();
                if specs.iter().all(|spec| spec.value() != deployer.spec()) {
                    // The root's own copy is only for bootstrapping, and this one replaces it.
                    if !specs.is_empty() && parent > 0 {
                        self.waiting
                            .retain(|other| other.name != name || other.parent > 0);
                    }
                    specs.push(deployer.spec().to_node());
                    self.waiting.push(Waiting {
                        deployer,
                        name,
                        parent,
                    });
                }
                return;
            }
        };
        let error = Error::new(problem).or_at(deployer.frame().position);
        self.deployment.messages.extend(error.into_diagnostics());
    }

    fn note_own_folder(&mut self, index: usize, deployer: &Deployer) {
        self.deployment.units[index].own_folder = self.folder_of(deployer);
    }

    /// The canonical path that a deployer would build, were its source this repository.
    fn folder_of(&self, deployer: &Deployer) -> Option<PathBuf> {
        let path = match deployer.kind {
            DeployerKind::FluxKustomization => deployer.spec().get("path").raw_text(),
            DeployerKind::Application => deployer.spec().get("source").get("path").text()?,
            _ => return None,
        };
        self.builder.repository.tree.resolve(path).ok()
    }

    /// Takes the deployers to build next: the first of several groups that is not empty.
    fn next_wave(&mut self) -> Vec<Waiting> {
        let names: HashSet<_> = self
            .waiting
            .iter()
            .map(|waiting| waiting.deployer.resource.identity().name())
            .collect();
        let rank = |Waiting {
                        deployer, parent, ..
                    }: &Waiting| {
            let is_ready = || {
                deployer
                    .references()
                    .iter()
                    .all(|name| self.cluster.get(name).is_some())
            };
            let mut dependencies = deployer.spec().get("dependsOn").items();
            let holds_itself = || {
                file_of(&deployer.resource)
                    .zip(self.folder_of(deployer))
                    .is_some_and(|(file, folder)| file.starts_with(folder))
            };
            match deployer.kind {
                // Its values and its chart's source may come from any other unit.
                DeployerKind::HelmRelease => 4,
                // It may deploy other versions of the root's deployers.
                _ if *parent == 0 && holds_itself() => 0,
                _ if is_ready() => 1,
                _ if dependencies.any(|other| names.contains(other.get("name").raw_text())) => 3,
                _ => 2,
            }
        };
        let ranks: Vec<_> = self.waiting.iter().map(rank).collect();
        let first = ranks.iter().min().copied();
        let mut ranks = ranks.into_iter();
        self.waiting
            .extract_if(.., |_| ranks.next() == first)
            .collect()
    }

    fn build(&self, waiting: &Waiting, sink: &Sink) -> (Unit, Vec<Diagnostic>) {
        let Waiting {
            deployer,
            name,
            parent,
        } = waiting;
        let above = &self.deployment.units[*parent];
        let mut unit = Unit {
            name: name.clone(),
            parent: Some(*parent),
            first_file: above
                .first_file
                .clone()
                .or_else(|| file_of(&deployer.resource).filter(|_| self.deployment.is_loose)),
            cluster: match deployer.destination() {
                "" => above.cluster.clone(),
                other => other.to_owned(),
            },
            ..Unit::default()
        };
        let mut sink = sink.fork();
        let outcome = deployer
            .plan(&self.cluster, self.builder.repository, &sink)
            .and_then(|planned| self.build_planned(planned, deployer, &mut unit, &mut sink));
        match outcome {
            Ok(()) => {}
            Err(Obstacle::NotFollowed(why)) => unit.left_out.push(why),
            Err(Obstacle::Failed(error)) => {
                unit.has_failed = true;
                let frame = deployer.frame();
                sink.report_error(error.or_at(frame.position.clone()).within(&frame));
            }
        }
        let mut messages = sink.into_pending();
        messages.retain(|message| !is_about_general_patch(message, deployer));
        (unit, messages)
    }

    fn build_planned(
        &self,
        planned: Planned,
        deployer: &Deployer,
        unit: &mut Unit,
        sink: &mut Sink,
    ) -> Result<(), Obstacle> {
        let Planned {
            recipe,
            left_out,
            inputs,
        } = planned;
        (unit.inputs, unit.left_out) = (inputs, left_out);
        let variables = recipe.variables.as_ref();
        // A placeholder that was left above may have come down in a patch, a variable or a value.
        let mut has_inherited = false;
        deployer
            .spec()
            .walk_scalars(|_, value| has_inherited |= value.raw_text().contains("${"));
        unit.may_have_placeholders =
            has_inherited || variables.is_some_and(Variables::may_leave_placeholders);
        match self.builder.build(&recipe, &deployer.frame(), sink) {
            Ok((build, inputs)) => {
                unit.build = build;
                unit.inputs.extend(inputs);
                Ok(())
            }
            Err(obstacle) => {
                // Its files are still in use, and must not be taken for roots.
                unit.inputs
                    .extend(recipe.parts.iter().flat_map(files_named_by));
                Err(match obstacle {
                    Obstacle::Failed(error) if error.has_kind(ErrorKind::HelmNotEnabled) => {
                        Obstacle::not_followed(charts::NEEDS_FLAG).with_files(unit.inputs.clone())
                    }
                    other => other,
                })
            }
        }
    }
}

fn files_named_by(part: &RecipePart) -> Vec<PathBuf> {
    match part {
        RecipePart::Kustomization {
            tree,
            folder,
            content,
        } => {
            let mut files = Vec::new();
            content.value().walk_scalars(|_, name| {
                files.extend(kustomize::named_files(
                    &tree.top.join(folder).join(name.raw_text()),
                ));
            });
            files
                .iter()
                .map(|file| tree.original(file).to_owned())
                .collect()
        }
        RecipePart::Files { tree, files } => files
            .iter()
            .filter_map(|file| tree.resolve(file).ok())
            .collect(),
        _ => Vec::new(),
    }
}

/// Whether a warning is about a deployer's patch whose `target` has no name. Such a patch is usually
/// given to many deployers, and is meant to match nothing in some.
fn is_about_general_patch(message: &Diagnostic, deployer: &Deployer) -> bool {
    let place = |position: &Position| (position.file().to_owned(), position.offset);
    let is_general = |patch: &Value<'_>| !patch.get("target").get("name").exists();
    let mut patches = deployer.spec().get("patches").items().filter(is_general);
    message.severity == Severity::Warning
        && patches.any(|patch| {
            patch.position().as_ref().map(place) == message.position.as_ref().map(place)
        })
}
