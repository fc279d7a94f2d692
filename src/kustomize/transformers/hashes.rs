//! The hash at the end of a generated name.

use std::collections::BTreeMap;

use krm_yaml::{Path, Value, ValueKind};
use sha2::{Digest, Sha256};

use super::transformer::Transformer;
use crate::diagnostic::Result;
use crate::kustomize::fallback;
use crate::kustomize::workspace::Workspace;
use crate::stream::{Resource, ResourceId, StepRecord};

pub struct Hashes {
    pub record: StepRecord,
}

impl Transformer for Hashes {
    fn apply(&self, ids: &mut Vec<ResourceId>, work: &mut Workspace<'_>) -> Result<()> {
        work.step(self.record.clone(), |work| {
            for &id in ids.iter() {
                if work.tracking(id).history.needs_hash {
                    let name = format!("{}-{}", work.id(id).name, hash_of(&work.stream[id])?);
                    work.remember_id(id);
                    work.set_text(id, &Path::of(&["metadata", "name"]), &name)?;
                }
            }
            Ok(())
        })
    }
}

/// It is of the kind and the data, and not of the name.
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
    // These would spell words.
    let spelled = |digit| match digit {
        '0' => 'g',
        '1' => 'h',
        '3' => 'k',
        'a' => 'm',
        'e' => 't',
        other => other,
    };
    let digits = hex::encode(Sha256::digest(json_object(fields)));
    Ok(digits.chars().take(10).map(spelled).collect())
}

fn json_of_field(value: Value<'_>) -> String {
    if value.is_map() {
        json(value)
    } else {
        json_string(value.raw_text())
    }
}

/// As Go writes it, with sorted keys.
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

fn json_object(fields: BTreeMap<&str, String>) -> String {
    let entries = fields
        .into_iter()
        .map(|(key, json)| format!("{}:{json}", json_string(key)));
    format!("{{{}}}", Vec::from_iter(entries).join(","))
}

/// Go also escapes what is special in HTML and JavaScript.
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
