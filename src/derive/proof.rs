//! The last stage of `derive`: writes the overlay as YAML and runs it on the old manifests, to
//! prove that it gives exactly the new ones.
//!
//! There are four ways to patch a resource (`PatchMethod`), from most to least readable: by steps
//! that it shares with others, by steps of its own, by a JSON patch of whole fields, and by dropping
//! it and adding the new version. A resource that comes out wrong moves to the next one, and the
//! overlay is run again. No overlay is returned unless it has passed.

use foldhash::HashSet;
use indexmap::IndexMap;
use krm_yaml::{Node, SourceText};

use super::patches::{self, ResourceEdits};
use super::progress::DeriveProgress;
use super::trial;
use crate::diagnostic::{Diagnostic, Error, Result, Severity, Sink};
use crate::stream::write::{self, Grouping, Style};
use crate::stream::{Resource, ResourceOrigin, read};

/// What is needed to write the overlay and check it.
pub struct Proof<'a> {
    /// The steps chosen so far, and the `pairs` of an old resource and its new version (`target`).
    pub progress: &'a DeriveProgress<'a>,
    pub old: &'a [Resource],
    pub new: &'a [&'a Resource],
    /// The new resources that have no counterpart on the old side.
    pub added: &'a [&'a Resource],
}

pub struct ExactOverlay {
    pub text: String,
    /// Whether the new side has errors that the old lacks, so that the overlay turns validation off.
    pub skips_validation: bool,
}

/// The result of running the overlay once.
struct TrialResult {
    /// The resources that differ from the new side, or that only one of the two has.
    wrong: Vec<Resource>,
    /// Whether `run` would refuse the output as invalid.
    is_refused: bool,
}

impl Proof<'_> {
    /// Runs the overlay, and moves the resources that come out wrong to their next patch method,
    /// until none is wrong or no method is left.
    pub fn exact_overlay(&self, mut resource_edits: Vec<ResourceEdits>) -> Result<ExactOverlay> {
        loop {
            let mut config = self.config(&resource_edits);
            let outcome = self.try_out(&krm_yaml::write::yaml(config.value()));
            let wrong: HashSet<_> = match &outcome {
                Ok(TrialResult { wrong, is_refused }) if wrong.is_empty() => {
                    if *is_refused && let Some(spec) = config.at_mut(&["spec".into()]) {
                        spec.insert("validate", Node::plain("false"));
                        spec.move_key_after("steps", "validate");
                    }
                    return Ok(ExactOverlay {
                        text: krm_yaml::write::yaml(config.value()),
                        skips_validation: *is_refused,
                    });
                }
                Ok(TrialResult { wrong, .. }) => wrong.iter().map(ResourceKey::of).collect(),
                Err(error) => error
                    .diagnostics()
                    .iter()
                    .filter_map(ResourceKey::in_message)
                    .collect(),
            };
            let mut has_changed = false;
            for edits in &mut resource_edits {
                let new_version = self.progress.pairs[edits.pair_index].target;
                // If an error names no resource, all of them move to their next method.
                if (wrong.is_empty() || wrong.contains(&ResourceKey::of(new_version)))
                    && let Some(next) = edits.method.next()
                {
                    edits.method = next;
                    has_changed = true;
                }
            }
            if !has_changed {
                return Err(failure(outcome.map(|result| result.wrong)));
            }
        }
    }

    /// The whole overlay, with the present patch methods.
    fn config(&self, resource_edits: &[ResourceEdits]) -> Node {
        let mut steps = self.progress.steps.clone();
        steps.extend(patches::steps(resource_edits, self.progress));
        let added = self.added.iter().map(|resource| resource.standalone());
        steps.extend(patches::add_step(added.collect()));
        let mut config = trial::config_of(&steps);
        config.insert("metadata", Node::map([("name", Node::string("derived"))]));
        config.move_key_after("metadata", "kind");
        config
    }

    /// Runs the overlay from its text, and reads the output from its text, as a user would.
    fn try_out(&self, overlay: &str) -> Result<TrialResult> {
        let documents = krm_yaml::parse(&SourceText::new(
            "(the derived overlay)",
            overlay.to_owned(),
        ))?;
        let config = documents
            .first()
            .map_or_else(Node::null, |document| document.root().to_node());
        let (stream, is_refused) = self
            .progress
            .trial
            .run_and_check(config, self.old.to_vec())?;
        let output = write::text(stream.resources(), Grouping::AsRead, Style::Yaml)?;
        let documents = krm_yaml::parse(&SourceText::new("(its output)", output))?;
        let got = read::resources(
            documents,
            ResourceOrigin::unnamed(),
            read::ResourceLists::Keep,
            &mut Sink::default(),
        );

        let mut wanted: IndexMap<ResourceKey, Vec<&Resource>> = IndexMap::new();
        for &resource in self.new {
            wanted
                .entry(ResourceKey::of(resource))
                .or_default()
                .push(resource);
        }
        let mut wrong = Vec::new();
        for resource in got.into_iter().filter(Resource::is_manifest) {
            let root = resource.standalone();
            let candidates = wanted.entry(ResourceKey::of(&resource)).or_default();
            match candidates
                .iter()
                .position(|wanted| wanted.standalone() == root)
            {
                Some(index) => _ = candidates.swap_remove(index),
                None if candidates.is_empty() => wrong.push(resource),
                None => wrong.push(candidates.swap_remove(0).clone()),
            }
        }
        wrong.extend(wanted.into_values().flatten().cloned());
        Ok(TrialResult { wrong, is_refused })
    }
}

/// Identifies a resource without its API group, which error messages do not give.
#[derive(PartialEq, Eq, Hash)]
struct ResourceKey {
    kind: String,
    namespace: String,
    name: String,
}

impl ResourceKey {
    fn of(resource: &Resource) -> Self {
        let identity = resource.identity();
        Self {
            kind: identity.kind().to_owned(),
            namespace: identity.namespace().to_owned(),
            name: identity.name_or_generate_name().to_owned(),
        }
    }

    fn in_message(diagnostic: &Diagnostic) -> Option<Self> {
        let resource = diagnostic.resource()?;
        Some(Self {
            kind: resource.kind().to_owned(),
            namespace: resource.namespace().unwrap_or_default().to_owned(),
            name: resource.name().to_owned(),
        })
    }
}

/// The error for when no patch method is left, from the result of the last run.
fn failure(outcome: Result<Vec<Resource>>) -> Error {
    const FAILURE: &str = "no overlay was found that gives exactly the new side";
    let diagnostics = match outcome {
        Ok(wrong) => {
            let message =
                format!("{FAILURE}; leave this resource out of both sides, and change it by hand");
            let error =
                |resource: &Resource| resource.diagnostic(Severity::Error, &[], message.as_str());
            wrong.iter().map(error).collect()
        }
        Err(error) => {
            let summary = Diagnostic::new(
                Severity::Error,
                format!("{FAILURE}; the last one tried fails as above"),
            );
            error
                .into_diagnostics()
                .into_iter()
                .chain([summary])
                .collect()
        }
    };
    Error::from_diagnostics(diagnostics)
}
