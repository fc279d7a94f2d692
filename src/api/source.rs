//! Lets a library user add a source: a new way to produce manifests, beside `files` and `helm`.
//!
//! The user implements the public [`Source`] trait, and `CustomSource` adapts it to the internal
//! one.

use std::any::type_name;

use serde::de::DeserializeOwned;

use super::files::{self, DeclaredFiles};
use crate::config;
use crate::diagnostic::{Diagnostic, Error, Result, Sink};
use crate::fs::Sandbox;
use crate::sources::{self, Environment, SourceType};
use crate::stream::Resource;

/// A source of your own. Its config in an overlay or a plan is deserialized into this type.
pub trait Source: DeserializeOwned + Send + Sync + 'static {
    /// Returns manifests, as YAML or JSON.
    fn load(&self, context: &mut SourceContext<'_>) -> Result<String, Error>;

    /// The files that it reads, relative to the config. `bundle` packs them, and `--prune` spares
    /// them.
    fn files(&self) -> Vec<String> {
        Vec::new()
    }
}

/// What a [`Source`] can use.
pub struct SourceContext<'a> {
    files: &'a DeclaredFiles,
    sandbox: &'a Sandbox,
    sink: &'a mut Sink,
}

impl SourceContext<'_> {
    /// The text of one of [`Source::files`], from the disk or from a bundle.
    pub fn read(&self, file: &str) -> Result<String, Error> {
        self.files.read(file, self.sandbox)
    }

    /// Gives a warning, with the source's place in the config.
    pub fn warn(&mut self, message: impl Into<String>) {
        self.sink.report(Diagnostic::warning(message.into()));
    }
}

/// The registry entry for the custom source `S`, which configs name by `key`.
pub fn source_type<S: Source>(key: &'static str) -> SourceType {
    SourceType {
        key,
        beside: &[],
        declare: |body, declarer| {
            if let Ok(source) = config::read::<S>(body) {
                files::declare(&source.files(), body, declarer);
            }
        },
        build: |config, setup| {
            let source: S = setup.read(config.body)?;
            Ok(Box::new(CustomSource {
                files: DeclaredFiles::new(source.files(), setup),
                source,
            }))
        },
        // The JSON Schema accepts any config for it.
        schema: |_| true.into(),
    }
}

struct CustomSource<S> {
    source: S,
    files: DeclaredFiles,
}

impl<S: Source> sources::ResourceSource for CustomSource<S> {
    fn load(&self, environment: &Environment<'_>, sink: &mut Sink) -> Result<Vec<Resource>> {
        let mut context = SourceContext {
            files: &self.files,
            sandbox: environment.sandbox,
            sink,
        };
        let text = self.source.load(&mut context)?;
        sources::resources_in_output(type_name::<S>(), text.into_bytes(), sink)
    }
}
