//! [`Diagnostic`]: one error, warning or note, with the file, line, resource and field that it is
//! about, and the steps that were running.
//!
//! The library exposes `Diagnostic`, `Severity` and `ResourceRef`. `describe.rs` formats a
//! diagnostic as text, and `sink.rs` masks it.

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

/// Marks the errors that some caller needs to tell apart from the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The config has an unknown key. That is a mistake whatever the parameters' values are.
    UnknownKey,
    /// An expression reads a value that the parameters do not have. That may be expected, in a step
    /// that is switched off when the value is missing.
    MissingValue,
    /// A config names a file that it may not read.
    OutsideSandbox,
    /// A program to run, such as kustomize, was not found.
    NoSuchProgram,
    /// A kustomization uses a feature that only the kustomize program can build.
    NeedsKustomize,
    /// A kustomization has `helmCharts`, and `--enable-helm` was not given.
    HelmNotEnabled,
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
    /// The resource's `apiVersion`.
    pub fn api_version(&self) -> &str {
        &self.api_version
    }

    /// The resource's kind.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// The resource's name, or its `generateName` if it has no name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The resource's namespace, if it has one.
    pub fn namespace(&self) -> Option<&str> {
        (!self.namespace.is_empty()).then_some(&self.namespace)
    }
}

/// The file that a resource is in, according to the annotations set by kustomize or kpt.
#[derive(Clone, Debug)]
pub struct OrchestratorFile {
    pub path: String,
    /// The resource's position in that file, counting from 0.
    pub index: usize,
}

/// A step, module (`use`) or plan artifact that was running, like a frame of a stack trace.
#[derive(Clone, Debug)]
pub struct Frame {
    pub name: String,
    /// Where it is defined in the config.
    pub position: Option<Position>,
}

/// One level in the trace of what was running when a message arose.
#[derive(Clone)]
pub enum TraceFrame {
    Step(Frame),
    /// The artifacts of a plan that all produced the message, with a name such as `artifacts a, b`.
    /// An error shows this like a step; other messages show it in parentheses at the end.
    Artifacts(Frame),
}

/// The roots of a repository that have a message in common.
#[derive(Clone)]
pub struct RootNames {
    pub names: Vec<String>,
    /// False if the repository has just one root, so that text need not name it.
    pub are_shown: bool,
}

/// Extra information that is printed below a message.
#[derive(Clone)]
pub enum Note {
    /// The line that a warning is about, for a user who has no file to open.
    QuotedLine(QuotedLine),
    /// What a child program wrote to its stderr.
    Stderr(String),
    /// The position of the part of a patch that could not be applied to the resource.
    Patch(Position),
}

/// One line of a string value in a resource, such as a line that may mention a renamed resource.
#[derive(Clone)]
pub struct QuotedLine {
    pub text: String,
    /// The byte offset in `text` of the part that the message is about.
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
    /// What was running, innermost first.
    pub(crate) frames: Vec<TraceFrame>,
    pub(crate) roots: Option<Box<RootNames>>,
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
            roots: None,
        }
    }

    pub(crate) fn warning(message: impl Into<Message>) -> Self {
        Self::new(Severity::Warning, message)
    }

    /// Sets the position, unless `position` is `None`.
    pub(crate) fn at(mut self, position: Option<Position>) -> Self {
        self.position = position.or(self.position);
        self
    }

    pub(crate) fn with_notes(mut self, notes: impl IntoIterator<Item = Note>) -> Self {
        self.notes.extend(notes);
        self
    }

    /// Adds `frame` to the trace, outside the frames that are already there.
    pub(crate) fn add_frame(&mut self, frame: &Frame) {
        self.frames.push(TraceFrame::Step(frame.clone()));
    }

    /// Rewrites file names, for example to hide a temporary folder. `rename` is called on the file
    /// name of each position, and on the message text unless that quotes a value or another
    /// program.
    pub(crate) fn rename_files(&mut self, rename: impl Fn(&str) -> String) {
        let frame_positions = self.frames.iter_mut().filter_map(|frame| match frame {
            TraceFrame::Step(frame) | TraceFrame::Artifacts(frame) => frame.position.as_mut(),
        });
        let note_positions = self.notes.iter_mut().filter_map(|note| match note {
            Note::Patch(position) => Some(position),
            Note::QuotedLine(_) | Note::Stderr(_) => None,
        });
        for position in frame_positions
            .chain(note_positions)
            .chain(&mut self.position)
        {
            position.source = position.source.renamed(rename(&position.source.name));
        }
        if self.message.quotes.is_empty() {
            self.message = rename(&self.message.text).into();
        }
    }

    /// The diagnostic's own position, or else that of the innermost step.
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

    /// The names of the plan artifacts that produced the message, if any.
    pub(super) fn artifacts(&self) -> Option<&str> {
        self.frames.iter().find_map(|frame| match frame {
            TraceFrame::Artifacts(frame) => Some(frame.name.as_str()),
            TraceFrame::Step(_) => None,
        })
    }

    pub(super) fn remove_quoted_lines(&mut self) {
        self.notes
            .retain(|note| !matches!(note, Note::QuotedLine(_)));
    }

    /// Whether to print the `QuotedLine` notes. A user can open an input file and look, but cannot
    /// open text that a program or a plan generated.
    pub(super) fn shows_quoted_line(&self) -> bool {
        let is_rendered = |position: &Position| position.source.is_rendered();
        self.artifacts().is_some() || self.position.as_ref().is_some_and(is_rendered)
    }

    /// Whether this is an error, a warning or a note.
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// What is wrong, and what to do about it.
    pub fn message(&self) -> &str {
        &self.message.text
    }

    /// The manifest or config file that the message points into.
    pub fn file(&self) -> Option<&str> {
        self.best_position().map(Position::file)
    }

    /// The line in that file, counting from 1.
    pub fn line(&self) -> Option<usize> {
        self.best_position().map(Position::line)
    }

    /// The resource that the message is about.
    pub fn resource(&self) -> Option<&ResourceRef> {
        self.resource.as_ref()
    }

    /// The field that the message is about, such as `spec.containers[0].image`.
    pub fn field(&self) -> Option<String> {
        self.field.as_ref().map(Path::to_string)
    }
}
