//! `--kind`, `--name` and `-l` of `diff`, which narrow a report to some resources.

use std::collections::HashSet;

use clap::Args;
use krm_yaml::Node;

use crate::config;
use crate::diagnostic::Result;
use crate::diff::Sides;
use crate::stream::{Resource, Selector};

const HEADING: &str = "To compare only some resources";

#[derive(Args)]
pub struct FilterArgs {
    /// Only these kinds; globs work
    #[arg(long, value_delimiter = ',', help_heading = HEADING)]
    kind: Vec<String>,
    /// Only these names; globs work
    #[arg(long, value_delimiter = ',', help_heading = HEADING)]
    name: Vec<String>,
    /// Only resources with these labels, on either side
    #[arg(short = 'l', long, help_heading = HEADING)]
    selector: Option<String>,
}

pub struct ResourceFilter(Selector);

impl FilterArgs {
    /// `None` if no flag was given.
    pub fn selector(&self) -> Result<Option<ResourceFilter>> {
        let mut selector = Node::empty_map();
        for (key, globs) in [("kind", &self.kind), ("name", &self.name)] {
            if !globs.is_empty() {
                selector.insert(
                    key,
                    Node::seq(globs.iter().map(|glob| Node::string(glob.as_str()))),
                );
            }
        }
        if let Some(labels) = &self.selector {
            selector.insert("labels", Node::string(labels.as_str()));
        }
        let is_given = selector.value().has_children();
        is_given
            .then(|| config::read(selector.value()).map(ResourceFilter))
            .transpose()
    }
}

impl ResourceFilter {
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
