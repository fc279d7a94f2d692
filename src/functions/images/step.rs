//! The entry point of the `images` step.
//!
//! It searches the selected resources in parallel batches and joins the results in order. It then
//! reports the warnings, fails if a rule matched no image, and only after that edits the stream.

use std::collections::BTreeSet;

use krm_yaml::parallel::Workers;
use schemars::JsonSchema;
use serde::Deserialize;

use super::config::RuleConfig;
use super::registries::KnownRegistries;
use super::rules::ImageRules;
use super::search::{ImageSearch, ImageSearchResult};
use crate::config::{Located, OneOrMany};
use crate::diagnostic::{Diagnostic, Result, Severity, nearest};
use crate::functions::step::{Build, Place, Run, StepConfig, StreamStep};
use crate::stream::{ResourceId, Stream, Within};

/// Changes container images, by name or by registry. Each rule has either `name` with `newName`,
/// `newTag` or `digest`, or `registry` with `newRegistry`.
///
/// ```yaml
/// - images:
///     - {name: nginx, newTag: "1.27"}
///     - {registry: "*", newRegistry: mirror.example.com}
/// ```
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
        let part = self.is_one_part.then_some(selected);
        let registries = KnownRegistries::new(&self.rules.by_registry, stream, part);
        // A `select` can name local config, in which the stream does not search for mentions.
        let has_only_manifests = run.selection.select().is_none();
        let mentioning = has_only_manifests
            .then(|| self.mentioning_rules(stream, selected))
            .flatten();
        let mut result = self.search(
            stream,
            mentioning.as_deref().unwrap_or(selected),
            &registries,
        );
        // An image that an earlier run changed also counts as a match, and the hint for a rule
        // without one needs all images.
        if mentioning.is_some()
            && !run.is_optional
            && self.rules.unmatched(&result.matches).next().is_some()
        {
            result = self.search(stream, selected, &registries);
        }
        let unmatched: Vec<_> = self.rules.unmatched(&result.matches).collect();
        run.sink.report_all(result.warnings);
        for wanted in unmatched {
            run.no_match(Severity::Error, |_| no_match(wanted, &result.names))?;
        }
        for Place { id, path } in result.removals {
            stream.remove_field(id, &path);
        }
        result.edits.apply(stream)
    }
}

impl ImagesStep {
    /// Those of many selected resources that may hold an image that a rule changes. An overlay may
    /// have a thousand such steps. `None` if the rules do not narrow them.
    fn mentioning_rules(
        &self,
        stream: &Stream,
        selected: &[ResourceId],
    ) -> Option<Vec<ResourceId>> {
        const FEW: usize = 64;
        if selected.len() <= FEW || self.is_one_part {
            return None;
        }
        let mut found = stream.mentioning(self.rules.search_terms()?, Within::Text);
        let position = |id: &ResourceId| stream.position(*id);
        found.retain(|id| {
            selected
                .binary_search_by_key(&position(id), position)
                .is_ok()
        });
        (found.len() < selected.len()).then_some(found)
    }

    fn search<'a>(
        &'a self,
        stream: &Stream,
        ids: &[ResourceId],
        registries: &KnownRegistries<'_>,
    ) -> ImageSearchResult<'a> {
        let batch_results = Workers::for_resources(ids.len()).map_batches(ids, |ids| {
            let mut search = ImageSearch {
                rules: &self.rules,
                registries,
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
        result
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
