//! `--kind`, `--name` and `-l` of `diff`, which narrow a report to some resources.

use std::collections::HashSet;

use super::select::SelectArgs;
use crate::diagnostic::Result;
use crate::diff::Sides;
use crate::stream::{Resource, Selector};

pub struct ResourceFilter(Selector);

impl ResourceFilter {
    /// `None` if no flag was given.
    pub fn of(args: &SelectArgs) -> Result<Option<Self>> {
        Ok(args.read()?.map(Self))
    }

    /// Keeps each resource that matches on either side, so that one which loses a label does not
    /// seem to be removed.
    pub fn narrow(&self, sides: &mut Sides) {
        let name = |resource: &Resource| resource.identity().with_namespace();
        let all = sides.old.iter().chain(&sides.new);
        let matching = all.filter(|resource| self.0.matches(resource).unwrap_or(false));
        let kept: HashSet<_> = matching.map(name).collect();
        sides.old.retain(|resource| kept.contains(&name(resource)));
        sides.new.retain(|resource| kept.contains(&name(resource)));
    }
}
