//! A StatefulSet finds its claims by their names, `TEMPLATE-STATEFULSET-N`, which hold its own.

use foldhash::HashMap;
use krm_kube::{pods, references};
use krm_yaml::Path;
use krm_yaml::jsonpath;

use super::renames::Renames;
use crate::diagnostic::Sink;
use crate::functions::shared::overrides::OverridePaths;
use crate::stream::{Resource, ResourceId};

const CLAIM: &str = "PersistentVolumeClaim";

/// Warns at each claim, and each reference to one, that a StatefulSet will no longer use.
pub fn warn_about_lost_claims(
    referrers: &[ResourceId],
    renames: &Renames<'_>,
    overrides: OverridePaths<'_>,
    sink: &mut Sink,
) {
    let new_stems = new_stems(renames);
    if new_stems.is_empty() {
        return;
    }
    for &id in referrers {
        let resource = &renames.stream[id];
        for (path, old) in claim_names(resource) {
            let Some(stem) = pods::stateful_set_of(old) else {
                continue;
            };
            let Some(new_stem) = new_stems.get(stem) else {
                continue;
            };
            let wanted = format!("{new_stem}{}", &old[stem.len()..]);
            let is_own_name = resource.identity().kind() == CLAIM;
            let is_right = is_own_name && renames.new_name(id) == Some(&wanted);
            if !is_right && overrides.of(resource).at(&path).is_none() {
                let message = format!(
                    "the renamed StatefulSet will use a claim called `{wanted}` in place of \
                    `{old}`; give this that name, or list {} under `ignore`",
                    jsonpath::of_field(&path)
                );
                sink.report(resource.warning(&path, message));
            }
        }
    }
}

/// What the names of claims start with now, by what they started with before.
fn new_stems(renames: &Renames<'_>) -> HashMap<String, String> {
    let mut stems = HashMap::default();
    for id in renames.stream.in_order(renames.ids().collect()) {
        let resource = &renames.stream[id];
        let identity = resource.identity();
        if let ("StatefulSet", Some(new)) = (identity.kind(), renames.new_name(id)) {
            for template in resource
                .root()
                .get("spec")
                .get("volumeClaimTemplates")
                .items()
            {
                let template = template.get("metadata").get("name").raw_text();
                stems.insert(
                    format!("{template}-{}", identity.name()),
                    format!("{template}-{new}"),
                );
            }
        }
    }
    stems
}

fn claim_names(resource: &Resource) -> Vec<(Path, &str)> {
    if resource.identity().kind() == CLAIM {
        return vec![(Path::of(&["metadata", "name"]), resource.identity().name())];
    }
    references::all(resource.object())
        .into_iter()
        .filter(|reference| reference.kind == CLAIM)
        .map(|reference| (reference.path, reference.name.word))
        .collect()
}
