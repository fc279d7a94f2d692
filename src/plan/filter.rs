//! Selects the artifacts of a plan that a run handles, from `-l` and `--shard`.
//!
//! `-l env=prod` selects by the artifacts' `labels`. `--shard 2/3` then takes every third of those,
//! starting with the second, so that CI jobs can share a plan. An artifact that a selected one uses
//! as a source is built too, but not written.

use std::collections::{BTreeSet, HashSet};
use std::str::FromStr;

use krm_kube::label_query::LabelQuery;
use krm_kube::label_selectors::LabelMap;

use super::artifact::{Involvement, ResolvedArtifact};
use crate::diagnostic::{Error, Result, suggestion};

/// The value of `--shard I/N`: shard `number` out of `count`.
#[derive(Clone, Copy)]
pub struct Shard {
    /// Counting from 1.
    number: usize,
    count: usize,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (number, count) = text.split_once('/').unwrap_or_default();
        match (number.parse(), count.parse()) {
            (Ok(number), Ok(count)) if (1..=count).contains(&number) => Ok(Self { number, count }),
            _ => Err("expected I/N, with I from 1 to N"),
        }
    }
}

/// The `-l` and `--shard` flags. With neither, all artifacts are selected.
pub struct ArtifactFilter {
    pub labels: Option<LabelQuery>,
    pub shard: Option<Shard>,
}

fn labels_of(artifact: &ResolvedArtifact) -> LabelMap {
    artifact
        .spec
        .labels
        .iter()
        .map(|(key, value)| (key.as_ref().to_owned(), value.as_ref().to_owned()))
        .collect()
}

/// Returns the indexes of all artifacts that `dependents` use as sources, directly or indirectly.
fn dependencies_of(dependents: &[usize], artifacts: &[ResolvedArtifact]) -> HashSet<usize> {
    let mut sources = HashSet::new();
    let mut unvisited = dependents.to_vec();
    while let Some(index) = unvisited.pop() {
        for &source in &artifacts[index].dependencies {
            if sources.insert(source) {
                unvisited.push(source);
            }
        }
    }
    sources
}

impl ArtifactFilter {
    /// Sets `involvement` and `is_final` on the artifacts. Fails if `-l` matches none of them.
    pub fn mark(&self, artifacts: &mut [ResolvedArtifact]) -> Result<()> {
        let mut selected = self.with_matching_labels(artifacts)?;
        // Find the final artifacts before sharding. Otherwise a shared base would count as final in
        // a shard that has none of the artifacts that use it.
        let used = dependencies_of(&selected, artifacts);
        for &index in &selected {
            artifacts[index].is_final = !used.contains(&index);
        }
        if let Some(Shard { number, count }) = self.shard {
            selected = selected
                .into_iter()
                .skip(number - 1)
                .step_by(count)
                .collect();
        }
        for index in dependencies_of(&selected, artifacts) {
            artifacts[index].involvement = Involvement::Built;
        }
        for index in selected {
            artifacts[index].involvement = Involvement::Written;
        }
        Ok(())
    }

    fn with_matching_labels(&self, artifacts: &[ResolvedArtifact]) -> Result<Vec<usize>> {
        let all = 0..artifacts.len();
        let Some(selector) = &self.labels else {
            return Ok(all.collect());
        };
        let matching: Vec<_> = all
            .filter(|&index| selector.matches(&labels_of(&artifacts[index])))
            .collect();
        if matching.is_empty() {
            let known: BTreeSet<_> = artifacts
                .iter()
                .flat_map(labels_of)
                .map(|(key, value)| format!("{key}={value}"))
                .collect();
            let hint = if known.is_empty() {
                "no artifact has `labels`".to_owned()
            } else {
                suggestion(&selector.to_string(), known)
            };
            return Err(Error::new(format!(
                "no artifact matches -l {selector}; {hint}"
            )));
        }
        Ok(matching)
    }
}
