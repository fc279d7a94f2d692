//! Updates the fields that are meant to hold a resource's name, for the `rename` step.
//!
//! Such a field is either listed in the table of references, like a pod's `serviceAccountName`, or
//! recognised by its shape, like `secretRef.name` in a custom resource. This module resolves each
//! reference and updates it if its target is renamed. It returns a [`FieldStatus`] for the fields
//! that it has dealt with, so that the text search in `rewriter.rs` does not guess about them.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use foldhash::HashMap;
use krm_kube::label_selectors;
use krm_kube::references::{Presence, Reference};
use krm_yaml::Path;
use krm_yaml::jsonpath;

use super::renames::{MAX_HYPHENS, RenamedFromName, Renames};
use crate::diagnostic::Sink;
use crate::functions::shared::overrides::{Override, OverridePaths};
use crate::functions::shared::reference_updater::ReferenceUpdater;
use crate::stream::{Resource, ResourceId, TargetQuery, references_of};

/// What the text search should do with old names in a field that this module has examined.
#[derive(Clone, Copy, PartialEq)]
pub enum FieldStatus {
    /// Nothing: the field has been updated, or needs no update.
    Handled,
    /// Warn, because the field may depend on a renamed resource.
    Uncertain,
}

/// Queues updates to a resource's references in `updater`, and returns the status of each field. A
/// field that is not in the result is left to the text search.
pub fn update_references(
    id: ResourceId,
    renames: &Renames<'_>,
    overrides: OverridePaths<'_>,
    updater: &mut ReferenceUpdater<'_>,
    sink: &mut Sink,
) -> HashMap<Path, FieldStatus> {
    let resource = &renames.stream[id];
    // One field can hold several references, or one name that applies to several kinds.
    let mut by_field: BTreeMap<Path, Vec<Reference<'_>>> = BTreeMap::new();
    for reference in references_of(resource, renames.stream) {
        by_field
            .entry(reference.path.clone())
            .or_default()
            .push(reference);
    }

    let overrides = LazyCell::new(|| overrides.of(resource));
    let mut statuses = HashMap::default();
    for (path, references) in by_field {
        let outcomes: Vec<_> = references
            .iter()
            .map(|reference| outcome(resource, reference, renames))
            .collect();
        let mut replacements = Vec::new();
        for (reference, outcome) in references.iter().zip(&outcomes) {
            if let ReferenceOutcome::Renamed(new) = outcome {
                replacements.push((reference.name, (*new).to_owned()));
            }
        }
        replacements.sort_by_key(|(mention, _)| mention.start());
        replacements.dedup_by_key(|(mention, _)| mention.start());
        if !replacements.is_empty() && overrides.at(&path) != Some(Override::Keep) {
            updater.replace(id, path.clone(), &replacements);
        }
        if let Some(problem) = manual_fix_warning(&references, &outcomes)
            && overrides.at(&path).is_none()
        {
            let advice = format!("list {} under `ignore`", jsonpath::of_field(&path));
            sink.report(resource.warning(&path, format!("{problem}, and {advice}")));
        }
        if replacements.is_empty() && outcomes.contains(&ReferenceOutcome::Uncertain) {
            statuses.insert(path, FieldStatus::Uncertain);
        } else if outcomes
            .iter()
            .any(|outcome| *outcome != ReferenceOutcome::Unrelated)
        {
            statuses.insert(path, FieldStatus::Handled);
        }
    }
    for path in labels_made_from_names(resource, renames) {
        statuses.insert(path, FieldStatus::Uncertain);
    }
    statuses
}

/// How the step affects one reference.
#[derive(PartialEq)]
enum ReferenceOutcome<'a> {
    /// The target is in the stream, and gets this new name.
    Renamed(&'a str),
    /// The target is in the stream, and keeps its name.
    Kept,
    /// The target was not found, but may be a renamed resource or be named after one.
    Uncertain,
    /// The target was not found, and its name starts with this old name of a custom resource, whose
    /// operator may create it. An example is `pg-credentials` for `pg`.
    Derived(&'a str),
    /// The target was not found, and merely has the same name as a renamed resource.
    Absent,
    /// The name is not an old name. It may still contain one, as the user name of a ServiceAccount
    /// does, so the text search must look at it.
    Unrelated,
}

/// Resolves a reference in the resource `owner`.
fn outcome<'a>(
    owner: &Resource,
    reference: &Reference<'a>,
    renames: &'a Renames<'_>,
) -> ReferenceOutcome<'a> {
    let wanted = TargetQuery::by(owner.identity(), reference);
    if let Some(target) = renames.find(wanted) {
        // Endpoints share their Service's name, so a reference to them takes the Service's new name
        // even if the Endpoints are not selected.
        let service_new_name = || match renames.stream[target].identity().kind() {
            "Endpoints" => renames.new_name(renames.find(TargetQuery {
                kind: "Service",
                ..wanted
            })?),
            _ => None,
        };
        return renames
            .new_name(target)
            .or_else(service_new_name)
            .map_or(ReferenceOutcome::Kept, ReferenceOutcome::Renamed);
    }
    // Whether the operator of a renamed custom resource called `name` may create the target.
    let may_be_created_by = |name: &str| {
        matches!(reference.kind, "Secret" | "Service")
            && reference.presence != Presence::MadeByOwner
            && renames
                .with_old_name(name)
                .is_some_and(|renamed| renamed.has_unknown && renamed.has_one_in(wanted.namespace))
    };
    let name = reference.name.word;
    let Some(renamed) = renames.with_old_name(name) else {
        let mut prefixes = name
            .match_indices('-')
            .take(MAX_HYPHENS)
            .map(|(at, _)| &name[..at]);
        return prefixes
            .find(|prefix| may_be_created_by(prefix))
            .map_or(ReferenceOutcome::Unrelated, ReferenceOutcome::Derived);
    };
    // For a reference that is known only by its shape, the operator may look in any namespace.
    let may_be_elsewhere = reference.presence == Presence::Unknown
        && reference.namespace.is_none()
        && renamed.has_kind(reference.kind);
    if may_be_elsewhere || may_be_created_by(name) || reference.kind == "*" {
        ReferenceOutcome::Uncertain
    } else {
        ReferenceOutcome::Absent
    }
}

/// Returns the start of a warning for a field that the user may have to fix by hand, because
/// `rewrite` could not fix it.
fn manual_fix_warning(
    references: &[Reference<'_>],
    outcomes: &[ReferenceOutcome<'_>],
) -> Option<String> {
    if let [ReferenceOutcome::Derived(creator)] = outcomes {
        return Some(format!(
            "an operator may make this from the name of `{creator}`, which has changed; \
            if so, change it with `set`"
        ));
    }
    // A name in an RBAC rule's `resourceNames` applies to all the kinds in the rule, and only some
    // of those resources may have been renamed.
    let is_shared = references
        .iter()
        .all(|reference| reference.name.is_whole_value())
        && outcomes.contains(&ReferenceOutcome::Kept)
        && outcomes
            .iter()
            .any(|outcome| matches!(outcome, ReferenceOutcome::Renamed(_)));
    is_shared.then(|| {
        "this followed the rename, but also named a resource that keeps its name; \
        add the old name to the list"
            .to_owned()
    })
}

/// Returns the paths of selector labels that may be derived from an old name. Nothing in the stream
/// has such a label, and its value is the name of a renamed Job or custom resource, whose
/// controller may put it on pods.
fn labels_made_from_names(resource: &Resource, renames: &Renames<'_>) -> Vec<Path> {
    let mut paths = Vec::new();
    if !renames.any_may_label_pods {
        return paths;
    }
    let may_label_pods_with = |name| {
        renames
            .with_old_name(name)
            .is_some_and(RenamedFromName::may_label_pods)
    };
    for selector in label_selectors::of(resource.object()) {
        for wanted in selector.wanted_labels() {
            if may_label_pods_with(wanted.value)
                && !renames.is_label_in_use(&selector, wanted.key, wanted.value)
            {
                paths.push(wanted.path);
            }
        }
    }
    paths
}
