//! Appends the content hash to the name of a generated ConfigMap or Secret, so that `app` becomes,
//! for example, `app-5g7kh2m9tc`. It runs at the end of the build, or earlier as the
//! `HashTransformer` plugin.
//!
//! The hash is a SHA-256 of JSON. To get the same names as kustomize, the JSON here must equal Go's
//! byte for byte.

use std::collections::BTreeMap;

use krm_yaml::{Path, Value, ValueKind};
use sha2::{Digest, Sha256};

use super::transformer::Transformer;
use crate::diagnostic::Result;
use crate::kustomize::fallback;
use crate::kustomize::workspace::Workspace;
use crate::stream::{Resource, ResourceId, StepRecord};

/// Renames every resource whose generator asked for a hash suffix.
pub struct HashTransformer {
    pub record: StepRecord,
}

impl Transformer for HashTransformer {
    fn apply(&self, ids: &mut Vec<ResourceId>, workspace: &mut Workspace<'_>) -> Result<()> {
        workspace.step(self.record.clone(), |workspace| {
            for &id in ids.iter() {
                if workspace.tracking(id).history.needs_hash {
                    let name = format!(
                        "{}-{}",
                        workspace.id(id).name,
                        hash_of(&workspace.stream[id])?
                    );
                    workspace.remember_id(id);
                    workspace.set_text(id, &Path::of(&["metadata", "name"]), &name)?;
                }
            }
            Ok(())
        })
    }
}

/// The ten-character suffix. It covers the kind, the data and a Secret's `type`, but not the name.
/// Other kinds trigger the fallback to the kustomize program.
fn hash_of(resource: &Resource) -> Result<String> {
    let (root, kind) = (resource.root(), resource.identity().kind());
    let mut fields = BTreeMap::from([
        ("kind", json_string(kind)),
        ("name", json_string("")),
        ("data", json_of_field(root.get("data"))),
    ]);
    let other_data = match kind {
        "ConfigMap" => "binaryData",
        "Secret" => {
            fields.insert("type", json_of_field(root.get("type")));
            "stringData"
        }
        _ => {
            return Err(fallback::needed_for(
                root,
                &format!("a hash in the name of a {kind}"),
            ));
        }
    };
    if root.get(other_data).is_map() {
        fields.insert(other_data, json(root.get(other_data)));
    }
    // kustomize replaces these hex digits so that a hash cannot spell a word.
    let substitute = |digit| match digit {
        '0' => 'g',
        '1' => 'h',
        '3' => 'k',
        'a' => 'm',
        'e' => 't',
        other => other,
    };
    let digits = hex::encode(Sha256::digest(json_object(fields)));
    Ok(digits.chars().take(10).map(substitute).collect())
}

/// Encodes a map as a JSON object, and anything else, even a missing field, as a string.
fn json_of_field(value: Value<'_>) -> String {
    if value.is_map() {
        json(value)
    } else {
        json_string(value.raw_text())
    }
}

/// Encodes a value as Go does: compact JSON with sorted keys.
fn json(value: Value<'_>) -> String {
    match (value.kind(), value.as_number()) {
        (ValueKind::Map, _) => json_object(
            value
                .entries()
                .map(|(key, child)| (key, json(child)))
                .collect(),
        ),
        (ValueKind::Seq, _) => format!("[{}]", Vec::from_iter(value.items().map(json)).join(",")),
        (ValueKind::String, _) => json_string(value.raw_text()),
        (ValueKind::Bool, _) => (value.as_bool() == Some(true)).to_string(),
        (_, Some(number)) => number
            .as_i64()
            .map_or_else(|| number.to_string(), |int| int.to_string()),
        _ => "null".to_owned(),
    }
}

/// Joins values that are already encoded into a JSON object.
fn json_object(fields: BTreeMap<&str, String>) -> String {
    let entries = fields
        .into_iter()
        .map(|(key, json)| format!("{}:{json}", json_string(key)));
    format!("{{{}}}", Vec::from_iter(entries).join(","))
}

/// Encodes a string as Go does, which also escapes characters that are special in HTML and
/// JavaScript.
fn json_string(text: &str) -> String {
    let mut json = String::with_capacity(text.len());
    for character in serde_json::Value::from(text).to_string().chars() {
        match character {
            '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => {
                json += &format!("\\u{:04x}", u32::from(character));
            }
            _ => json.push(character),
        }
    }
    json
}
