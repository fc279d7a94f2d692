//! Which artifacts a run is to write: `-l` and `--shard`.

use std::collections::{BTreeSet, HashSet};
use std::str::FromStr;

use krm_kube::label_selectors::LabelMap;
use krm_kube::selector_syntax::LabelQuery;

use super::artifact::{Involvement, ResolvedArtifact};
use crate::diagnostic::{Error, Result, suggestion};

/// `I/N`.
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

/// The artifacts that these ones are made from, directly or through others.
fn sources_of(users: &[usize], artifacts: &[ResolvedArtifact]) -> HashSet<usize> {
    let mut sources = HashSet::new();
    let mut unvisited = users.to_vec();
    while let Some(index) = unvisited.pop() {
        for &source in &artifacts[index].needs {
            if sources.insert(source) {
                unvisited.push(source);
            }
        }
    }
    sources
}

impl ArtifactFilter {
    /// Sets each artifact's involvement.
    pub fn mark(&self, artifacts: &mut [ResolvedArtifact]) -> Result<()> {
        let mut chosen = self.with_matching_labels(artifacts)?;
        // Before sharding, so that a base is not taken for final by a shard that lacks its users.
        let used = sources_of(&chosen, artifacts);
        for &index in &chosen {
            artifacts[index].is_final = !used.contains(&index);
        }
        if let Some(Shard { number, count }) = self.shard {
            chosen = chosen.into_iter().skip(number - 1).step_by(count).collect();
        }
        for index in sources_of(&chosen, artifacts) {
            artifacts[index].involvement = Involvement::Built;
        }
        for index in chosen {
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
