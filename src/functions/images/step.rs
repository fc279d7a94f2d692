//! The entry point of the `images` step.
//!
//! It searches the selected resources in parallel batches and joins the results in order. It then
//! reports the warnings, fails if a rule matched no image, and only after that edits the stream.

use std::collections::BTreeSet;

use foldhash::HashSet;
use krm_kube::image::{self, Image};
use krm_kube::pods;
use krm_yaml::parallel::Workers;
use schemars::JsonSchema;
use serde::Deserialize;

use super::config::RuleConfig;
use super::rules::ImageRules;
use super::search::{ImageSearch, ImageSearchResult};
use crate::config::{Located, OneOrMany};
use crate::diagnostic::{Diagnostic, Result, Severity, nearest};
use crate::functions::step::{Build, Place, Run, StepConfig, StreamStep};
use crate::stream::{Resource, ResourceId, Stream};

/// Changes images, by name or by registry.
#[derive(Deserialize, JsonSchema)]
pub struct Images(OneOrMany<Located<RuleConfig>>);

struct ImagesStep {
    rules: ImageRules,
    /// Whether the rules were computed for just some of the selected resources.
    is_one_part: bool,
}

impl StepConfig for Images {
    fn build(self, build: &Build<'_>) -> Result<Box<dyn StreamStep>> {
        let Self(OneOrMany(configs)) = self;
        Ok(Box::new(ImagesStep {
            rules: ImageRules::new(configs)?,
            is_one_part: build.computed_for.is_some(),
        }))
    }
}

impl StreamStep for ImagesStep {
    fn apply(&self, stream: &mut Stream, selected: &[ResourceId], run: &mut Run<'_>) -> Result<()> {
        // One of many parts must not read the whole stream.
        let registries = if self.is_one_part {
            self.known_registries(selected.iter().map(|&id| &stream[id]))
        } else {
            self.known_registries(stream.manifests().map(|(_, resource)| resource))
        };
        let batch_results = Workers::for_resources(selected.len()).map_batches(selected, |ids| {
            let mut search = ImageSearch {
                rules: &self.rules,
                registries: &registries,
                result: ImageSearchResult::default(),
            };
            for &id in ids {
                search.visit(id, &stream[id]);
            }
            search.result
        });
        let mut result = ImageSearchResult::default();
        for batch in batch_results {
            result.append(batch);
        }
        run.sink.report_all(result.warnings);
        for wanted in self.rules.unmatched(result.matches) {
            run.no_match(Severity::Error, |_| no_match(wanted, &result.names))?;
        }
        for Place { id, path } in result.removals {
            stream.remove_field(id, &path);
        }
        result.edits.apply(stream)
    }
}

impl ImagesStep {
    /// Returns the hosts that are known to be registries: those that the rules name, and those that
    /// containers of `resources` pull from. The search uses them to warn about a registry that is
    /// named outside an image. The set is empty if there are no registry rules.
    fn known_registries<'a>(
        &self,
        resources: impl Iterator<Item = &'a Resource>,
    ) -> HashSet<String> {
        let mut hosts = HashSet::default();
        let rules = self.rules.by_registry.all();
        if rules.is_empty() {
            return hosts;
        }
        for resource in resources {
            for container in pods::specs(resource.object())
                .iter()
                .flat_map(pods::containers)
            {
                let image = Image::split(container.value.get("image").raw_text());
                let host = image.registry().unwrap_or(image::DOCKER_HUB);
                if !hosts.contains(host) {
                    hosts.insert(host.to_owned());
                }
            }
        }
        // A glob such as `*.io` is added too, which is harmless because no host equals it.
        let named_in_rules = rules
            .iter()
            .filter_map(|rule| rule.host.as_str().split('/').next());
        hosts.extend(named_in_rules.map(str::to_owned));
        hosts
    }
}

/// Builds the diagnostic for a rule that matched no image, and suggests the nearest of `names`.
fn no_match(wanted: &Located<String>, names: &BTreeSet<String>) -> Diagnostic {
    let near = match &nearest(wanted, names)[..] {
        [] => "there are no images".to_owned(),
        near => format!("nearest: {}", near.join(", ")),
    };
    Diagnostic::warning(format!("no image matches `{}`; {near}", wanted.value))
        .at(wanted.position.clone())
}
