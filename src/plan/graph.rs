//! The dependency graph of a plan's artifacts.
//!
//! An artifact depends on another by naming it as a source: `sources: [{artifact: base}]`. This
//! module resolves those names, rejects cycles, and finds the orders in which artifacts are built
//! and applied.

use std::collections::HashMap;

use super::artifact::ResolvedArtifact;
use crate::diagnostic::{Error, Result, suggestion};

/// Sets each artifact's `dependencies` and `level`. Fails on a duplicate name, an unknown name or a
/// cycle.
pub fn link(artifacts: &mut [ResolvedArtifact]) -> Result<()> {
    let mut indexes = HashMap::new();
    for (index, artifact) in artifacts.iter().enumerate() {
        if indexes.insert(artifact.name().to_owned(), index).is_some() {
            let name = artifact.name();
            return Err(artifact.spec.name.error(format!(
                "two artifacts are named `{name}`; with `each`, put a parameter in the name that \
                differs for each entry"
            )));
        }
    }
    for artifact in artifacts.iter_mut() {
        artifact.dependencies =
            find_dependencies(artifact, &indexes).map_err(|error| error.within(&artifact.frame))?;
    }
    for index in in_dependency_order(artifacts)? {
        let levels = artifacts[index]
            .dependencies
            .iter()
            .map(|&dependency| artifacts[dependency].level + 1);
        artifacts[index].level = levels.max().unwrap_or(0);
    }
    Ok(())
}

/// Returns the indexes of the artifacts that `artifact` names as sources.
fn find_dependencies(
    artifact: &ResolvedArtifact,
    indexes: &HashMap<String, usize>,
) -> Result<Vec<usize>> {
    let mut dependencies = Vec::new();
    for source in &artifact.spec.sources {
        let name = source.value().get("artifact");
        match indexes.get(name.raw_text()) {
            _ if !name.exists() => {}
            Some(&index) => dependencies.push(index),
            None => {
                let mut known: Vec<_> = indexes.keys().collect();
                known.sort();
                let text = name.raw_text();
                return Err(Error::at(
                    name,
                    format!("there is no artifact `{text}`; {}", suggestion(text, known)),
                ));
            }
        }
    }
    Ok(dependencies)
}

/// The state of an artifact in the depth-first search.
#[derive(Clone, Copy, PartialEq)]
enum Visit {
    NotYet,
    /// The artifact is on the current path, so reaching it again means a cycle.
    Started,
    Done,
}

/// An artifact on the search's current path, and how many of its dependencies have been visited.
struct PathStep {
    artifact: usize,
    followed: usize,
}

/// Returns the artifacts' indexes in the plan's order, except that each comes after its
/// dependencies. Fails on a cycle.
pub fn in_dependency_order(artifacts: &[ResolvedArtifact]) -> Result<Vec<usize>> {
    let mut order = Vec::with_capacity(artifacts.len());
    let mut visits = vec![Visit::NotYet; artifacts.len()];
    for start in 0..artifacts.len() {
        if visits[start] == Visit::Done {
            continue;
        }
        let mut path = vec![PathStep {
            artifact: start,
            followed: 0,
        }];
        while let Some(step) = path.last_mut() {
            visits[step.artifact] = Visit::Started;
            let Some(&dependency) = artifacts[step.artifact].dependencies.get(step.followed) else {
                visits[step.artifact] = Visit::Done;
                order.push(step.artifact);
                path.pop();
                continue;
            };
            step.followed += 1;
            match visits[dependency] {
                Visit::NotYet => path.push(PathStep {
                    artifact: dependency,
                    followed: 0,
                }),
                Visit::Started => return Err(cycle_error(artifacts, &path, dependency)),
                Visit::Done => {}
            }
        }
    }
    Ok(order)
}

/// Describes the cycle that starts at the artifact `first` in `path`, as in `a -> b -> a`.
fn cycle_error(artifacts: &[ResolvedArtifact], path: &[PathStep], first: usize) -> Error {
    let cycle = path
        .iter()
        .map(|step| step.artifact)
        .skip_while(|&index| index != first)
        .chain([first]);
    let names: Vec<_> = cycle.map(|index| artifacts[index].name()).collect();
    artifacts[first].spec.name.error(format!(
        "the artifacts form a cycle: {}; remove one of these dependencies",
        names.join(" -> ")
    ))
}
