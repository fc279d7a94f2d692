//! Warns about PersistentVolumeClaims that a renamed StatefulSet will no longer use.
//!
//! A StatefulSet finds its claims by name, as `TEMPLATE-STATEFULSET-N`. After `db` is renamed to
//! `blue-db`, it looks for `data-blue-db-0` rather than `data-db-0`. The `rename` step does not
//! give such a claim the matching name by itself, so it tells the user which name is needed.

use foldhash::HashMap;
use krm_kube::{pods, references};
use krm_yaml::Path;
use krm_yaml::jsonpath;

use super::renames::Renames;
use crate::diagnostic::Sink;
use crate::functions::shared::overrides::OverridePaths;
use crate::stream::{Resource, ResourceId};

const CLAIM: &str = "PersistentVolumeClaim";

/// Warns at each claim, and each reference to a claim, in `referrers` whose name a renamed
/// StatefulSet will no longer use.
pub fn warn_about_lost_claims(
    referrers: &[ResourceId],
    renames: &Renames<'_>,
    overrides: OverridePaths<'_>,
    sink: &mut Sink,
) {
    let new_claim_prefixes = new_claim_prefixes(renames);
    if new_claim_prefixes.is_empty() {
        return;
    }
    for &id in referrers {
        let resource = &renames.stream[id];
        for (path, old) in claim_names(resource) {
            let Some(prefix) = pods::stateful_set_of(old) else {
                continue;
            };
            let Some(new_prefix) = new_claim_prefixes.get(prefix) else {
                continue;
            };
            let expected = format!("{new_prefix}{}", &old[prefix.len()..]);
            let is_own_name = resource.identity().kind() == CLAIM;
            let is_renamed_to_match = is_own_name && renames.new_name(id) == Some(&expected);
            if !is_renamed_to_match && overrides.of(resource).at(&path).is_none() {
                let message = format!(
                    "the renamed StatefulSet will use a claim called `{expected}` in place of \
                    `{old}`; give this that name, or list {} under `ignore`",
                    jsonpath::of_field(&path)
                );
                sink.report(resource.warning(&path, message));
            }
        }
    }
}

/// Maps the old `TEMPLATE-STATEFULSET` prefix of claim names to the new one, for each volume claim
/// template of each renamed StatefulSet.
fn new_claim_prefixes(renames: &Renames<'_>) -> HashMap<String, String> {
    let mut prefixes = HashMap::default();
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
                prefixes.insert(
                    format!("{template}-{}", identity.name()),
                    format!("{template}-{new}"),
                );
            }
        }
    }
    prefixes
}

/// Returns the claim names in a resource with their paths: a claim's own name, or else the names of
/// the claims that the resource refers to.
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
