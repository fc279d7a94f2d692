//! One resource: its value, who it is, where it came from and where it goes.

use std::sync::{Arc, LazyLock};

use krm_kube::mentions::Mention;
use krm_kube::secrets::SecretScope;
use krm_kube::validation::ValidationError;
use krm_kube::{Identity, Object, ObjectRole, annotations, lists};
use krm_yaml::{Document, Node, Path, Position, Segment, Trail, Value};

use super::container::Container;
use super::marks::Marks;
use super::origin::{FileName, LaterGenerator, ResourceOrigin};
use crate::diagnostic::{
    Diagnostic, DoubtfulLine, Error, Message, Note, OrchestratorFile, ResourceRef, Result, Severity,
};

/// Whose the faults are that a resource has when it enters a run.
#[derive(Clone, Copy, PartialEq)]
pub enum ResourceAuthor {
    Input,
    /// The config spells it out, as under `resources` and `templates`.
    Config,
}

/// A resource, or a document that passes through with them. Cloning it is cheap.
#[derive(Clone)]
pub struct Resource {
    root: Node,
    identity: Identity,
    identity_revision: u32,
    /// Whether any field but `metadata.namespace` has been written.
    has_other_edits: bool,
    pub role: ObjectRole,
    pub(super) container: Container,
    pub origin: Arc<ResourceOrigin>,
    pub author: ResourceAuthor,
    /// None for nearly all resources.
    marks: Option<Box<Marks>>,
    /// The file that a step gave it.
    pub sliced: Option<Box<FileName>>,
}

/// Making and reading.
impl Resource {
    pub(super) fn new(root: Node, container: Container, origin: Arc<ResourceOrigin>) -> Self {
        let identity = container.identify(root.value());
        let role = Object {
            identity: &identity,
            root: root.value(),
        }
        .role();
        Self {
            root,
            identity,
            identity_revision: 0,
            has_other_edits: false,
            role,
            container,
            origin,
            author: ResourceAuthor::Input,
            marks: None,
            sliced: None,
        }
    }

    /// A resource that has no text yet.
    pub fn generated(root: Node) -> Self {
        static UNNAMED: LazyLock<Arc<ResourceOrigin>> =
            LazyLock::new(|| Arc::new(ResourceOrigin::unnamed()));
        Self::new(root, Container::None, UNNAMED.clone())
    }

    /// `root` is the document's, or an edit of it.
    pub fn of_document(document: Document, root: Node, origin: Arc<ResourceOrigin>) -> Self {
        Self::new(root, Container::Document(document), origin)
    }

    /// A member of a List, which is written without that List.
    pub fn out_of_list(root: Node, origin: Arc<ResourceOrigin>) -> Self {
        Self::new(root, Container::Item, origin)
    }

    pub fn by(self, author: ResourceAuthor) -> Self {
        Self { author, ..self }
    }

    /// Has messages about it point at the generator that made it, where it has no text of its own.
    pub fn generated_at(self, generator: Option<Position>) -> Self {
        let origin = Arc::new(ResourceOrigin {
            generator,
            ..ResourceOrigin::clone(&self.origin)
        });
        Self { origin, ..self }
    }

    /// The resource as the input of another artifact, which has an output and steps of its own.
    pub fn into_input(mut self) -> Self {
        if let Some(marks) = &mut self.marks {
            marks.pinned_by = None;
        }
        self.by(ResourceAuthor::Input)
    }

    pub fn marks(&self) -> &Marks {
        self.marks.as_deref().unwrap_or(Marks::NONE)
    }

    pub(super) fn marks_mut(&mut self) -> &mut Marks {
        self.marks.get_or_insert_default()
    }

    /// Has messages about the fields that `generated` has brought point at its generator.
    pub fn note_later_generator(&mut self, generated: &Self) {
        if let Some(position) = generated.origin.generator.clone() {
            let output = generated.root.clone();
            let origin = Arc::make_mut(&mut self.origin);
            origin
                .later_generators
                .push(LaterGenerator { position, output });
        }
    }

    /// Another resource in the same text and file.
    pub fn with_root(&self, root: Node) -> Self {
        Self {
            author: self.author,
            marks: self.marks.clone(),
            sliced: self.sliced.clone(),
            ..Self::new(root, self.container.clone(), self.origin.clone())
        }
    }

    #[inline]
    pub fn root(&self) -> Value<'_> {
        self.root.value()
    }

    #[inline]
    pub fn identity(&self) -> &Identity {
        &self.identity
    }

    /// The identity that it has with another value, such as an earlier one.
    pub fn identity_of(&self, root: Value<'_>) -> Identity {
        self.container.identify(root)
    }

    /// It changes whenever the identity does.
    pub(super) fn identity_revision(&self) -> u32 {
        self.identity_revision
    }

    #[inline]
    pub fn object(&self) -> Object<'_> {
        Object {
            identity: &self.identity,
            root: self.root(),
        }
    }

    /// Its value with the `apiVersion` and `kind` that only its List gave it, for use outside that
    /// List.
    pub fn standalone(&self) -> Node {
        let mut root = self.root.clone();
        if self.has_type_from_list() {
            root.insert("apiVersion", Node::string(self.identity.api_version()));
            root.insert("kind", Node::string(self.identity.kind()));
        }
        root
    }

    /// Whether the two have the same values, apart from what hosts note on them.
    pub fn has_same_content(&self, other: &Self) -> bool {
        let content = |resource: &Self| {
            annotations::without(resource.standalone().value(), annotations::is_bookkeeping)
        };
        content(self).value() == content(other).value()
    }

    pub fn has_type_from_list(&self) -> bool {
        self.container.list().is_some()
            && !self.identity.kind().is_empty()
            && !self.root().get("kind").exists()
    }

    /// Whether no edit has touched anything but its namespace.
    pub fn has_at_most_moved(&self) -> bool {
        !self.has_other_edits
    }

    pub fn is_manifest(&self) -> bool {
        self.role == ObjectRole::Manifest
    }

    pub fn is_secret(&self) -> bool {
        self.identity.is_secret()
    }

    /// Whether the value at `field`, or a part of it, belongs to a Secret: this resource, or one
    /// that is nested in it or inside one of its strings.
    pub fn is_secret_field(&self, field: &[Segment]) -> bool {
        SecretScope::from(self.object()).is_secret_field(field)
    }

    /// Whether it is a document of comments alone, or an empty one.
    pub fn is_blank(&self) -> bool {
        self.container
            .document()
            .is_some_and(|document| !document.root().exists())
    }

    pub fn is_empty_list(&self) -> bool {
        self.role == ObjectRole::PassThrough && lists::members(self.root()).is_some()
    }

    /// Whether it came from a ResourceList that has been taken apart.
    pub fn is_item(&self) -> bool {
        let outermost = self
            .container
            .lists()
            .last()
            .map_or(&self.container, |list| &list.container);
        matches!(outermost, Container::Item)
    }

    /// Where it would be written now, below an output folder.
    pub fn file(&self) -> &FileName {
        self.sliced.as_deref().unwrap_or(&self.origin.file)
    }
}

fn is_namespace_field(path: &[Segment]) -> bool {
    matches!(path, [first, second] if first.key() == Some("metadata") && second.key() == Some("namespace"))
}

fn may_change_identity(path: &[Segment]) -> bool {
    match path {
        [] | [_] => true,
        [first, second] => {
            first.key() == Some("metadata")
                && matches!(second.key(), Some("name" | "generateName" | "namespace"))
        }
        _ => false,
    }
}

/// Editing. A resource in a stream is edited through `Stream::edit`.
impl Resource {
    /// Makes the value at `path` equal to `value`, changing only what differs. Missing maps on the
    /// way are made.
    pub fn set(&mut self, path: &[Segment], value: &Node) -> Result<()> {
        let new_namespace = if is_namespace_field(path) {
            value.value().as_str()
        } else {
            None
        };
        self.has_other_edits |= new_namespace.is_none();
        let is_identifying = may_change_identity(path);
        let may_gain_namespace =
            is_identifying && self.identity.namespace().is_empty() && !self.has_namespace_key();
        if let Err(why) = self.root.set(path, value) {
            return Err(self.error(path, format!("cannot be set, because {why}")));
        }
        if may_gain_namespace && self.has_namespace_key() {
            self.move_namespace_after_name(&["metadata".into()]);
        }
        if is_identifying {
            let identity = match new_namespace {
                // The commonest edit of all needs no lookups.
                Some(namespace) => self.identity.in_namespace(namespace),
                None => self.container.identify(self.root()),
            };
            self.set_identity(identity);
        }
        Ok(())
    }

    pub fn set_text(&mut self, path: &[Segment], text: &str) -> Result<()> {
        self.set(path, &Node::string(text))
    }

    pub fn remove(&mut self, path: &[Segment]) {
        self.has_other_edits = true;
        if self.root.remove(path).is_some() && may_change_identity(path) {
            self.set_identity(self.container.identify(self.root()));
        }
    }

    /// Tells a host or a function which file it is in, and where.
    pub fn set_orchestrator_file(&mut self, file: &str, index: usize) -> Result<()> {
        for key in annotations::PATH {
            self.set_text(&annotations::path(key), file)?;
        }
        for key in annotations::INDEX {
            self.set_text(&annotations::path(key), &index.to_string())?;
        }
        Ok(())
    }

    /// Moves the `namespace` of the map at `path`, which is new, to where people write it.
    pub fn move_namespace_after_name(&mut self, path: &[Segment]) {
        if let Some(map) = self.root.at_mut(path) {
            let name_key = if map.value().get("name").exists() {
                "name"
            } else {
                "generateName"
            };
            map.move_key_after("namespace", name_key);
        }
    }

    fn has_namespace_key(&self) -> bool {
        self.root().get("metadata").get("namespace").exists()
    }

    fn set_identity(&mut self, identity: Identity) {
        if identity != self.identity {
            self.identity = identity;
            self.identity_revision = self.identity_revision.wrapping_add(1);
        }
    }
}

fn line_of(mention: &Mention<'_>) -> DoubtfulLine {
    let before = mention.before.rsplit('\n').next().unwrap_or_default();
    let after = mention.after.lines().next().unwrap_or_default();
    DoubtfulLine {
        text: [before, mention.word, after].concat(),
        offset: before.len(),
    }
}

/// Messages about it.
impl Resource {
    /// A message about a field, placed at that field or at the nearest thing above it that has
    /// text.
    pub fn diagnostic(
        &self,
        severity: Severity,
        field: &[Segment],
        message: impl Into<Message>,
    ) -> Diagnostic {
        let position = (0..=field.len())
            .rev()
            .find_map(|length| self.root().at(&field[..length]).position());
        self.diagnostic_at(position, severity, field, message.into())
    }

    pub fn error(&self, field: &[Segment], message: impl Into<Message>) -> Error {
        self.diagnostic(Severity::Error, field, message).into()
    }

    pub fn warning(&self, field: &[Segment], message: impl Into<Message>) -> Diagnostic {
        self.diagnostic(Severity::Warning, field, message)
    }

    /// What an API server would say, placed at the value if that is at fault, and else at its key.
    pub fn validation_diagnostic(&self, severity: Severity, fault: &ValidationError) -> Diagnostic {
        let root = self.root();
        let position = (0..=fault.field.len()).rev().find_map(|length| {
            let path = &fault.field[..length];
            let is_value_at_fault = length == fault.field.len() && fault.is_about_value();
            let scalar =
                Some(root.at(path)).filter(|value| is_value_at_fault && value.text().is_some());
            scalar
                .and_then(Value::position)
                .or_else(|| root.position_of_entry(path))
        });
        self.diagnostic_at(position, severity, &fault.field, fault.describe(root))
    }

    /// A warning about a string, or about a mention in it. The value is at hand, which spares a
    /// search of a wide map.
    pub fn string_warning(
        &self,
        trail: &Trail<'_>,
        string: Value<'_>,
        mention: Option<&Mention<'_>>,
        message: String,
    ) -> Diagnostic {
        let of_mention =
            mention.and_then(|mention| string.position_within(mention.start(), mention.word));
        let position = of_mention
            .or_else(|| string.position())
            .or_else(|| self.root().position());
        let field = trail.path();
        let quoted = mention.filter(|_| !self.is_secret_field(&field));
        self.diagnostic_at(position, Severity::Warning, &field, message.into())
            .with_notes(quoted.map(line_of).map(Note::DoubtfulLine))
    }

    fn diagnostic_at(
        &self,
        position: Option<Position>,
        severity: Severity,
        field: &[Segment],
        message: Message,
    ) -> Diagnostic {
        Diagnostic {
            position: self
                .later_generator_of(field)
                .or(position)
                .or_else(|| self.origin.generator.clone()),
            field: (!field.is_empty()).then(|| Path::from(field)),
            resource: (!self.identity.kind().is_empty()).then(|| self.reference()),
            ..Diagnostic::new(severity, message)
        }
    }

    /// The entry of the last merging or replacing generator that has written this key, label or
    /// annotation.
    fn later_generator_of(&self, field: &[Segment]) -> Option<Position> {
        if may_change_identity(field) {
            return None;
        }
        let mut generators = self.origin.later_generators.iter();
        let last =
            generators.rfind(|generator| generator.output.value().at(field).text().is_some())?;
        Some(last.position.clone())
    }

    fn reference(&self) -> ResourceRef {
        let root = self.root();

        let orchestrator_file =
            annotations::first(root, annotations::PATH).map(|path| OrchestratorFile {
                path: path.to_owned(),
                index: annotations::first(root, annotations::INDEX)
                    .and_then(|index| index.parse().ok())
                    .unwrap_or(0),
            });
        ResourceRef {
            api_version: self.identity.api_version().to_owned(),
            kind: self.identity.kind().to_owned(),
            name: self.identity.shown_name().to_owned(),
            namespace: self.identity.namespace().to_owned(),
            orchestrator_file,
        }
    }
}
