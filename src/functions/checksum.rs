//! The `checksum` step, which makes pods restart when their configuration changes.
//!
//! It annotates each pod template with a hash of the ConfigMaps and Secrets in the stream that the
//! pods use. Later steps may still change that data, so the step also marks its workloads, and the
//! runner calls [`refresh_checksums`] to bring the hashes up to date.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use krm_kube::pods::{self, PodPart};
use krm_kube::{Catalog, annotations, base64, references};
use krm_yaml::Path;
use krm_yaml::parallel::Workers;
use schemars::JsonSchema;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::shared::text_edits::TextEdits;
use super::step::{Build, Run, StepConfig, StreamStep};
use crate::diagnostic::Result;
use crate::stream::{ChecksumState, ReferenceTargets, Resource, ResourceId, Stream, TargetQuery};

const ANNOTATION: &str = "krm-overlay.dev/checksum";

/// Makes pods restart when their ConfigMaps or Secrets change. It annotates each pod template with
/// a hash of those that it uses.
///
/// ```yaml
/// - checksum: {}
/// ```
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Checksum {}

impl StepConfig for Checksum {
    fn build(self, _: &Build<'_>) -> Result<Box<dyn StreamStep>> {
        Ok(Box::new(self))
    }
}

impl StreamStep for Checksum {
    fn apply(&self, stream: &mut Stream, selected: &[ResourceId], run: &mut Run<'_>) -> Result<()> {
        for &id in selected {
            stream.marks_mut(id).checksum = ChecksumState::Selected;
        }
        write_checksums(stream, selected, run.catalog)
    }
}

/// Recomputes the checksums of all workloads that a `checksum` step has selected.
pub fn refresh_checksums(stream: &mut Stream, catalog: &Catalog) -> Result<()> {
    let workloads: Vec<_> = stream
        .ids()
        .filter(|&id| stream[id].marks().checksum != ChecksumState::NotSelected)
        .collect();
    write_checksums(stream, &workloads, catalog)
}

fn write_checksums(stream: &mut Stream, workloads: &[ResourceId], catalog: &Catalog) -> Result<()> {
    let targets = ReferenceTargets::new(stream, catalog);
    let templates = Workers::for_resources(workloads.len()).flat_map(workloads, |&id| {
        templates_with_configs(id, &targets, stream)
    });
    let mut content_hashes = HashMap::new();
    let mut edits = TextEdits::default();
    let mut written = Vec::new();
    for TemplateWithConfigs { id, field, used } in templates {
        let mut hasher = Sha256::new();
        for UsedConfig { id, .. } in used {
            hasher.update(
                content_hashes
                    .entry(id)
                    .or_insert_with(|| content_hash(&stream[id])),
            );
        }
        let checksum = hex::encode(hasher.finalize());
        if stream[id].root().at(&field).as_str() != Some(&checksum) {
            edits.push(id, field, checksum);
        }
        written.push(id);
    }
    for id in written {
        stream.marks_mut(id).checksum = ChecksumState::Written;
    }
    edits.apply(stream)
}

/// A pod template that gets a checksum.
struct TemplateWithConfigs<'a> {
    id: ResourceId,
    /// The path of the annotation.
    field: Path,
    used: BTreeSet<UsedConfig<'a>>,
}

fn templates_with_configs<'a>(
    id: ResourceId,
    targets: &ReferenceTargets<'_>,
    stream: &'a Stream,
) -> Vec<TemplateWithConfigs<'a>> {
    let workload = &stream[id];
    let mut templates = Vec::new();
    for spec in pods::specs(workload.object()) {
        let used = configs_used_by(workload, &spec, targets, stream);
        if !used.is_empty()
            && let Some(template) = pods::template_of(&spec.path)
        {
            let field = template.concat(&annotations::path(ANNOTATION));
            // If a later step removed the annotation, do not put it back.
            let was_deleted_on_purpose = workload.marks().checksum == ChecksumState::Written
                && !workload.root().at(&field).exists();
            if !was_deleted_on_purpose {
                templates.push(TemplateWithConfigs { id, field, used });
            }
        }
    }
    templates
}

/// A ConfigMap or Secret that a pod uses. These sort by kind and name, so that the hash does not
/// depend on the order of the stream or of the references.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct UsedConfig<'a> {
    kind: &'a str,
    name: &'a str,
    id: ResourceId,
}

/// Returns the ConfigMaps and Secrets in the stream that one pod spec of `workload` refers to.
fn configs_used_by<'a>(
    workload: &'a Resource,
    spec: &PodPart<'a>,
    targets: &ReferenceTargets<'_>,
    stream: &Stream,
) -> BTreeSet<UsedConfig<'a>> {
    let mut used = BTreeSet::new();
    for reference in references::of_pod_spec(workload.identity(), spec) {
        // Only the kubelet reads an image pull secret, so a change needs no restart.
        let is_pull_secret = reference.path[spec.path.len()].key() == Some("imagePullSecrets");
        if matches!(reference.kind, "ConfigMap" | "Secret")
            && !is_pull_secret
            && let Some(id) = targets.find(TargetQuery::by(workload.identity(), &reference))
            // The target may be a SealedSecret or similar, whose eventual data is unknown.
            && stream[id].identity().kind() == reference.kind
        {
            used.insert(UsedConfig {
                kind: reference.kind,
                name: reference.name.word,
                id,
            });
        }
    }
    used
}

/// Hashes the data of a ConfigMap or Secret as a pod would see it. Neither the order of the keys
/// nor the choice between `data` and `stringData` affects the result.
fn content_hash(resource: &Resource) -> Vec<u8> {
    let mut encoded_by_key = BTreeMap::new();
    for field in ["data", "binaryData", "stringData"] {
        let is_encoded = resource.object().is_base64_field(field);
        for (key, value) in resource.root().get(field).entries() {
            let text = value.text().unwrap_or_default();
            encoded_by_key.insert(
                key,
                if is_encoded {
                    text.split_whitespace().collect()
                } else {
                    base64::encode(text)
                },
            );
        }
    }
    let mut hasher = Sha256::new();
    for (key, encoded) in encoded_by_key {
        hasher.update(format!("{}:{key}{encoded}\n", key.len()));
    }
    hasher.finalize().to_vec()
}
