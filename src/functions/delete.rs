//! The `delete` step, which removes the keys and list items that JSONPaths match, as in
//! `delete: {path: $.spec.replicas}`.
//!
//! With `in`, it deletes from a YAML or JSON document held in a string. A path that matches nothing
//! is only a warning, so that the step can run again on its own output.

use krm_yaml::jsonpath::JsonPath;
use krm_yaml::parallel::Workers;
use krm_yaml::{Path, Segment, Value};
use schemars::JsonSchema;
use serde::Deserialize;

use super::computed_key::{ComputedKey, key_at};
use super::shared::places::{self, At, Places};
use super::shared::{embedded, paths};
use super::step::{Build, Place, Run, StepConfig, StreamStep};
use crate::config::{Located, OneOrMany};
use crate::diagnostic::{Diagnostic, Hint, Result, Severity};
use crate::stream::{ResourceId, Stream};

/// Removes keys and list items from resources.
///
/// ```yaml
/// - select: {kind: Deployment}
///   delete: {path: $.spec.replicas}
/// ```
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Delete {
    /// The JSONPaths of what to remove.
    path: OneOrMany<Located<JsonPath>>,
    /// A JSONPath to a string that holds one YAML or JSON document. `path` then starts at that
    /// document.
    r#in: Option<Located<JsonPath>>,
    /// Makes `path` start at each pod spec, pod template or container, in any kind of resource.
    at: Option<At>,
    /// A CEL condition. Only the resources, or the places under `at`, that meet it are changed.
    r#where: Option<Located<String>>,
}

struct DeleteStep {
    path: OneOrMany<Located<JsonPath>>,
    r#in: Option<Located<JsonPath>>,
    places: Places,
}

impl StepConfig for Delete {
    fn computed_key(path: &[Segment], _: Value<'_>) -> ComputedKey {
        ComputedKey::of_place_key(key_at(path, 0))
    }

    fn build(self, build: &Build<'_>) -> Result<Box<dyn StreamStep>> {
        places::check_not_both(self.at, self.r#in.as_ref())?;
        Ok(Box::new(DeleteStep {
            places: Places::new(self.at, self.r#where.as_ref(), build)?,
            path: self.path,
            r#in: self.r#in,
        }))
    }
}

impl StreamStep for DeleteStep {
    fn places(
        &self,
        stream: &Stream,
        selected: &[ResourceId],
        run: &mut Run<'_>,
    ) -> Result<Vec<Place>> {
        self.places
            .find(stream, selected, Some(Severity::Warning), run)
    }

    fn apply(&self, stream: &mut Stream, selected: &[ResourceId], run: &mut Run<'_>) -> Result<()> {
        let found = self.places(stream, selected, run)?;
        if found.is_empty() && self.places.is_restricted() {
            return Ok(());
        }
        if let Some(string_path) = &self.r#in {
            let ids: Vec<_> = found.iter().map(|place| place.id).collect();
            return self.delete_inside(string_path, stream, &ids, run);
        }
        let roots: Vec<_> = found.iter().map(|place| place.value(stream)).collect();
        let fields_by_root = self.fields_to_remove(&roots, run, |path, hint| {
            paths::no_match_in(path, roots.iter().copied(), hint)
        })?;
        let mut removals = Vec::new();
        for (place, fields) in found.iter().zip(fields_by_root) {
            removals.extend(fields.iter().map(|field| Place {
                id: place.id,
                path: place.path.concat(field),
            }));
        }
        Place::reverse_within_resources(&mut removals);
        stream.edit_each(&removals, |resource, removal| {
            resource.remove(&removal.path);
            Ok(())
        })
    }

    fn no_match_severity(&self) -> Severity {
        Severity::Warning
    }
}

impl DeleteStep {
    /// Deletes from the documents embedded in the strings at `string_path`, which is the step's
    /// `in`.
    fn delete_inside(
        &self,
        string_path: &Located<JsonPath>,
        stream: &mut Stream,
        selected: &[ResourceId],
        run: &mut Run<'_>,
    ) -> Result<()> {
        let documents = embedded::open_all(string_path, Severity::Warning, stream, selected, run)?;
        if documents.is_empty() {
            return Ok(());
        }
        let roots: Vec<_> = documents
            .iter()
            .map(|document| document.root.value())
            .collect();
        let fields_by_root = self.fields_to_remove(&roots, run, |path, hint| {
            embedded::no_match(path, &documents, hint)
        })?;
        for (document, fields) in documents.iter().zip(fields_by_root) {
            let mut root = document.root.clone();
            // Last first, so that removing an item does not shift the index of another.
            for field in fields.iter().rev() {
                root.remove(field);
            }
            document.write(&root, stream)?;
        }
        Ok(())
    }

    /// Fails for the path `$`, unless that is a container.
    fn check_may_delete_root(&self, path: &Located<JsonPath>) -> Result<()> {
        Err(path.error(match (self.places.at, &self.r#in) {
            (Some(At::Container), _) => return Ok(()),
            (Some(_), _) => "`$` is the whole pod; use the `drop` step to remove its resource",
            (None, None) => "`$` is the whole resource; use the `drop` step to remove it",
            (None, Some(_)) => "`$` is the whole string; to delete it, give its path without `in`",
        }))
    }

    /// Returns the sorted fields to remove from each of `roots`. `no_match` builds the warning for a
    /// path that matches in no root.
    fn fields_to_remove(
        &self,
        roots: &[Value<'_>],
        run: &mut Run<'_>,
        no_match: impl Fn(&Located<JsonPath>, Hint) -> Diagnostic,
    ) -> Result<Vec<Vec<Path>>> {
        let mut fields_by_root = vec![Vec::new(); roots.len()];
        let workers = Workers::for_resources(roots.len());
        for path in self.path.iter() {
            let mut has_matched = false;
            let matches_by_root = workers.map(roots, |root| path.find(*root));
            for (root_matches, fields) in matches_by_root.into_iter().zip(&mut fields_by_root) {
                for found in root_matches {
                    if found.path.is_empty() {
                        self.check_may_delete_root(path)?;
                    }
                    fields.push(found.path);
                    has_matched = true;
                }
            }
            if !has_matched {
                run.no_match(Severity::Warning, |hint| no_match(path, hint))?;
            }
        }
        for fields in &mut fields_by_root {
            fields.sort_unstable();
            fields.dedup();
        }
        Ok(fields_by_root)
    }
}
