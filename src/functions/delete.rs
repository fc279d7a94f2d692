//! The `delete` step, which removes the keys and list items that JSONPaths match, as in
//! `delete: {path: $.spec.replicas}`.
//!
//! With `in`, it deletes from a YAML or JSON document held in a string. A path that matches nothing
//! is only a warning, so that the step can run again on its own output.

use krm_yaml::jsonpath::JsonPath;
use krm_yaml::parallel::Workers;
use krm_yaml::{Path, Value};
use schemars::JsonSchema;
use serde::Deserialize;

use super::shared::{embedded, paths};
use super::step::{Build, Run, StepConfig, StreamStep};
use crate::config::{Located, OneOrMany};
use crate::diagnostic::{Diagnostic, Hint, Result, Severity};
use crate::stream::{ResourceId, Stream};

/// Removes keys and list items.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Delete {
    /// One path or a list of them.
    path: OneOrMany<Located<JsonPath>>,
    /// Makes the paths start at the YAML or JSON document in this string.
    r#in: Option<Located<JsonPath>>,
}

impl StepConfig for Delete {
    fn build(self, _: &Build<'_>) -> Result<Box<dyn StreamStep>> {
        Ok(Box::new(self))
    }
}

impl StreamStep for Delete {
    fn apply(&self, stream: &mut Stream, selected: &[ResourceId], run: &mut Run<'_>) -> Result<()> {
        if let Some(string_path) = &self.r#in {
            return self.delete_inside(string_path, stream, selected, run);
        }
        let roots: Vec<_> = selected.iter().map(|&id| stream[id].root()).collect();
        let fields_by_root = self.fields_to_remove(&roots, run, |path, hint| {
            paths::no_match(path, stream, selected, hint)
        })?;
        for (&id, fields) in selected.iter().zip(fields_by_root) {
            for field in fields {
                stream.remove_field(id, &field);
            }
        }
        Ok(())
    }

    fn no_match_severity(&self) -> Severity {
        Severity::Warning
    }
}

impl Delete {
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
            for field in fields {
                root.remove(&field);
            }
            document.write(&root, stream)?;
        }
        Ok(())
    }

    /// Returns the fields to remove from each of `roots`. They are sorted last first, so that
    /// removing one list item does not shift the index of another. `no_match` builds the warning
    /// for a path that matches in no root.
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
                    if found.path.is_empty() && self.r#in.is_none() {
                        return Err(path
                            .error("`$` is the whole resource; use the `drop` step to remove it"));
                    } else if found.path.is_empty() {
                        let message =
                            "`$` is the whole string; to delete it, give its path without `in`";
                        return Err(path.error(message));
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
            fields.sort_unstable_by(|left, right| right.cmp(left));
            fields.dedup();
        }
        Ok(fields_by_root)
    }
}
