//! `rewrite`, `ignore` and `keep`: the paths at which the user overrides a step's own verdict.

use std::collections::HashSet;

use krm_yaml::jsonpath::JsonPath;
use krm_yaml::{Path, Segment};

use super::paths;
use crate::config::Located;
use crate::diagnostic::{Result, Severity};
use crate::functions::step::Run;
use crate::stream::{Resource, ResourceId, Stream};

#[derive(Clone, Copy)]
pub struct OverridePaths<'a> {
    pub rewrite: &'a [Located<JsonPath>],
    pub ignore: &'a [Located<JsonPath>],
    pub keep: &'a [Located<JsonPath>],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Override {
    /// A doubtful mention changes.
    Rewrite,
    /// A doubtful mention stays, in silence.
    Ignore,
    /// Any mention stays, in silence.
    Keep,
}

impl Override {
    pub fn excuses(self) -> bool {
        matches!(self, Self::Ignore | Self::Keep)
    }
}

/// The fields of one resource that the paths match.
pub struct Overrides {
    rewritten: HashSet<Path>,
    ignored: HashSet<Path>,
    kept: HashSet<Path>,
}

impl OverridePaths<'_> {
    pub fn check_all_match(
        &self,
        stream: &Stream,
        selected: &[ResourceId],
        run: &mut Run<'_>,
    ) -> Result<()> {
        for path in self.rewrite.iter().chain(self.ignore).chain(self.keep) {
            if stream
                .manifests()
                .all(|(_, resource)| path.find(resource.root()).is_empty())
            {
                run.no_match(Severity::Error, |hint| {
                    paths::no_match(path, stream, selected, hint)
                })?;
            }
        }
        Ok(())
    }

    pub fn of(&self, resource: &Resource) -> Overrides {
        Overrides {
            rewritten: matches(self.rewrite, resource),
            ignored: matches(self.ignore, resource),
            kept: matches(self.keep, resource),
        }
    }

    /// Whether `ignore` or `keep` says that the user knows about this field.
    pub fn excuses(&self, resource: &Resource, field: &Path) -> bool {
        self.of(resource).at(field).is_some_and(Override::excuses)
    }

    pub fn keeps(&self, resource: &Resource, field: &[Segment]) -> bool {
        let mut kept = self.keep.iter().flat_map(|path| path.find(resource.root()));
        kept.any(|found| field.starts_with(&found.path))
    }
}

fn matches(paths: &[Located<JsonPath>], resource: &Resource) -> HashSet<Path> {
    paths
        .iter()
        .flat_map(|path| path.find(resource.root()))
        .map(|found| found.path)
        .collect()
}

impl Overrides {
    /// `keep` always wins. Otherwise the longer path does, so that `ignore` can carve a field out
    /// of `rewrite: [$]`.
    pub fn at(&self, field: &Path) -> Option<Override> {
        let mut path = field.clone();
        let mut overridden = None;
        loop {
            if self.kept.contains(&path) {
                return Some(Override::Keep);
            }
            if self.ignored.contains(&path) {
                overridden.get_or_insert(Override::Ignore);
            } else if self.rewritten.contains(&path) {
                overridden.get_or_insert(Override::Rewrite);
            }
            if path.is_empty() {
                return overridden;
            }
            path.pop();
        }
    }
}
