//! Adding the resources of a source, and settling with their namesakes.

use krm_kube::{ObjectRole, base64};
use krm_yaml::{Node, Path, Value};
use schemars::JsonSchema;
use serde::Deserialize;

use super::shared::typing;
use super::step::{Build, Run, StepConfig, StreamStep};
use crate::diagnostic::{Diagnostic, Error, Result, Severity};
use crate::sources::{self, Declarer, ResourceSource, SourceType};
use crate::stream::{Resource, ResourceAuthor, ResourceId, Stream, near_misses};

/// Adds the resources of a source. With `replace: true`, each replaces the one of its kind and
/// name. With `merge: true`, a generator's keys join the ConfigMap or Secret that is there.
#[derive(Deserialize, JsonSchema)]
#[schemars(extend("$ref" = "#/$defs/AddSource"))]
pub struct Add(Node);

struct AddStep {
    source: Box<dyn ResourceSource>,
    if_there: IfThere,
}

/// What to do if a different resource of the same kind and name is there.
#[derive(Clone, Copy, PartialEq)]
enum IfThere {
    Fail,
    Replace,
    Merge,
}

impl StepConfig for Add {
    fn declare(body: Value<'_>, sources: &[SourceType], declarer: &mut Declarer<'_>) {
        sources::declare(body, sources, declarer);
    }

    fn build(self, build: &Build<'_>) -> Result<Box<dyn StreamStep>> {
        if build.select.is_some() {
            return Err(Error::new(
                "`add` works on no resource, so it takes no `select`; use `when` to switch it",
            ));
        }
        let Self(body) = self;
        let body = body.value();
        let source = sources::build(body, &["replace", "merge"], build.sources, &build.setup)?;
        let is_on = |key| {
            build
                .setup
                .read::<Option<bool>>(body.get(key))
                .map(Option::unwrap_or_default)
        };
        let is_generator = body.get("configMap").exists() || body.get("secret").exists();
        let if_there = match (is_on("replace")?, is_on("merge")?) {
            (false, false) => IfThere::Fail,
            (true, false) => IfThere::Replace,
            (false, true) if is_generator => IfThere::Merge,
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
        Ok(Box::new(AddStep { source, if_there }))
    }
}

impl StreamStep for AddStep {
    fn apply(&self, stream: &mut Stream, _: &[ResourceId], run: &mut Run<'_>) -> Result<()> {
        // Comments come with their resources, and not again on a second run, so they wait for the
        // first new one.
        let mut waiting = Vec::new();
        let mut has_added = false;
        for mut new in self.source.load(run.environment, run.sink)? {
            if new.author == ResourceAuthor::Config {
                typing::type_parameters(&mut new, run.catalog)?;
            }
            if self.if_there == IfThere::Merge && merge(stream, &new, run)? {
                continue;
            }
            if !has_added && new.role == ObjectRole::PassThrough {
                waiting.push(new);
            } else if !self.settle_with_namesakes(stream, &new)? {
                for document in waiting.drain(..) {
                    stream.add(document);
                }
                stream.add(new);
                has_added = true;
            }
        }
        Ok(())
    }

    fn takes_resources(&self) -> bool {
        false
    }
}

impl AddStep {
    /// Returns whether the stream has the new resource now: it was there already, or has replaced
    /// another.
    fn settle_with_namesakes(&self, stream: &mut Stream, new: &Resource) -> Result<bool> {
        let replaces = self.if_there == IfThere::Replace;
        let namespace = new.identity().namespace();
        let mut namesakes = stream.same_kind_and_name(new, Some(namespace));
        if namesakes.is_empty() && replaces && namespace.is_empty() {
            namesakes = stream.same_kind_and_name(new, None);
        }
        if namesakes.is_empty() {
            return Ok(false);
        }
        if namesakes.iter().any(|&id| stream[id].has_same_content(new)) {
            return Ok(true);
        }
        if !replaces {
            return Err(new.error(
                &[],
                "a different resource of this identity is already there; \
                set `replace: true` to replace it",
            ));
        }
        let [old] = namesakes[..] else {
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

/// The old one keeps its position and its namespace.
fn replace(stream: &mut Stream, old: ResourceId, mut new: Resource) -> Result<()> {
    let namespace = stream[old].identity().namespace();
    if !namespace.is_empty() {
        new.set_text(&Path::of(&["metadata", "namespace"]), namespace)?;
    }
    stream.replace(old, &new)
}

/// Every map in which a key can stand. A key may be in only one.
const DATA_FIELDS: [&str; 3] = ["data", "binaryData", "stringData"];

/// Returns false if the step is optional, and there is nothing to join.
fn merge(stream: &mut Stream, new: &Resource, run: &mut Run<'_>) -> Result<bool> {
    let Some(id) = target(stream, new, run)? else {
        return Ok(false);
    };
    for field in DATA_FIELDS {
        for (key, value) in new.root().get(field).entries() {
            put(stream, id, field, key, value)?;
        }
    }
    // A generator says Opaque when it was given no type.
    let secret_type = new.root().get("type");
    if secret_type.exists() && secret_type.raw_text() != "Opaque" {
        stream.set(id, &Path::of(&["type"]), &secret_type.to_node())?;
    }
    Ok(true)
}

fn target(stream: &Stream, new: &Resource, run: &mut Run<'_>) -> Result<Option<ResourceId>> {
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
            run.no_match(Severity::Error, |_| {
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

fn put(
    stream: &mut Stream,
    id: ResourceId,
    field: &'static str,
    key: &str,
    value: Value<'_>,
) -> Result<()> {
    // A Secret's key that is written as plain text stays so.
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
