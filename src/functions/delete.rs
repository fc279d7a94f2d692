//! The `delete` step.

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
        if let Some(strings) = &self.r#in {
            return self.delete_inside(strings, stream, selected, run);
        }
        let roots: Vec<_> = selected.iter().map(|&id| stream[id].root()).collect();
        let matches = self.matches(&roots, run, |path, hint| {
            paths::no_match(path, stream, selected, hint)
        })?;
        for (&id, fields) in selected.iter().zip(matches) {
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
    fn delete_inside(
        &self,
        strings: &Located<JsonPath>,
        stream: &mut Stream,
        selected: &[ResourceId],
        run: &mut Run<'_>,
    ) -> Result<()> {
        let documents = embedded::open_all(strings, Severity::Warning, stream, selected, run)?;
        if documents.is_empty() {
            return Ok(());
        }
        let roots: Vec<_> = documents
            .iter()
            .map(|document| document.root.value())
            .collect();
        let matches = self.matches(&roots, run, |path, hint| {
            embedded::no_match(path, &documents, hint)
        })?;
        for (document, fields) in documents.iter().zip(matches) {
            let mut root = document.root.clone();
            for field in fields {
                root.remove(&field);
            }
            document.write(&root, stream)?;
        }
        Ok(())
    }

    /// What to remove from each root: the last first, so that no removal shifts another's index.
    fn matches(
        &self,
        roots: &[Value<'_>],
        run: &mut Run<'_>,
        no_match: impl Fn(&Located<JsonPath>, Hint) -> Diagnostic,
    ) -> Result<Vec<Vec<Path>>> {
        let mut matches = vec![Vec::new(); roots.len()];
        let workers = Workers::for_resources(roots.len());
        for path in self.path.iter() {
            let mut has_matched = false;
            let of_each_root = workers.map(roots, |root| path.find(*root));
            for (of_root, fields) in of_each_root.into_iter().zip(&mut matches) {
                for found in of_root {
                    if found.path.is_empty() && self.r#in.is_none() {
                        return Err(path
                            .error("`$` is the whole resource; use the `drop` step to remove it"));
                    } else if found.path.is_empty() {
                        return Err(path.error("`$` is the whole string; delete that without `in`"));
                    }
                    fields.push(found.path);
                    has_matched = true;
                }
            }
            if !has_matched {
                run.no_match(Severity::Warning, |hint| no_match(path, hint))?;
            }
        }
        for fields in &mut matches {
            fields.sort_unstable_by(|left, right| right.cmp(left));
            fields.dedup();
        }
        Ok(matches)
    }
}
