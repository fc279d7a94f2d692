//! One error, warning or note.

use krm_kube::message::Message;
use krm_yaml::{Document, Path, Position};

/// How much a message matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// The run fails.
    Error,
    /// The output may not be right.
    Warning,
    /// A note.
    Info,
}

impl Severity {
    /// `error`, `warning` or `info`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Info => "info",
        }
    }
}

/// The errors that some caller treats differently from the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// A misspelt key is a mistake whatever the parameters are.
    UnknownKey,
    /// An expression reads what its parameters lack, as a step may that is switched off for that.
    MissingValue,
    /// A config names a file that it may not read.
    OutsideSandbox,
    NoSuchProgram,
    /// A kustomization has something that only the real program can build.
    NeedsKustomize,
    Other,
}

/// The resource that a message is about.
#[derive(Clone, Debug)]
pub struct ResourceRef {
    pub(crate) api_version: String,
    pub(crate) kind: String,
    pub(crate) name: String,
    pub(crate) namespace: String,
    pub(crate) host_file: Option<HostFile>,
}

impl ResourceRef {
    /// Its `apiVersion`.
    pub fn api_version(&self) -> &str {
        &self.api_version
    }

    /// Its kind.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// Its name, or else its `generateName`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its namespace, if it has one.
    pub fn namespace(&self) -> Option<&str> {
        (!self.namespace.is_empty()).then_some(&self.namespace)
    }
}

/// Where kustomize or kpt says that a resource is.
#[derive(Clone, Debug)]
pub struct HostFile {
    pub path: String,
    pub index: usize,
}

/// A step, `use` or artifact that was running.
#[derive(Clone, Debug)]
pub struct Frame {
    pub name: String,
    pub position: Option<Position>,
}

/// A line of a string in a resource.
#[derive(Clone)]
pub struct DoubtfulLine {
    pub text: String,
    /// Where in it the doubt is.
    pub offset: usize,
}

/// An error, a warning or a note. It displays as the command line prints it, without the severity.
#[derive(Clone)]
pub struct Diagnostic {
    pub(crate) severity: Severity,
    pub(crate) kind: ErrorKind,
    pub(crate) message: Message,
    pub(crate) position: Option<Position>,
    pub(crate) resource: Option<ResourceRef>,
    pub(crate) field: Option<Path>,
    /// The part of a patch that did not fit the resource.
    pub(crate) patch: Option<Position>,
    /// What a child program wrote to its stderr.
    pub(crate) stderr: String,
    /// The text in doubt, for a reader who cannot open its file.
    pub(crate) doubtful: Option<DoubtfulLine>,
    /// The artifacts of a plan in which it arose, such as `artifacts a, b`. An error shows them
    /// as a frame.
    pub(crate) artifacts: Option<String>,
    /// Innermost first.
    pub(crate) frames: Vec<Frame>,
    /// Set by the sink, once the text is safe to show.
    pub(crate) finish: Option<Finish>,
}

#[derive(Clone)]
pub struct Finish {
    /// A host's ResourceList, whose lines mean nothing to the user.
    pub request: Option<Document>,
    /// The line at fault, for a terminal.
    pub excerpt: Option<String>,
}

impl Diagnostic {
    pub(crate) fn new(severity: Severity, message: impl Into<Message>) -> Self {
        Self {
            severity,
            kind: ErrorKind::Other,
            message: message.into(),
            position: None,
            resource: None,
            field: None,
            patch: None,
            stderr: String::new(),
            doubtful: None,
            artifacts: None,
            frames: Vec::new(),
            finish: None,
        }
    }

    pub(crate) fn warning(message: impl Into<Message>) -> Self {
        Self::new(Severity::Warning, message)
    }

    pub(crate) fn at(mut self, position: Option<Position>) -> Self {
        self.position = position.or(self.position);
        self
    }

    /// `rename` gets each file's name, and our own words, which may hold some.
    pub(crate) fn rename_files(&mut self, rename: impl Fn(&str) -> String) {
        let of_frames = self.frames.iter_mut().map(|frame| &mut frame.position);
        for position in of_frames
            .chain([&mut self.position, &mut self.patch])
            .flatten()
        {
            position.source = position.source.renamed(rename(&position.source.name));
        }
        if self.message.quotes.is_empty() {
            self.message = rename(&self.message.text).into();
        }
    }

    /// Its own position, or else that of its step.
    pub(super) fn best_position(&self) -> Option<&Position> {
        self.position
            .as_ref()
            .or_else(|| self.frames.first()?.position.as_ref())
    }

    /// A user who has named a file can look there, but not into what a program or a plan made.
    pub(super) fn shows_doubtful_line(&self) -> bool {
        let is_rendered = |position: &Position| position.source.is_rendered();
        self.artifacts.is_some() || self.position.as_ref().is_some_and(is_rendered)
    }

    pub(crate) fn excerpt(&self) -> Option<&str> {
        self.finish.as_ref()?.excerpt.as_deref()
    }

    /// How much it matters.
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// What is wrong, and what to do about it.
    pub fn message(&self) -> &str {
        &self.message.text
    }

    /// The file of manifests or of the config that it points into.
    pub fn file(&self) -> Option<&str> {
        self.best_position().map(Position::file)
    }

    /// The line in that file, counting from 1.
    pub fn line(&self) -> Option<usize> {
        self.best_position().map(Position::line)
    }

    /// The resource that it is about.
    pub fn resource(&self) -> Option<&ResourceRef> {
        self.resource.as_ref()
    }

    /// The field that it is about, such as `spec.containers[0].image`.
    pub fn field(&self) -> Option<String> {
        self.field.as_ref().map(Path::to_string)
    }
}
