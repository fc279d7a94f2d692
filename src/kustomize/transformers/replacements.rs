//! `replacements`.

use std::path::Path;

use krm_yaml::{Node, Number, Value, ValueKind};

use super::transformer::Transformer;
use crate::diagnostic::{Error, Result};
use crate::kustomize::field_paths::{FoundField, KustomizeFieldPath};
use crate::kustomize::files::{FileLoader, KustomizationPath};
use crate::kustomize::id::{GvkPattern, KustomizeId};
use crate::kustomize::scalars;
use crate::kustomize::settings::{ConfigStrictness, Settings};
use crate::kustomize::target::{TargetSelector, near_misses};
use crate::kustomize::workspace::{Workspace, step_record};
use crate::stream::{ResourceId, secrets};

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

/// A part of a string, and whether a missing field is made.
struct FieldOptions {
    delimiter: String,
    index: i64,
    create: bool,
}

impl FieldOptions {
    fn read(owner: Settings<'_>) -> Result<Self> {
        // kustomize takes `encoding`, and does nothing with it.
        let options = owner.settings("options", &["delimiter", "index", "create", "encoding"])?;
        Ok(Self {
            delimiter: options.text("delimiter")?,
            index: options.integer("index")?,
            create: options.flag("create")?,
        })
    }
}

struct SourceField {
    written: Node,
    gvk: GvkPattern,
    name: String,
    namespace: String,
    path: KustomizeFieldPath,
    options: FieldOptions,
}

enum ReplacementSource {
    Field(SourceField),
    Text(String),
}

struct ReplacementTarget {
    written: Node,
    select: TargetSelector,
    reject: Vec<TargetSelector>,
    /// Each with its place in the config.
    paths: Vec<(KustomizeFieldPath, Node)>,
    options: FieldOptions,
}

pub struct Replacement {
    written: Node,
    source: ReplacementSource,
    destinations: Vec<ReplacementTarget>,
}

/// Reading.
impl Replacement {
    /// Each entry is a replacement, or the `path` of a file with one or a list of them.
    pub fn read_list(
        owner: Settings<'_>,
        root: &Path,
        work: &mut Workspace<'_>,
    ) -> Result<Vec<Self>> {
        let mut replacements = Vec::new();
        for entry in owner.each("replacements", &KEYS)? {
            if entry.text("path")?.is_empty() {
                replacements.push(Self::read(entry)?);
            } else if entry.has("source") || entry.has("targets") {
                return Err(entry.error("path", "give either `path`, or `source` and `targets`"));
            } else {
                let reading = ConfigStrictness::lenient();
                replacements.extend(Self::read_file(
                    KustomizationPath::new(root, entry.get("path")),
                    &reading,
                    &mut work.files,
                )?);
                work.warnings.add(reading.into_warnings());
            }
        }
        Ok(replacements)
    }

    fn read_file(
        entry: KustomizationPath<'_>,
        reading: &ConfigStrictness,
        files: &mut FileLoader<'_>,
    ) -> Result<Vec<Self>> {
        let documents = files.documents_at(entry)?;
        let mut roots = documents.iter().map(|document| document.root());
        let root = roots
            .find(|root| root.exists())
            .ok_or_else(|| Error::at(entry.written, "this file is empty"))?;
        let entries = if root.is_seq() {
            root.items().collect()
        } else {
            vec![root]
        };
        entries
            .into_iter()
            .map(|entry| Self::read(reading.settings(entry, &KEYS[..3])?))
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
            written: entry.map.to_node(),
            source,
            destinations: targets
                .into_iter()
                .map(ReplacementTarget::read)
                .collect::<Result<_>>()?,
        })
    }
}

impl Transformer for Replacement {
    fn apply(&self, ids: &mut Vec<ResourceId>, work: &mut Workspace<'_>) -> Result<()> {
        work.step(step_record("replacements", self.written.value()), |work| {
            let value = match &self.source {
                ReplacementSource::Field(field) => field.value(ids, work)?,
                ReplacementSource::Text(text) => scalars::plain(text),
            };
            self.destinations
                .iter()
                .try_for_each(|destination| destination.fill(value.value(), ids, work))
        })
    }
}

impl SourceField {
    fn read(source: Settings<'_>) -> Result<Self> {
        Ok(Self {
            written: source.map.to_node(),
            gvk: GvkPattern::read(source)?,
            name: source.text("name")?,
            namespace: source.text("namespace")?,
            path: KustomizeFieldPath::new(&source.text("fieldPath")?),
            options: FieldOptions::read(source)?,
        })
    }

    /// Unlike a target, a source has no regexes.
    fn is(&self, id: KustomizeId<'_>) -> bool {
        id.gvk.fits(self.gvk.gvk())
            && (self.name.is_empty() || id.name == self.name)
            && (self.namespace.is_empty() || id.namespace == self.namespace)
    }

    fn value(&self, ids: &[ResourceId], work: &Workspace<'_>) -> Result<Node> {
        let error = |message: String| Error::at(self.written.value(), message);
        let mut matching = work
            .narrowed(ids, &self.name)
            .into_iter()
            .filter(|&id| work.all_ids(id).any(|own| self.is(own)));
        let id = match (matching.next(), matching.next()) {
            (Some(only), None) => only,
            (None, _) => {
                let near = near_misses(&self.gvk.kind, &self.name, ids, work);
                return Err(error(format!("this source matches nothing; {near}")));
            }
            (Some(first), Some(second)) => {
                let (first, second) = (work.id(first), work.id(second));
                return Err(error(format!(
                    "this source matches both {first} and {second}; narrow it to one"
                )));
            }
        };
        let value = self.path.get(work.root(id));
        if value.text().is_none() && !value.has_children() {
            return Err(error(format!(
                "{} has no value at `{}`",
                work.id(id),
                self.path.text
            )));
        }
        let is_secret = self.path.is_secret_in(&work.stream[id]);
        if is_secret {
            secrets::note_copy(value, work.sink);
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
                "the value at `{}` has no part {index}",
                self.path.text
            ))
        })?;
        if is_secret {
            secrets::note_copy(Node::string(part).value(), work.sink);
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
                KustomizeFieldPath::new(&target.reading.text(path)?),
                path.to_node(),
            ));
        }
        if paths.is_empty() {
            paths.push((KustomizeFieldPath::new(""), target.map.to_node()));
        }
        let rejected = target.each("reject", &TargetSelector::KEYS)?;
        Ok(Self {
            written: target.map.to_node(),
            select: TargetSelector::read(target.settings("select", &TargetSelector::KEYS)?)?,
            reject: rejected
                .into_iter()
                .map(TargetSelector::read)
                .collect::<Result<_>>()?,
            paths,
            options: FieldOptions::read(target)?,
        })
    }

    /// A `reject` goes by its id or by its selectors, whichever matches.
    fn has(&self, id: ResourceId, work: &Workspace<'_>) -> bool {
        let has_id = |target: &TargetSelector| work.all_ids(id).any(|own| target.has_id(own));
        let rejects = |target: &TargetSelector| {
            (target.names_ids() && has_id(target))
                || (target.names_metadata() && target.has_metadata(work.root(id)))
        };
        has_id(&self.select)
            && self.select.has_metadata(work.root(id))
            && !self.reject.iter().any(rejects)
    }

    /// For a path that leads to no field.
    fn advice(&self, path: &str) -> &'static str {
        if path.split('[').skip(1).any(|inside| !inside.contains('=')) {
            "an index is written as in `containers.0.image`"
        } else if self.options.create || path.contains('*') {
            "`*` stands only for the items that are there"
        } else {
            "`options: {create: true}` makes it"
        }
    }

    fn fill(&self, value: Value<'_>, ids: &[ResourceId], work: &mut Workspace<'_>) -> Result<()> {
        let mut selected = self.select.candidates(ids, work);
        selected.retain(|&id| self.has(id, work));
        let warning = selected.is_empty().then(|| {
            let message = "this target of a replacement matches nothing".to_owned();
            let hint = work.hint_for(self.written.value());
            hint.add_to(message, "; ", || self.select.near_misses(ids, work))
        });
        work.warnings.note_match(self.written.value(), warning);
        for id in selected {
            for (path, written) in &self.paths {
                let error = |work: &Workspace<'_>, message: String| {
                    work.stream[id]
                        .error(&[], message)
                        .moved_to(written.value().position())
                };
                let mut root = work.root_with_annotations(id);
                let fields = path.find(&mut root, self.options.create, written.value())?;
                if fields.is_empty() {
                    let message =
                        format!("has no field `{}`; {}", path.text, self.advice(&path.text));
                    return Err(error(work, message));
                }
                for field in fields {
                    let shared = &mut work.tracking_mut(id).shared;
                    shared.separate(|inner| {
                        inner.len() > field.path.len() && inner.starts_with(&field.path)
                    });
                    let new = self.new_value(root.value().at(&field.path), &field, value);
                    let set = new
                        .and_then(|new| root.set(&field.path, &new).map_err(|why| why.to_string()));
                    set.map_err(|why| {
                        error(
                            work,
                            format!("`{}` cannot take the value: {why}", field.path),
                        )
                    })?;
                }
                work.set_root(id, root)?;
            }
        }
        Ok(())
    }

    /// A scalar takes only the text of the source, and keeps its own type.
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
        let text = self.joined(old.raw_text(), scalars::as_typed(source));
        let typed = scalars::plain(&text);
        match old.kind() {
            _ if field.is_new => Ok(if source.is_collection() {
                source.to_node()
            } else {
                typed
            }),
            ValueKind::String => Ok(Node::string(text)),
            ValueKind::Number if is_float(typed.value()) && !is_float(old) => {
                Err("it is a whole number".to_owned())
            }
            kind if kind == typed.value().kind() => Ok(typed),
            kind => Err(format!(
                "it is {kind}, and kustomize keeps that type; make it a string"
            )),
        }
    }

    fn joined(&self, old: &str, new: &str) -> String {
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
