//! Appends the content hash to the name of a generated ConfigMap or Secret, so that `app` becomes,
//! for example, `app-5g7kh2m9tc`. It runs at the end of the build, or earlier as the
//! `HashTransformer` plugin.
//!
//! The hash is a SHA-256 of JSON. To get the same names as kustomize, the JSON here must equal Go's
//! byte for byte.

use krm_yaml::{Node, Path, Value};
use sha2::{Digest, Sha256};

use super::transformer::Transformer;
use crate::diagnostic::Result;
use crate::kustomize::workspace::Workspace;
use crate::kustomize::{fallback, go_json};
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
    let mut fields = Node::map([
        ("kind", Node::string(kind)),
        ("name", Node::string("")),
        ("data", map_or_text(root.get("data"))),
    ]);
    let other_data = match kind {
        "ConfigMap" => "binaryData",
        "Secret" => {
            fields.insert("type", map_or_text(root.get("type")));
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
        fields.insert(other_data, root.get(other_data).to_node());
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
    let digits = hex::encode(Sha256::digest(go_json::compact(fields.value())));
    Ok(digits.chars().take(10).map(substitute).collect())
}

/// A map as it is, and anything else, even a missing field, as a string.
fn map_or_text(value: Value<'_>) -> Node {
    if value.is_map() {
        value.to_node()
    } else {
        Node::string(value.raw_text())
    }
}
