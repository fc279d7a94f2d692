//! The `add` step, which loads resources from a source, such as files or a ConfigMap generator, and
//! appends them to the stream. With `select`, it does so for each selected resource.
//!
//! A resource that already exists with the same content is skipped, so the step can run again on
//! its own output. A different resource with the same kind and name is an error, unless the step
//! has `replace: true` or, for a generated ConfigMap or Secret, `merge: true`.

use krm_kube::{ObjectRole, base64};
use krm_yaml::{Node, Path, Segment, Value};
use schemars::JsonSchema;
use serde::Deserialize;

use super::computed_key::{ComputedKey, key_at};
use super::shared::typing;
use super::step::{Build, Run, StepConfig, StreamStep};
use crate::diagnostic::{Diagnostic, Error, Result, Severity};
use crate::sources::{self, Declarer, ResourceSource, SourceType};
use crate::stream::{Resource, ResourceAuthor, ResourceId, Stream, near_misses};

/// Adds resources from files, a chart or another source. Give one source.
///
/// ```yaml
/// - add:
///     configMap: {name: flags, literals: [debug=no]}
/// ```
#[derive(Deserialize, JsonSchema)]
#[schemars(extend("$ref" = "#/$defs/AddSource"))]
pub struct Add(Node);

struct AddStep {
    source: Box<dyn ResourceSource>,
    on_conflict: OnConflict,
    /// Whether it runs for each selected resource, and not just once.
    is_for_each: bool,
    has_templates: bool,
}

/// Each `add` for each resource can double their number.
const MAX_RESOURCES: usize = 1_000_000;

/// What to do if the stream already has a different resource with the same kind and name.
#[derive(Clone, Copy, PartialEq)]
enum OnConflict {
    Fail,
    Replace,
    Merge,
}

impl StepConfig for Add {
    fn declare(body: Value<'_>, sources: &[SourceType], declarer: &mut Declarer<'_>) {
        sources::declare(body, sources, declarer);
    }

    fn computed_key(path: &[Segment], _: Value<'_>) -> ComputedKey {
        match (key_at(path, 0), key_at(path, 1)) {
            ("resources" | "with", _)
            | ("configMap" | "secret", "name" | "namespace" | "literals" | "type")
            | ("helm", "values" | "release" | "namespace") => ComputedKey::Unchecked,
            ("replace" | "merge", _) => ComputedKey::FIXED,
            _ => ComputedKey::FILE_OR_PROGRAM,
        }
    }

    fn build(self, build: &Build<'_>) -> Result<Box<dyn StreamStep>> {
        let Self(body) = self;
        let body = body.value();
        let source = sources::build(body, &["replace", "merge"], build.sources, &build.setup)?;
        let read_flag = |key| {
            build
                .setup
                .read::<Option<bool>>(body.get(key))
                .map(Option::unwrap_or_default)
        };
        let is_generator = body.get("configMap").exists() || body.get("secret").exists();
        let on_conflict = match (read_flag("replace")?, read_flag("merge")?) {
            (false, false) => OnConflict::Fail,
            (true, false) => OnConflict::Replace,
            (false, true) if is_generator => OnConflict::Merge,
            (false, true) => {
                let message = "`merge` goes with `configMap` and `secret`; for others, use `patch`";
                return Err(Error::at(body.get("merge"), message));
            }
            (true, true) => {
                return Err(Error::at(
                    body.get("merge"),
                    "give `merge` or `replace`, not both",
                ));
            }
        };
        Ok(Box::new(AddStep {
            source,
            on_conflict,
            is_for_each: build.select.is_some() || build.computed_for.is_some(),
            has_templates: body.get("templates").exists(),
        }))
    }
}

impl StreamStep for AddStep {
    fn apply(&self, stream: &mut Stream, selected: &[ResourceId], run: &mut Run<'_>) -> Result<()> {
        let loaded = if self.is_for_each {
            if stream.next_id().index() + selected.len() > MAX_RESOURCES {
                return Err(Error::new(
                    "this would make more than the limit of a million resources; narrow `select`",
                ));
            }
            let subjects: Vec<_> = selected.iter().map(|&id| &stream[id]).collect();
            self.source
                .load_for_each(&subjects, run.environment, run.sink)?
        } else {
            self.source.load(run.environment, run.sink)?
        };
        // Hold back documents that are not resources, such as comments, until the first resource is
        // added. Otherwise a second run, which adds no resource, would add them again.
        let mut held_back = Vec::new();
        let mut has_added = false;
        for mut new in loaded {
            if new.author == ResourceAuthor::Config {
                typing::type_parameters(&mut new, run.catalog)?;
            }
            if self.on_conflict == OnConflict::Merge && merge(stream, &new, run)? {
                continue;
            }
            if !has_added && new.role == ObjectRole::PassThrough {
                held_back.push(new);
            } else if !self.resolve_conflict(stream, &new)? {
                for document in held_back.drain(..) {
                    stream.add(document);
                }
                stream.add(new);
                has_added = true;
            }
        }
        Ok(())
    }

    /// With no resource, templates add nothing, but a mistake in one is still found.
    fn runs_without_matches(&self) -> bool {
        self.has_templates
    }

    fn takes_resources(&self) -> bool {
        self.is_for_each
    }
}

impl AddStep {
    /// Handles any existing resource with the same kind and name as `new`. Returns `true` if an
    /// equal resource exists or `new` has replaced one, and `false` if the caller still has to add
    /// `new`.
    fn resolve_conflict(&self, stream: &mut Stream, new: &Resource) -> Result<bool> {
        let replaces = self.on_conflict == OnConflict::Replace;
        let namespace = new.identity().namespace();
        let mut existing = stream.same_kind_and_name(new, Some(namespace));
        if existing.is_empty() && replaces && namespace.is_empty() {
            existing = stream.same_kind_and_name(new, None);
        }
        if existing.is_empty() {
            return Ok(false);
        }
        if existing.iter().any(|&id| stream[id].has_same_content(new)) {
            return Ok(true);
        }
        if !replaces {
            return Err(new.error(
                &[],
                "a different resource of this identity is already there; \
                set `replace: true` to replace it",
            ));
        }
        let [old] = existing[..] else {
            return Err(new.error(
                &[],
                "several resources have this kind and name; \
                give it the namespace of the one to replace",
            ));
        };
        replace(stream, old, new.clone())?;
        Ok(true)
    }
}

/// Replaces the resource `old` with `new`, keeping its position in the stream and its namespace.
fn replace(stream: &mut Stream, old: ResourceId, mut new: Resource) -> Result<()> {
    let namespace = stream[old].identity().namespace();
    if !namespace.is_empty() {
        new.set_text(&Path::of(&["metadata", "namespace"]), namespace)?;
    }
    stream.replace(old, &new)
}

/// The maps of a ConfigMap or Secret that hold data. A key may be in only one of them.
const DATA_FIELDS: [&str; 3] = ["data", "binaryData", "stringData"];

/// Merges the keys of the generated ConfigMap or Secret `new` into the existing one. Returns
/// `false` if none exists and the step is optional.
fn merge(stream: &mut Stream, new: &Resource, run: &mut Run<'_>) -> Result<bool> {
    let Some(id) = merge_target(stream, new, run)? else {
        return Ok(false);
    };
    for field in DATA_FIELDS {
        for (key, value) in new.root().get(field).entries() {
            set_data_key(stream, id, field, key, value)?;
        }
    }
    // A generator defaults to the type `Opaque`, which must not overwrite the existing type.
    let secret_type = new.root().get("type");
    if secret_type.exists() && secret_type.raw_text() != "Opaque" {
        stream.set(id, &Path::of(&["type"]), &secret_type.to_node())?;
    }
    Ok(true)
}

/// Finds the resource to merge `new` into. If `new` has no namespace and no exact match, a resource
/// in any namespace will do. Returns `None` if there is none and the step is optional.
fn merge_target(stream: &Stream, new: &Resource, run: &mut Run<'_>) -> Result<Option<ResourceId>> {
    let identity = new.identity();
    let visible = run.visible;
    let find = |namespace| {
        let mut ids = stream.same_kind_and_name(new, namespace);
        ids.retain(|&id| visible.contains(id));
        ids
    };
    let mut ids = find(Some(identity.namespace()));
    if ids.is_empty() && identity.namespace().is_empty() {
        ids = find(None);
    }
    match ids[..] {
        [id] => Ok(Some(id)),
        [] => {
            run.not_found(Severity::Error, |_| {
                let resources = visible.ids(stream).into_iter().map(|id| &stream[id]);
                let near = near_misses(identity.kind(), identity.name(), resources);
                let wanted = identity.with_namespace();
                Diagnostic::warning(format!("there is no {wanted} to merge with; {near}"))
            })?;
            Ok(None)
        }
        _ => Err(new.error(
            &[],
            "several resources have this kind and name; \
            give it the namespace of the one to merge with",
        )),
    }
}

/// Sets `key` in the data map `field`, and removes it from the other data maps.
fn set_data_key(
    stream: &mut Stream,
    id: ResourceId,
    field: &'static str,
    key: &str,
    value: Value<'_>,
) -> Result<()> {
    // A key that the existing Secret has in `stringData` stays there, as plain text.
    let is_plain = stream[id].root().get("stringData").get(key).exists();
    let (field, value) = match is_plain.then(|| base64::decode(value.raw_text())).flatten() {
        Some(text) => ("stringData", Node::string(text)),
        None => (field, value.to_node()),
    };
    for other in DATA_FIELDS {
        let path = Path::of(&[other]).join(key.to_owned());
        if other == field {
            stream.set(id, &path, &value)?;
        } else if stream[id].root().at(&path).exists() {
            stream.remove_field(id, &path);
        }
    }
    Ok(())
}
