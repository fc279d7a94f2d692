//! Joining a generator's keys to the ConfigMap or Secret that is there.

use krm_kube::base64;
use krm_yaml::{Node, Path, Value};

use crate::diagnostic::{Diagnostic, Result, Severity};
use crate::functions::step::Run;
use crate::stream::{Resource, ResourceId, Stream, near_misses};

/// Every map in which a key can stand. A key may be in only one.
const DATA_FIELDS: [&str; 3] = ["data", "binaryData", "stringData"];

/// Returns false if the step is optional, and there is nothing to join.
pub fn merge(stream: &mut Stream, new: &Resource, run: &mut Run<'_>) -> Result<bool> {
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
