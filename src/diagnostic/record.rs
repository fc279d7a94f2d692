//! One error, warning or note.

use krm_kube::message::Message;
use krm_yaml::{Path, Position};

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
    pub(crate) orchestrator_file: Option<OrchestratorFile>,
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
pub struct OrchestratorFile {
    pub path: String,
    pub index: usize,
}

/// A step, `use` or artifact that was running.
#[derive(Clone, Debug)]
pub struct Frame {
    pub name: String,
    pub position: Option<Position>,
}

/// One level of what was running when a message arose.
#[derive(Clone)]
pub enum TraceFrame {
    Step(Frame),
    /// The artifacts of a plan that share the message, named such as `artifacts a, b`. An error
    /// shows them like a step, and any other message in parentheses at its end.
    Artifacts(Frame),
}

/// A further line below a message.
#[derive(Clone)]
pub enum Note {
    /// The text in doubt, for a reader who cannot open its file.
    DoubtfulLine(DoubtfulLine),
    /// What a child program wrote to its stderr.
    Stderr(String),
    /// The part of a patch that did not fit the resource.
    Patch(Position),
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
    pub(crate) notes: Vec<Note>,
    /// Innermost first.
    pub(crate) frames: Vec<TraceFrame>,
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
            notes: Vec::new(),
            frames: Vec::new(),
        }
    }

    pub(crate) fn warning(message: impl Into<Message>) -> Self {
        Self::new(Severity::Warning, message)
    }

    pub(crate) fn at(mut self, position: Option<Position>) -> Self {
        self.position = position.or(self.position);
        self
    }

    pub(crate) fn with_notes(mut self, notes: impl IntoIterator<Item = Note>) -> Self {
        self.notes.extend(notes);
        self
    }

    /// Records that it arose within this frame, which is around those that it has.
    pub(crate) fn add_frame(&mut self, frame: &Frame) {
        self.frames.push(TraceFrame::Step(frame.clone()));
    }

    /// `rename` gets each file's name, and our own words, which may hold some.
    pub(crate) fn rename_files(&mut self, rename: impl Fn(&str) -> String) {
        let of_frames = self.frames.iter_mut().filter_map(|frame| match frame {
            TraceFrame::Step(frame) | TraceFrame::Artifacts(frame) => frame.position.as_mut(),
        });
        let of_notes = self.notes.iter_mut().filter_map(|note| match note {
            Note::Patch(position) => Some(position),
            Note::DoubtfulLine(_) | Note::Stderr(_) => None,
        });
        for position in of_frames.chain(of_notes).chain(&mut self.position) {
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
            .or_else(|| self.steps().next()?.position.as_ref())
    }

    /// The frames that are shown as steps, innermost first.
    pub(super) fn steps(&self) -> impl Iterator<Item = &Frame> {
        self.frames.iter().filter_map(|frame| match frame {
            TraceFrame::Step(frame) => Some(frame),
            TraceFrame::Artifacts(frame) => (self.severity == Severity::Error).then_some(frame),
        })
    }

    pub(super) fn artifacts(&self) -> Option<&str> {
        self.frames.iter().find_map(|frame| match frame {
            TraceFrame::Artifacts(frame) => Some(frame.name.as_str()),
            TraceFrame::Step(_) => None,
        })
    }

    pub(super) fn remove_doubtful_lines(&mut self) {
        self.notes
            .retain(|note| !matches!(note, Note::DoubtfulLine(_)));
    }

    /// A user who has named a file can look there, but not into what a program or a plan made.
    pub(super) fn shows_doubtful_line(&self) -> bool {
        let is_rendered = |position: &Position| position.source.is_rendered();
        self.artifacts().is_some() || self.position.as_ref().is_some_and(is_rendered)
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
