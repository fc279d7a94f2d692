//! [`Resource`]: one Kubernetes object in a run, with its identity, where it came from and which
//! file it goes to.
//!
//! Steps read and edit resources through this type. It keeps the cached identity (group, version,
//! kind, namespace and name) in step with edits, and builds errors and warnings that point at a
//! field's line in the source text.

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
    Diagnostic, Error, Message, Note, OrchestratorFile, QuotedLine, ResourceRef, Result, Severity,
};

/// Who wrote a resource. This decides whether validation errors that it already has when it enters
/// the run count as the overlay's errors.
#[derive(Clone, Copy, PartialEq)]
pub enum ResourceAuthor {
    /// The resource came from existing manifests, so only errors that steps introduce count.
    Input,
    /// The config defines the resource, as under `resources` and `templates`, so all errors count.
    Config,
}

/// A Kubernetes object, or another document of the input that passes through unchanged. Cloning is
/// cheap.
#[derive(Clone)]
pub struct Resource {
    root: Node,
    /// Cached from `root`, and updated by edits.
    identity: Identity,
    identity_revision: u32,
    /// Whether any field but `metadata.namespace` has been written.
    has_other_edits: bool,
    /// Whether this is a manifest for a cluster, local config, or a pass-through document.
    pub role: ObjectRole,
    pub(super) container: Container,
    pub origin: Arc<ResourceOrigin>,
    pub author: ResourceAuthor,
    /// Boxed and optional, because nearly all resources have no marks.
    marks: Option<Box<Marks>>,
    /// The output file that a step such as `slice` assigned. Overrides `origin.file`.
    pub sliced: Option<Box<FileName>>,
}

/// Constructors and accessors.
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

    /// Makes a resource that has no source text.
    pub fn generated(root: Node) -> Self {
        static UNNAMED: LazyLock<Arc<ResourceOrigin>> =
            LazyLock::new(|| Arc::new(ResourceOrigin::unnamed()));
        Self::new(root, Container::None, UNNAMED.clone())
    }

    /// Makes a resource that is written back into `document`. `root` must be the document's root,
    /// or an edited copy of it.
    pub fn of_document(document: Document, root: Node, origin: Arc<ResourceOrigin>) -> Self {
        Self::new(root, Container::Document(document), origin)
    }

    /// Makes a resource from a List member that is to be written without its List.
    pub fn out_of_list(root: Node, origin: Arc<ResourceOrigin>) -> Self {
        Self::new(root, Container::Item, origin)
    }

    /// Sets the resource's author.
    pub fn by(self, author: ResourceAuthor) -> Self {
        Self { author, ..self }
    }

    /// Sets the position of the resource's generator. Messages point there when the resource has no
    /// source text of its own.
    pub fn generated_at(self, generator: Option<Position>) -> Self {
        let origin = Arc::new(ResourceOrigin {
            generator,
            ..ResourceOrigin::clone(&self.origin)
        });
        Self { origin, ..self }
    }

    /// Prepares the resource to be the input of another artifact in a plan. That artifact has its
    /// own steps and output, so a pin set by `preserve` no longer applies.
    pub fn into_input(mut self) -> Self {
        if let Some(marks) = &mut self.marks {
            marks.pinned_by = None;
        }
        self.by(ResourceAuthor::Input)
    }

    pub fn marks(&self) -> &Marks {
        self.marks.as_deref().unwrap_or(Marks::NONE)
    }

    pub fn marks_mut(&mut self) -> &mut Marks {
        self.marks.get_or_insert_default()
    }

    /// Records that `generated` was merged into this resource or replaced it, so that messages
    /// about the fields it supplied point at its generator.
    pub fn note_later_generator(&mut self, generated: &Self) {
        if let Some(position) = generated.origin.generator.clone() {
            let output = generated.root.clone();
            let origin = Arc::make_mut(&mut self.origin);
            origin
                .later_generators
                .push(LaterGenerator { position, output });
        }
    }

    /// Returns a copy with another value, and with the same source document, file, author and
    /// marks.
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

    pub(super) fn root_node(&self) -> &Node {
        &self.root
    }

    #[inline]
    pub fn identity(&self) -> &Identity {
        &self.identity
    }

    /// The identity that this resource would have with the value `root`, such as its value before a
    /// step.
    pub fn identity_of(&self, root: Value<'_>) -> Identity {
        self.container.identify(root)
    }

    /// A counter that changes whenever the identity does, so that a rename is cheap to detect.
    pub(super) fn identity_revision(&self) -> u32 {
        self.identity_revision
    }

    /// The identity and value together, as the `krm_kube` functions take them.
    #[inline]
    pub fn object(&self) -> Object<'_> {
        Object {
            identity: &self.identity,
            root: self.root(),
        }
    }

    /// The resource's value for use outside its List: `apiVersion` and `kind` are filled in if only
    /// the List supplied them.
    pub fn standalone(&self) -> Node {
        let mut root = self.root.clone();
        if self.has_type_from_list() {
            root.insert("apiVersion", Node::string(self.identity.api_version()));
            root.insert("kind", Node::string(self.identity.kind()));
        }
        root
    }

    /// Whether two resources are equal, apart from the bookkeeping annotations of tools such as
    /// kustomize, kpt and Helm.
    pub fn has_same_content(&self, other: &Self) -> bool {
        let content = |resource: &Self| {
            annotations::without(resource.standalone().value(), annotations::is_bookkeeping)
        };
        content(self).value() == content(other).value()
    }

    /// Whether the resource has no `kind` field, and takes its type from a list such as a
    /// `PodList`.
    pub fn has_type_from_list(&self) -> bool {
        self.container.list().is_some()
            && !self.identity.kind().is_empty()
            && !self.root().get("kind").exists()
    }

    /// Whether the resource is unedited, except perhaps for `metadata.namespace`.
    pub fn has_at_most_moved(&self) -> bool {
        !self.has_other_edits
    }

    /// Whether the resource is meant for a cluster, unlike local config and pass-through documents.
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

    /// Like [`Self::is_secret_field`], but also true for a field that a step has filled from a
    /// Secret. Such a copy stays secret however later steps edit it.
    pub fn is_secret_or_copy(&self, field: &Path) -> bool {
        let overlaps = |copy: &Path| copy.starts_with(field) || field.starts_with(copy);
        self.is_secret_field(field) || self.marks().secret_copies.iter().any(overlaps)
    }

    /// Whether this is an empty or comment-only document.
    pub fn is_blank(&self) -> bool {
        self.container
            .document()
            .is_some_and(|document| !document.root().exists())
    }

    pub fn is_empty_list(&self) -> bool {
        self.role == ObjectRole::PassThrough && lists::members(self.root()).is_some()
    }

    /// Whether the resource came from the `items` of a ResourceList whose wrapper was dropped,
    /// directly or inside a nested List.
    pub fn is_item(&self) -> bool {
        let outermost = self
            .container
            .lists()
            .last()
            .map_or(&self.container, |list| &list.container);
        matches!(outermost, Container::Item)
    }

    /// The file that the resource would be written to at this point, relative to the output folder.
    pub fn file(&self) -> &FileName {
        self.sliced.as_deref().unwrap_or(&self.origin.file)
    }
}

fn is_namespace_field(path: &[Segment]) -> bool {
    matches!(path, [first, second] if first.key() == Some("metadata") && second.key() == Some("namespace"))
}

/// Whether a write to `path` can change the identity. Any top-level field counts, which covers
/// `apiVersion`, `kind` and `metadata` as a whole.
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

/// Editing. A resource in a stream is edited through `Stream::edit` or `Stream::edit_each`.
impl Resource {
    /// Makes the value at `path` equal to `value`, changing only what differs. Missing parent maps
    /// are created.
    pub fn set(&mut self, path: &[Segment], value: &Node) -> Result<()> {
        let new_namespace = if is_namespace_field(path) {
            value.value().as_str()
        } else {
            None
        };
        self.has_other_edits |= new_namespace.is_none();
        let affects_identity = may_change_identity(path);
        let may_gain_namespace =
            affects_identity && self.identity.namespace().is_empty() && !self.has_namespace_key();
        if let Err(why) = self.root.set(path, value) {
            return Err(self.error(path, format!("cannot be set, because {why}")));
        }
        if may_gain_namespace && self.has_namespace_key() {
            self.move_namespace_after_name(&["metadata".into()]);
        }
        if affects_identity {
            let identity = match new_namespace {
                // Setting the namespace is the commonest edit, so avoid reading the other fields.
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

    pub fn set_namespace(&mut self, namespace: &str) -> Result<()> {
        self.set_text(&["metadata".into(), "namespace".into()], namespace)
    }

    pub fn remove(&mut self, path: &[Segment]) {
        self.has_other_edits = true;
        if self.root.remove(path).is_some() && may_change_identity(path) {
            self.set_identity(self.container.identify(self.root()));
        }
    }

    /// Sets the annotations that tell an orchestrator or another KRM function which file the
    /// resource is in, and its index in that file.
    pub fn set_orchestrator_file(&mut self, file: &str, index: usize) -> Result<()> {
        for key in annotations::PATH {
            self.set_text(&annotations::path(key), file)?;
        }
        for key in annotations::INDEX {
            self.set_text(&annotations::path(key), &index.to_string())?;
        }
        Ok(())
    }

    /// Moves a newly added `namespace` key in the map at `path` to just after `name` or
    /// `generateName`, where people write it.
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

/// The line of a possibly multi-line string that contains `mention`.
fn line_around(mention: &Mention<'_>) -> QuotedLine {
    let before = mention.before.rsplit('\n').next().unwrap_or_default();
    let after = mention.after.lines().next().unwrap_or_default();
    QuotedLine {
        text: [before, mention.word, after].concat(),
        offset: before.len(),
    }
}

/// Errors and warnings about a resource.
impl Resource {
    /// Builds a message about `field`. It points at the field's source text or, if the field has
    /// none, at the nearest parent that does. An empty `field` means the whole resource.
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

    /// Builds the message for a validation error. It points at the value if the error is about a
    /// scalar value, and otherwise at the key.
    pub fn validation_diagnostic(&self, severity: Severity, error: &ValidationError) -> Diagnostic {
        let root = self.root();
        let position = (0..=error.field.len()).rev().find_map(|length| {
            let path = &error.field[..length];
            let points_at_value = length == error.field.len() && error.is_about_value();
            let scalar =
                Some(root.at(path)).filter(|value| points_at_value && value.text().is_some());
            scalar
                .and_then(Value::position)
                .or_else(|| root.position_of_entry(path))
        });
        self.diagnostic_at(position, severity, &error.field, error.describe(root))
    }

    /// Builds a warning about the string at `trail`, or about a name mentioned inside it. The line
    /// with the mention is quoted, unless it belongs to a Secret.
    ///
    /// The caller passes `string` to avoid looking it up again, which is slow in a large map.
    pub fn string_warning(
        &self,
        trail: &Trail<'_>,
        string: Value<'_>,
        mention: Option<&Mention<'_>>,
        message: String,
    ) -> Diagnostic {
        let mention_position =
            mention.and_then(|mention| string.position_within(mention.start(), mention.word));
        let position = mention_position
            .or_else(|| string.position())
            .or_else(|| self.root().position());
        let field = trail.path();
        let quoted = mention.filter(|_| !self.is_secret_field(&field));
        self.diagnostic_at(position, Severity::Warning, &field, message.into())
            .with_notes(quoted.map(line_around).map(Note::QuotedLine))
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
            resource: (!self.identity.kind().is_empty()).then(|| self.resource_ref()),
            ..Diagnostic::new(severity, message)
        }
    }

    /// The position of the last merging or replacing generator that wrote `field`, which is a data
    /// key, a label or an annotation.
    fn later_generator_of(&self, field: &[Segment]) -> Option<Position> {
        if may_change_identity(field) {
            return None;
        }
        let mut generators = self.origin.later_generators.iter();
        let last =
            generators.rfind(|generator| generator.output.value().at(field).text().is_some())?;
        Some(last.position.clone())
    }

    fn resource_ref(&self) -> ResourceRef {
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
            name: self.identity.name_or_generate_name().to_owned(),
            namespace: self.identity.namespace().to_owned(),
            orchestrator_file,
        }
    }
}
