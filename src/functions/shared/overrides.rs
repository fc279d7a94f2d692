//! The `rewrite`, `ignore` and `keep` options of the `namespace` and `rename` steps.
//!
//! Those steps cannot always tell whether an old name in a string is a reference, and warn if they
//! are unsure. Each option lists JSONPaths at or below which the user decides instead. For example,
//! `ignore: [$.data.TITLE]` leaves that field as it is and silences its warning.

use std::collections::HashSet;

use krm_yaml::jsonpath::JsonPath;
use krm_yaml::{Path, Segment};

use super::paths;
use crate::config::Located;
use crate::diagnostic::{Result, Severity};
use crate::functions::step::Run;
use crate::stream::{Resource, Stream};

/// The JSONPaths that a step's config lists under each option.
#[derive(Clone, Copy)]
pub struct OverridePaths<'a> {
    pub rewrite: &'a [Located<JsonPath>],
    pub ignore: &'a [Located<JsonPath>],
    pub keep: &'a [Located<JsonPath>],
}

/// The option that applies to a field.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Override {
    /// Replace uncertain mentions as well as certain references.
    Rewrite,
    /// Leave uncertain mentions without a warning. Certain references are still updated.
    Ignore,
    /// Change nothing, not even a certain reference, and do not warn.
    Keep,
}

impl Override {
    /// Whether the user has accepted problems in the field, such as an outdated certificate.
    pub fn suppresses_problems(self) -> bool {
        matches!(self, Self::Ignore | Self::Keep)
    }
}

/// The fields of one resource that the [`OverridePaths`] match.
pub struct Overrides {
    rewritten: HashSet<Path>,
    ignored: HashSet<Path>,
    kept: HashSet<Path>,
}

impl OverridePaths<'_> {
    /// Fails if one of the paths matches nothing in any manifest, selected or not, unless the step
    /// is optional.
    pub fn check_all_match(&self, stream: &Stream, run: &mut Run<'_>) -> Result<()> {
        for path in self.rewrite.iter().chain(self.ignore).chain(self.keep) {
            if stream
                .manifests()
                .all(|(_, resource)| path.find(resource.root()).is_empty())
            {
                run.no_match(Severity::Error, |hint| {
                    let all = Vec::from_iter(stream.manifests().map(|(id, _)| id));
                    paths::no_match(path, stream, &all, hint)
                })?;
            }
        }
        Ok(())
    }

    /// Evaluates the paths against one resource.
    pub fn of(&self, resource: &Resource) -> Overrides {
        Overrides {
            rewritten: matches(self.rewrite, resource),
            ignored: matches(self.ignore, resource),
            kept: matches(self.keep, resource),
        }
    }

    /// Whether `ignore` or `keep` covers the field, so that problems in it are not reported.
    pub fn suppresses_problems(&self, resource: &Resource, field: &Path) -> bool {
        self.of(resource)
            .at(field)
            .is_some_and(Override::suppresses_problems)
    }

    /// Whether `keep` matches the field or one of its ancestors.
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
    /// Returns the option that covers `field`, if any. `keep` always wins. Otherwise the longest
    /// path wins, so that `ignore` can exempt a field from `rewrite: [$]`.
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

#[cfg(test)]
mod tests {
    use super::*;

    fn path(dotted: &'static str) -> Path {
        Path::of(&dotted.split('.').collect::<Vec<_>>())
    }

    #[test]
    fn keep_wins_and_otherwise_the_longest_path() {
        let overrides = Overrides {
            rewritten: ["data", "data.a.b", "data.both", "spec.a"].map(path).into(),
            ignored: ["data.a", "data.both"].map(path).into(),
            kept: [path("spec")].into(),
        };
        let cases = [
            ("metadata.name", None),
            ("data.other", Some(Override::Rewrite)),
            ("data.a.other", Some(Override::Ignore)),
            ("data.a.b", Some(Override::Rewrite)),
            ("data.both", Some(Override::Ignore)),
            ("spec.a", Some(Override::Keep)),
        ];
        for (field, expected) in cases {
            assert_eq!(overrides.at(&path(field)), expected, "{field}");
        }
    }
}
