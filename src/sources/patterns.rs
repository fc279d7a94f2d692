//! The files and globs of `files` and `templates`.

use indexmap::IndexMap;
use krm_yaml::Value;
use schemars::JsonSchema;
use serde::Deserialize;

use super::setup::{Environment, OnError, Setup};
use crate::config::{Located, OneOrMany};
use crate::diagnostic::{Diagnostic, Error, Result, Sink};
use crate::fs::names;
use crate::stream::{Resource, ResourceOrigin, read};

/// Files or globs, relative to this config. Templates see `${{ params.NAME }}`.
#[derive(Deserialize, JsonSchema)]
pub struct FilePatterns(OneOrMany<Located<String>>);

/// A file's name in the sandbox, and the pattern that gave it.
pub struct MatchedFile<'a> {
    pub name: String,
    pub pattern: &'a Located<String>,
}

impl FilePatterns {
    pub fn read(body: Value<'_>, setup: &Setup<'_>) -> Result<Self> {
        let Self(mut patterns) = setup.read(body)?;
        for pattern in &mut patterns.0 {
            pattern.value = setup.name_of(pattern);
        }
        Ok(Self(patterns))
    }

    /// Each file once, in order.
    pub fn expand(
        &self,
        environment: &Environment<'_>,
        errors: &mut Vec<Diagnostic>,
    ) -> Vec<MatchedFile<'_>> {
        let mut patterns_by_name = IndexMap::new();
        for pattern in self.0.iter() {
            match environment.sandbox.expand(pattern) {
                Ok(names) => {
                    for name in names {
                        patterns_by_name.entry(name).or_insert(pattern);
                    }
                }
                Err(error) => errors.extend(pattern.locate(error).into_diagnostics()),
            }
        }
        patterns_by_name
            .into_iter()
            .map(|(name, pattern)| MatchedFile { name, pattern })
            .collect()
    }
}

impl MatchedFile<'_> {
    pub fn resources(
        &self,
        environment: &Environment<'_>,
        sink: &mut Sink,
    ) -> Result<Vec<Resource>> {
        let documents = environment
            .sandbox
            .documents(&self.name)
            .map_err(|error| self.pattern.locate(error))?;
        Ok(read::of_source(
            documents,
            ResourceOrigin::named(names::last_part(&self.name)),
            sink,
        ))
    }
}

/// Fails with the errors of all files, or under `--keep-going` reports them.
pub fn settle(
    errors: Vec<Diagnostic>,
    environment: &Environment<'_>,
    sink: &mut Sink,
) -> Result<()> {
    match environment.on_error {
        OnError::Stop => Error::if_any(errors),
        OnError::KeepGoing => {
            sink.report_all(errors);
            Ok(())
        }
    }
}
