//! The transformer for `replacements`, which copies a value from one resource into fields of
//! others:
//!
//! ```yaml
//! source: {kind: Service, name: db, fieldPath: metadata.name}
//! targets: [{select: {kind: ConfigMap}, fieldPaths: [data.DB_HOST]}]
//! ```
//!
//! `field_paths` evaluates the paths, and `target` matches `select` and `reject`.

use std::path::Path;

use krm_yaml::{Node, Number, Path as FieldPath, Value, ValueKind};

use super::transformer::Transformer;
use crate::diagnostic::{Diagnostic, Error, Result};
use crate::kustomize::embedded_text::EmbeddedText;
use crate::kustomize::field_paths::{FoundField, KustomizeFieldPath};
use crate::kustomize::files::{FileLoader, KustomizationPath};
use crate::kustomize::id::{GvkPattern, KustomizeId};
use crate::kustomize::scalars;
use crate::kustomize::settings::{ConfigStrictness, Settings};
use crate::kustomize::target::{TargetSelector, near_misses};
use crate::kustomize::workspace::{Workspace, step_record};
use crate::stream::{ResourceId, secrets};

/// The keys of an entry. The last, `path`, is not allowed within a file of replacements.
const KEYS: [&str; 4] = ["source", "sourceValue", "targets", "path"];
const SOURCE_KEYS: [&str; 7] = [
    "group",
    "version",
    "kind",
    "name",
    "namespace",
    "fieldPath",
    "options",
];

/// The `options` of a source or target.
struct FieldOptions {
    /// If not empty, the value is split at this and only the part at `index` is read or written.
    delimiter: String,
    index: i64,
    /// Whether a missing target field is created.
    create: bool,
}

impl FieldOptions {
    fn read(owner: Settings<'_>) -> Result<Self> {
        // kustomize accepts `encoding`, but ignores it.
        let options = owner.settings("options", &["delimiter", "index", "create", "encoding"])?;
        Ok(Self {
            delimiter: options.text("delimiter")?,
            index: options.integer("index")?,
            create: options.flag("create")?,
        })
    }
}

/// A replacement's `source`: a field of exactly one resource.
struct SourceField {
    /// The `source` in the config, for the position of errors.
    declaration: Node,
    gvk: GvkPattern,
    name: String,
    namespace: String,
    path: KustomizeFieldPath,
    options: FieldOptions,
}

enum ReplacementSource {
    Field(SourceField),
    /// A literal `sourceValue`.
    Text(String),
}

/// One entry of `targets`.
struct ReplacementTarget {
    /// The entry in the config, for the position of warnings.
    declaration: Node,
    select: TargetSelector,
    reject: Vec<TargetSelector>,
    /// Each of the `fieldPaths`, with the config value that errors about it point at.
    paths: Vec<(KustomizeFieldPath, Node)>,
    options: FieldOptions,
}

/// One replacement: a source, and the targets that it is copied to.
pub struct Replacement {
    declaration: Node,
    source: ReplacementSource,
    targets: Vec<ReplacementTarget>,
}

impl Replacement {
    /// Reads the `replacements` of a kustomization or plugin config. Each entry is a replacement,
    /// or the `path` of a file that holds one replacement or a list of them.
    pub fn read_list(
        owner: Settings<'_>,
        root: &Path,
        workspace: &mut Workspace<'_>,
    ) -> Result<Vec<Self>> {
        let mut replacements = Vec::new();
        for entry in owner.each("replacements", &KEYS)? {
            if entry.text("path")?.is_empty() {
                replacements.push(Self::read(entry)?);
            } else if entry.has("source") || entry.has("targets") {
                return Err(entry.error("path", "give either `path`, or `source` and `targets`"));
            } else {
                let strictness = ConfigStrictness::lenient();
                replacements.extend(Self::read_file(
                    KustomizationPath::new(root, entry.get("path")),
                    &strictness,
                    &mut workspace.files,
                )?);
                workspace.warnings.add(strictness.into_warnings());
            }
        }
        Ok(replacements)
    }

    fn read_file(
        entry: KustomizationPath<'_>,
        strictness: &ConfigStrictness,
        files: &mut FileLoader<'_>,
    ) -> Result<Vec<Self>> {
        let documents = files.documents_at(entry)?;
        let mut roots = documents.iter().map(|document| document.root());
        let root = roots
            .find(|root| root.exists())
            .ok_or_else(|| Error::at(entry.declaration, "this file is empty"))?;
        let entries = if root.is_seq() {
            root.items().collect()
        } else {
            vec![root]
        };
        entries
            .into_iter()
            .map(|entry| Self::read(strictness.settings(entry, &KEYS[..3])?))
            .collect()
    }

    fn read(entry: Settings<'_>) -> Result<Self> {
        let source = match (entry.has("source"), entry.has("sourceValue")) {
            (true, false) => ReplacementSource::Field(SourceField::read(
                entry.settings("source", &SOURCE_KEYS)?,
            )?),
            (false, true) => ReplacementSource::Text(entry.text("sourceValue")?),
            _ => {
                return Err(Error::at(
                    entry.map,
                    "a replacement needs either `source` or `sourceValue`",
                ));
            }
        };
        if !entry.has("targets") {
            return Err(Error::at(entry.map, "a replacement needs `targets`"));
        }
        let targets = entry.each("targets", &["select", "reject", "fieldPaths", "options"])?;
        Ok(Self {
            declaration: entry.map.to_node(),
            source,
            targets: targets
                .into_iter()
                .map(ReplacementTarget::read)
                .collect::<Result<_>>()?,
        })
    }
}

impl Transformer for Replacement {
    fn apply(&self, ids: &mut Vec<ResourceId>, workspace: &mut Workspace<'_>) -> Result<()> {
        workspace.step(
            step_record("replacements", self.declaration.value()),
            |workspace| {
                let value = match &self.source {
                    ReplacementSource::Field(field) => field.value(ids, workspace)?,
                    ReplacementSource::Text(text) => scalars::plain(text),
                };
                self.targets
                    .iter()
                    .try_for_each(|target| target.write_value(value.value(), ids, workspace))
            },
        )
    }
}

impl SourceField {
    fn read(source: Settings<'_>) -> Result<Self> {
        Ok(Self {
            declaration: source.map.to_node(),
            gvk: GvkPattern::read(source)?,
            name: source.text("name")?,
            namespace: source.text("namespace")?,
            path: KustomizeFieldPath::new(&source.text("fieldPath")?),
            options: FieldOptions::read(source)?,
        })
    }

    /// Whether `id` matches the source. Unlike a target's `select`, a source does not use regexes.
    fn matches(&self, id: KustomizeId<'_>) -> bool {
        id.gvk.matches(self.gvk.gvk())
            && (self.name.is_empty() || id.name == self.name)
            && (self.namespace.is_empty() || id.namespace == self.namespace)
    }

    /// Reads the value to copy. Fails unless exactly one resource matches, by a current or previous
    /// id, and the field has a value.
    fn value(&self, ids: &[ResourceId], workspace: &Workspace<'_>) -> Result<Node> {
        let error = |message: String| Error::at(self.declaration.value(), message);
        let mut matching = workspace
            .candidates_named(ids, &self.name)
            .into_iter()
            .filter(|&id| {
                workspace
                    .all_ids(id)
                    .any(|candidate| self.matches(candidate))
            });
        let id = match (matching.next(), matching.next()) {
            (Some(only), None) => only,
            (None, _) => {
                let near = near_misses(&self.gvk.kind, &self.name, ids, workspace);
                return Err(error(format!("this source matches nothing; {near}")));
            }
            (Some(first), Some(second)) => {
                let (first, second) = (workspace.id(first), workspace.id(second));
                return Err(error(format!(
                    "this source matches both {first} and {second}; narrow it to one"
                )));
            }
        };
        let value = self.path.get(workspace.root(id));
        if value.text().is_none() && !value.has_children() {
            return Err(error(format!(
                "{} has no value at `{}`",
                workspace.id(id),
                self.path.text
            )));
        }
        let is_secret = self.path.is_secret_in(&workspace.stream[id]);
        if is_secret {
            secrets::note_copy(value, workspace.sink);
        }
        let FieldOptions {
            delimiter, index, ..
        } = &self.options;
        if delimiter.is_empty() {
            return Ok(value.to_node());
        }
        let part = usize::try_from(*index)
            .ok()
            .and_then(|index| value.text()?.split(delimiter).nth(index));
        let part = part.ok_or_else(|| {
            error(format!(
                "the value at `{}` has no part {index}; correct `options.index`, which counts \
                from 0",
                self.path.text
            ))
        })?;
        if is_secret {
            secrets::note_copy(Node::string(part).value(), workspace.sink);
        }
        Ok(if value.kind() == ValueKind::String {
            Node::string(part)
        } else {
            scalars::plain(part)
        })
    }
}

impl ReplacementTarget {
    fn read(target: Settings<'_>) -> Result<Self> {
        if !target.has("select") {
            return Err(Error::at(target.map, "a target needs `select`"));
        }
        let mut paths = Vec::new();
        for path in target.list("fieldPaths")? {
            paths.push((
                KustomizeFieldPath::new(&target.strictness.text(path)?),
                path.to_node(),
            ));
        }
        if paths.is_empty() {
            paths.push((KustomizeFieldPath::new(""), target.map.to_node()));
        }
        let rejected = target.each("reject", &TargetSelector::KEYS)?;
        Ok(Self {
            declaration: target.map.to_node(),
            select: TargetSelector::read(target.settings("select", &TargetSelector::KEYS)?)?,
            reject: rejected
                .into_iter()
                .map(TargetSelector::read)
                .collect::<Result<_>>()?,
            paths,
            options: FieldOptions::read(target)?,
        })
    }

    /// Whether the resource matches `select` and no `reject`. For a `reject`, it is enough that
    /// either its id fields or its label and annotation selectors match.
    fn selects(&self, id: ResourceId, workspace: &Workspace<'_>) -> bool {
        let matches_id = |target: &TargetSelector| {
            workspace
                .all_ids(id)
                .any(|candidate| target.matches_id(candidate))
        };
        let rejects = |target: &TargetSelector| {
            (target.has_id_fields() && matches_id(target))
                || (target.has_metadata_selectors() && target.matches_metadata(workspace.root(id)))
        };
        matches_id(&self.select)
            && self.select.matches_metadata(workspace.root(id))
            && !self.reject.iter().any(rejects)
    }

    /// A hint for the error that `path` matches no field.
    fn missing_field_hint(&self, path: &str) -> &'static str {
        if path.split('[').skip(1).any(|inside| !inside.contains('=')) {
            "an index is written as in `containers.0.image`"
        } else if self.options.create || path.contains('*') {
            "`*` matches only existing items"
        } else {
            "set `options: {create: true}` to create it"
        }
    }

    /// Writes `value` to the `fieldPaths` of every selected resource.
    fn write_value(
        &self,
        value: Value<'_>,
        ids: &[ResourceId],
        workspace: &mut Workspace<'_>,
    ) -> Result<()> {
        let mut selected = self.select.candidates(ids, workspace);
        selected.retain(|&id| self.selects(id, workspace));
        let warning = selected.is_empty().then(|| {
            let message = "this target of a replacement matches nothing".to_owned();
            let hint = workspace.hint_for(self.declaration.value());
            hint.add_to(message, "; ", || self.select.near_misses(ids, workspace))
        });
        workspace
            .warnings
            .record_match(self.declaration.value(), warning);
        for id in selected {
            for (path, declaration) in &self.paths {
                let error = |workspace: &Workspace<'_>, message: String| {
                    workspace.stream[id]
                        .error(&[], message)
                        .moved_to(declaration.value().position())
                };
                let mut root = workspace.root_with_annotations(id);
                if let Some(edited) =
                    self.write_into_string(&root, path, value, declaration.value())
                {
                    let (field, text) = edited.map_err(|why| error(workspace, why))?;
                    workspace.set_text(id, &field, &text)?;
                    workspace
                        .warnings
                        .add(self.ignored_delimiter_warning(declaration.value()));
                    continue;
                }
                let fields = path.find(&mut root, self.options.create, declaration.value())?;
                if fields.is_empty() {
                    let message = format!(
                        "has no field `{}`; {}",
                        path.text,
                        self.missing_field_hint(&path.text)
                    );
                    return Err(error(workspace, message));
                }
                for field in fields {
                    // Fields inside the overwritten value no longer share a node with other fields.
                    let shared = &mut workspace.tracking_mut(id).shared;
                    shared.unshare(|inner| {
                        inner.len() > field.path.len() && inner.starts_with(&field.path)
                    });
                    let new = self.new_value(root.value().at(&field.path), &field, value);
                    let set = new
                        .and_then(|new| root.set(&field.path, &new).map_err(|why| why.to_string()));
                    set.map_err(|why| {
                        error(
                            workspace,
                            format!("`{}` cannot take the value: {why}", field.path),
                        )
                    })?;
                }
                workspace.set_root(id, root)?;
            }
        }
        Ok(())
    }

    /// If `path` goes on inside a string that holds YAML or JSON, writes `value` there. Returns the
    /// string's field and its new text, or why that fails.
    fn write_into_string(
        &self,
        root: &Node,
        path: &KustomizeFieldPath,
        value: Value<'_>,
        declaration: Value<'_>,
    ) -> Option<Result<(FieldPath, String), String>> {
        let (string, rest) = path.split_at_string(root.value())?;
        let embedded = EmbeddedText::parse(root.value().at(&string).raw_text())?;
        let mut inner = embedded.document.root().to_node();
        // The errors name no key of the document, which may be a Secret's value.
        let fields = rest
            .find(&mut inner, self.options.create, declaration)
            .unwrap_or_default();
        if fields.is_empty() {
            let hint = self.missing_field_hint(&path.text);
            return Some(Err(format!("has no field `{}`; {hint}", path.text)));
        }
        for field in fields {
            let old = inner.value().at(&field.path);
            // The text is parsed again, so a scalar that had no quotes takes the new text's type.
            let new = if old.is_collection() || (field.is_new && value.is_collection()) {
                self.new_value(old, &field, value)
            } else {
                let text = scalars::original_text(value);
                let stays_text = old.kind() == ValueKind::String && !field.is_new;
                Ok(if stays_text {
                    Node::string(text)
                } else {
                    scalars::plain(text)
                })
            };
            let set =
                new.and_then(|new| inner.set(&field.path, &new).map_err(|why| why.to_string()));
            if let Err(why) = set {
                return Some(Err(format!("`{}` cannot take the value: {why}", path.text)));
            }
        }
        Some(Ok((string, embedded.text_with(inner.value()))))
    }

    fn ignored_delimiter_warning(&self, path: Value<'_>) -> Option<Diagnostic> {
        let message = "inside a string, kustomize ignores `delimiter` and replaces the whole \
            value; remove `delimiter`";
        (!self.options.delimiter.is_empty())
            .then(|| Diagnostic::warning(message).at(path.position()))
    }

    /// The value to write over `old`, or the reason why it cannot be written. A map or list is
    /// replaced whole. An existing scalar takes the source's text, but keeps its own type.
    fn new_value(
        &self,
        old: Value<'_>,
        field: &FoundField,
        source: Value<'_>,
    ) -> Result<Node, String> {
        if old.is_collection() {
            return match self.options.delimiter.as_str() {
                "" => Ok(source.to_node()),
                _ => Err(format!(
                    "it is {}, which a `delimiter` cannot split",
                    old.kind()
                )),
            };
        }
        let text = self.replace_part(old.raw_text(), scalars::original_text(source));
        let parsed = scalars::plain(&text);
        match old.kind() {
            _ if field.is_new => Ok(if source.is_collection() {
                source.to_node()
            } else {
                parsed
            }),
            ValueKind::String => Ok(Node::string(text)),
            ValueKind::Number if is_float(parsed.value()) && !is_float(old) => Err(
                "it is a whole number, and kustomize keeps that type; make it a string".to_owned(),
            ),
            kind if kind == parsed.value().kind() => Ok(parsed),
            kind => Err(format!(
                "it is {kind}, and kustomize keeps that type; make it a string"
            )),
        }
    }

    /// Applies `delimiter` and `index`: replaces that part of `old` with `new`. A negative index
    /// prepends, and one past the end appends. Without a delimiter, returns `new`.
    fn replace_part(&self, old: &str, new: &str) -> String {
        let delimiter = self.options.delimiter.as_str();
        if delimiter.is_empty() {
            return new.to_owned();
        }
        let mut parts: Vec<_> = old.split(delimiter).collect();
        match usize::try_from(self.options.index) {
            Err(_) => parts.insert(0, new),
            Ok(index) if index >= parts.len() => parts.push(new),
            Ok(index) => parts[index] = new,
        }
        parts.join(delimiter)
    }
}

fn is_float(value: Value<'_>) -> bool {
    matches!(value.as_number(), Some(Number::Float(_)))
}
