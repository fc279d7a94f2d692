//! The step's config, and the order of its work.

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
use crate::functions::step::{Build, Run, StepConfig, StreamStep};
use crate::stream::{ResourceId, Stream};

/// Changes images, by name or by registry.
#[derive(Deserialize, JsonSchema)]
pub struct Images(OneOrMany<Located<RuleConfig>>);

struct ImagesStep {
    rules: ImageRules,
}

impl StepConfig for Images {
    fn build(self, _: &Build<'_>) -> Result<Box<dyn StreamStep>> {
        let Self(OneOrMany(configs)) = self;
        Ok(Box::new(ImagesStep {
            rules: ImageRules::new(configs)?,
        }))
    }
}

impl StreamStep for ImagesStep {
    fn apply(&self, stream: &mut Stream, selected: &[ResourceId], run: &mut Run<'_>) -> Result<()> {
        let registries = self.known_registries(stream);
        let reports = Workers::for_resources(selected.len()).map_batches(selected, |ids| {
            let mut search = ImageSearch {
                rules: &self.rules,
                registries: &registries,
                report: ImageSearchResult::default(),
            };
            for &id in ids {
                search.visit(id, &stream[id]);
            }
            search.report
        });
        let mut report = ImageSearchResult::default();
        for later in reports {
            report.append(later);
        }
        run.sink.report_all(report.warnings);
        for wanted in self.rules.unmatched(report.matches) {
            run.no_match(Severity::Error, |_| no_match(wanted, &report.names))?;
        }
        report.edits.apply(stream)
    }
}

impl ImagesStep {
    /// The hosts that the rules spell out, and those that the stream's containers pull from.
    fn known_registries(&self, stream: &Stream) -> HashSet<String> {
        let mut hosts = HashSet::default();
        let rules = self.rules.by_registry.all();
        if rules.is_empty() {
            return hosts;
        }
        for (_, resource) in stream.manifests() {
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
        // A glob is no host, and so is never met.
        let spelt_out = rules
            .iter()
            .filter_map(|rule| rule.host.as_str().split('/').next());
        hosts.extend(spelt_out.map(str::to_owned));
        hosts
    }
}

fn no_match(wanted: &Located<String>, names: &BTreeSet<String>) -> Diagnostic {
    let near = match &nearest(wanted, names)[..] {
        [] => "there are no images".to_owned(),
        near => format!("nearest: {}", near.join(", ")),
    };
    Diagnostic::warning(format!("no image matches `{}`; {near}", wanted.value))
        .at(wanted.position.clone())
}
