//! The library's main entry point: load an [`Overlay`] once, and apply it to manifests in a string.
//!
//! It runs the same pipeline as `kubectl overlay run`, but returns the messages instead of printing
//! them.

use std::fmt;
use std::path::{Path, PathBuf};

use krm_yaml::SourceText;

use super::source::{Source, source_type};
use super::step::{Step, step_type};
use crate::config::Setting;
use crate::diagnostic::{Diagnostic, Error, MaskedDiagnostic, Result, Sink, Strictness};
use crate::fetch::{Fetcher, Network, RenderReuse};
use crate::fs::Sandbox;
use crate::kustomize;
use crate::overlay::{Compiled, ConfigFile, Explain, MissingParams, Registry};
use crate::pipeline::{Input, Pipeline, Results};
use crate::process::Interrupt;
use crate::sources::ExecPermission;

/// The file names that messages show for texts that were passed as strings.
const OVERLAY_NAME: &str = "overlay";
const INPUT_NAME: &str = "input";

/// A checked overlay. It can be applied any number of times, from any thread.
pub struct Overlay {
    compiled: Compiled,
    strictness: Strictness,
    /// The warnings about the overlay itself.
    warnings: Vec<MaskedDiagnostic>,
}

impl Overlay {
    /// Reads an overlay from its text. The files that it names are relative to the working folder.
    pub fn parse(text: impl AsRef<str>) -> Result<Self, Error> {
        Self::builder().parse(text)
    }

    /// Reads an overlay from a file. The files that it names are relative to that file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::builder().load(path)
    }

    /// For an overlay that needs parameters, permissions, or steps of your own.
    pub fn builder() -> OverlayBuilder {
        OverlayBuilder::default()
    }

    /// Runs the steps on manifests, as `kubectl overlay run` does on its stdin. Messages call this
    /// text `input`.
    pub fn apply(&self, manifests: impl AsRef<str>) -> Result<Outcome, Error> {
        let mut sink = Sink::new(self.strictness);
        let result = self.run(manifests.as_ref(), &mut sink);
        let (text, masked) = with_messages(result, sink, self.warnings.clone())?;
        let diagnostics = masked
            .into_iter()
            .map(MaskedDiagnostic::into_public)
            .collect();
        Ok(Outcome { text, diagnostics })
    }

    fn run(&self, manifests: &str, sink: &mut Sink) -> Result<String> {
        let environment = &self.compiled.environment(Interrupt::Never);
        let source = SourceText::decode(INPUT_NAME.to_owned(), manifests.into())?;
        let documents = krm_yaml::parse(&source)?;
        let input = Input::of_text(source, documents, environment, sink)?;
        let pipeline = Pipeline {
            program: &self.compiled.program,
            environment,
            explain: Explain::Off,
        };
        let outcome = pipeline.run(input, sink)?;
        outcome.text(None, Results::All, sink, &mut |_| {})
    }
}

impl fmt::Debug for Overlay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Overlay").finish_non_exhaustive()
    }
}

/// Collects the `earlier` messages and the sink's. They are returned beside the value, or inside
/// the error.
fn with_messages<T>(
    result: Result<T>,
    mut sink: Sink,
    mut earlier: Vec<MaskedDiagnostic>,
) -> Result<(T, Vec<MaskedDiagnostic>)> {
    match result {
        Ok(value) => {
            earlier.extend(sink.take());
            Ok((value, earlier))
        }
        Err(error) => {
            sink.report_error(error);
            earlier.extend(sink.take());
            Err(Error::from_masked(earlier))
        }
    }
}

/// The result of [`Overlay::apply`].
#[derive(Clone, Debug)]
pub struct Outcome {
    text: String,
    diagnostics: Vec<Diagnostic>,
}

impl Outcome {
    /// The manifests.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The manifests, without a copy.
    pub fn into_text(self) -> String {
        self.text
    }

    /// The warnings and notes, with the values of Secrets masked.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }
}

/// The settings with which an [`Overlay`] is read.
#[derive(Clone)]
#[must_use]
pub struct OverlayBuilder {
    registry: Registry,
    settings: Vec<Setting>,
    roots: Vec<PathBuf>,
    exec: ExecPermission,
    strictness: Strictness,
}

impl Default for OverlayBuilder {
    fn default() -> Self {
        Self {
            registry: kustomize::registry(),
            settings: Vec::new(),
            roots: Vec::new(),
            exec: ExecPermission::default(),
            strictness: Strictness::default(),
        }
    }
}

impl OverlayBuilder {
    /// Gives a parameter its value, as `--set NAME=VALUE` does.
    pub fn param(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.settings.push(Setting::Text {
            name: name.into(),
            text: value.into(),
        });
        self
    }

    /// Adds a [`Step`] under this key, in place of any built-in one.
    pub fn step<S: Step>(mut self, key: &'static str) -> Self {
        self.registry.add_step(step_type::<S>(key));
        self
    }

    /// Adds a [`Source`] under this key, in place of any built-in one.
    pub fn source<S: Source>(mut self, key: &'static str) -> Self {
        self.registry.add_source(source_type::<S>(key));
        self
    }

    /// Lets the overlay read files below this folder, as `--root` does. It can always read below
    /// the working folder and its own.
    pub fn root(mut self, folder: impl Into<PathBuf>) -> Self {
        self.roots.push(folder.into());
        self
    }

    /// Lets the overlay run programs of its choice, as `--allow-exec` does.
    pub fn allow_exec(mut self) -> Self {
        self.exec = ExecPermission::Granted;
        self
    }

    /// Makes every warning an error, as `--strict` does.
    pub fn strict(mut self) -> Self {
        self.strictness = Strictness::WarningsFail;
        self
    }

    /// Like [`Overlay::parse`]. Messages call this text `overlay`.
    pub fn parse(&self, text: impl AsRef<str>) -> Result<Overlay, Error> {
        self.build(|sink| {
            let source = SourceText::decode(OVERLAY_NAME.to_owned(), text.as_ref().into())?;
            ConfigFile::parse(&source, Sandbox::new(Path::new(""), &self.roots), sink)
        })
    }

    /// Like [`Overlay::load`].
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Overlay, Error> {
        self.build(|sink| ConfigFile::load(path.as_ref(), &self.roots, sink))
    }

    fn build(&self, open: impl FnOnce(&mut Sink) -> Result<ConfigFile>) -> Result<Overlay> {
        let mut sink = Sink::new(self.strictness);
        let result = open(&mut sink).and_then(|file| self.compile(file, &mut sink));
        let (overlay, warnings) = with_messages(result, sink, Vec::new())?;
        Ok(Overlay {
            warnings,
            ..overlay
        })
    }

    fn compile(&self, file: ConfigFile, sink: &mut Sink) -> Result<Overlay> {
        let fetcher = Fetcher::new(Network::Online, RenderReuse::Never, Interrupt::Never, None);
        let compiled = file.with_fetcher(fetcher).compile_overlay(
            &self.registry,
            &self.settings,
            MissingParams::Fail,
            self.exec,
            sink,
        )?;
        sink.fail_on_warnings()?;
        Ok(Overlay {
            compiled,
            strictness: self.strictness,
            warnings: Vec::new(),
        })
    }
}
