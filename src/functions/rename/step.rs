//! The config and entry point of the `rename` step, as in `rename: {prefix: blue-}`.
//!
//! The step computes the new names, and then searches the whole stream, selected or not, for
//! references to the old ones. The search runs in parallel batches. All edits are made at the end,
//! so that every reference is resolved against the old names.

use foldhash::{HashMap, HashMapExt};
use krm_kube::sealed_secrets;
use krm_yaml::jsonpath::JsonPath;
use krm_yaml::parallel::Workers;
use krm_yaml::{Path, Segment, Value};
use schemars::JsonSchema;
use serde::Deserialize;

use super::names::Naming;
use super::renames::Renames;
use super::rewriter::{Addresses, NameRewriter};
use super::{claims, earlier_run, fields};
use crate::config::{Located, OneOrMany};
use crate::diagnostic::{Error, Result, Severity, Sink};
use crate::functions::computed_key::{ComputedKey, key_at};
use crate::functions::shared::overrides::OverridePaths;
use crate::functions::shared::reference_updater::ReferenceUpdater;
use crate::functions::shared::text_edits::TextEdits;
use crate::functions::step::{Build, BuiltPart, Run, StepConfig, StreamStep};
use crate::stream::{ResourceId, Stream};

/// Renames resources, and updates the references to them. Give `name`, or `prefix` and `suffix`.
///
/// ```yaml
/// - select: {kind: ConfigMap}
///   rename: {prefix: blue-}
/// ```
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rename {
    /// The whole new name.
    name: Option<String>,
    /// Text to put before each name.
    prefix: Option<String>,
    /// Text to put after each name.
    suffix: Option<String>,
    /// Whether to update text that is certainly the address of a renamed Service or pod. Default:
    /// true.
    addresses: Option<bool>,
    /// JSONPaths under which an old name is replaced wherever it is a whole word, instead of
    /// getting a warning.
    #[serde(default)]
    rewrite: OneOrMany<Located<JsonPath>>,
    /// JSONPaths under which a possible reference stays as it is, without a warning.
    #[serde(default)]
    ignore: OneOrMany<Located<JsonPath>>,
    /// JSONPaths under which nothing changes, not even a certain reference.
    #[serde(default)]
    keep: OneOrMany<Located<JsonPath>>,
}

struct RenameStep {
    naming: Naming,
    addresses: Addresses,
    rewrite: OneOrMany<Located<JsonPath>>,
    ignore: OneOrMany<Located<JsonPath>>,
    keep: OneOrMany<Located<JsonPath>>,
}

impl StepConfig for Rename {
    fn computed_key(path: &[Segment], _: Value<'_>) -> ComputedKey {
        match key_at(path, 0) {
            "name" | "prefix" | "suffix" => ComputedKey::Unchecked,
            _ => ComputedKey::FIXED,
        }
    }

    fn build(self, _: &Build<'_>) -> Result<Box<dyn StreamStep>> {
        Ok(Box::new(RenameStep {
            naming: Naming::new(self.name, self.prefix, self.suffix)?,
            addresses: if self.addresses.unwrap_or(true) {
                Addresses::Update
            } else {
                Addresses::Leave
            },
            rewrite: self.rewrite,
            ignore: self.ignore,
            keep: self.keep,
        }))
    }
}

impl StreamStep for RenameStep {
    fn apply(&self, stream: &mut Stream, selected: &[ResourceId], run: &mut Run<'_>) -> Result<()> {
        self.apply_together(
            &[BuiltPart {
                step: self,
                selected,
            }],
            stream,
            run,
        )
    }

    // The parts differ only in their `naming`.
    fn apply_together(
        &self,
        parts: &[BuiltPart<'_>],
        stream: &mut Stream,
        run: &mut Run<'_>,
    ) -> Result<()> {
        let overrides = self.overrides();
        overrides.check_all_match(stream, run)?;
        let mut name_edits = TextEdits::default();
        let mut new_names = HashMap::default();
        for (step, selected) in BuiltPart::as_type::<Self>(parts) {
            new_names.extend(step.new_names(stream, selected, &mut name_edits, run)?);
        }
        let renames = Renames::new(stream, new_names, run.catalog);

        let referrers = renames.possible_referrers();
        let batches = Workers::for_resources(referrers.len()).map_batches(&referrers, |ids| {
            let mut sink = run.sink.fork();
            (self.find_reference_edits(ids, &renames, &mut sink), sink)
        });
        let mut updater = ReferenceUpdater::new(overrides);
        for (of_batch, sink) in batches {
            run.sink.join(sink);
            updater.append(of_batch);
        }
        claims::warn_about_lost_claims(&referrers, &renames, overrides, run.sink);
        // `renames` borrows the stream, which is about to be edited.
        drop(renames);
        updater.apply(stream)?;
        name_edits.apply(stream)
    }

    fn follows_references(&self) -> bool {
        true
    }
}

impl RenameStep {
    fn overrides(&self) -> OverridePaths<'_> {
        OverridePaths {
            rewrite: &self.rewrite,
            ignore: &self.ignore,
            keep: &self.keep,
        }
    }

    /// Collects the edits to references in the resources `ids`: first in fields that are meant for
    /// a name, then in all other text.
    fn find_reference_edits(
        &self,
        ids: &[ResourceId],
        renames: &Renames<'_>,
        sink: &mut Sink,
    ) -> ReferenceUpdater<'_> {
        let mut updater = ReferenceUpdater::new(self.overrides());
        for &id in ids {
            let resource = &renames.stream[id];
            let rewriter = NameRewriter {
                renames,
                id,
                resource,
                addresses: self.addresses,
                fields: fields::update_references(
                    id,
                    renames,
                    self.overrides(),
                    &mut updater,
                    sink,
                ),
            };
            updater.scan(id, resource, &rewriter, sink);
        }
        updater
    }

    /// Returns the new name of each resource whose name changes, and queues the edits to
    /// `metadata.name` and `metadata.generateName` in `edits`. Fails for an invalid name, or a
    /// SealedSecret that would no longer decrypt.
    fn new_names(
        &self,
        stream: &Stream,
        selected: &[ResourceId],
        edits: &mut TextEdits,
        run: &mut Run<'_>,
    ) -> Result<HashMap<ResourceId, String>> {
        let name_field = Path::of(&["metadata", "name"]);
        let mut new_names = HashMap::with_capacity(selected.len());
        let mut errors = Vec::new();
        let mut selected = selected.to_vec();
        selected.retain(|&id| !self.overrides().keeps(&stream[id], &name_field));
        let already_renamed = earlier_run::already_renamed(&self.naming, stream, &selected, run);
        selected.retain(|id| !already_renamed.contains(id));
        let version = run.catalog.kube_version;
        let names = Workers::for_resources(selected.len())
            .map(&selected, |&id| self.naming.new_name(&stream[id], version));
        for (id, new_name) in selected.into_iter().zip(names) {
            let resource = &stream[id];
            if let Some(generate_name) = self.naming.new_generate_name(resource) {
                edits.push(id, Path::of(&["metadata", "generateName"]), generate_name);
            }
            if let Some(new) = new_name? {
                if sealed_secrets::is_sealed_for_name(resource.object())
                    && !self
                        .overrides()
                        .suppresses_problems(resource, &sealed_secrets::encrypted_field())
                {
                    errors.push(resource.diagnostic(
                        Severity::Error,
                        &name_field,
                        sealed_secrets::advice("name"),
                    ));
                }
                edits.push(id, name_field.clone(), new.clone());
                new_names.insert(id, new);
            }
        }
        Error::if_any(errors)?;
        Ok(new_names)
    }
}
