//! The fields that are meant for a name: references by table or by shape, and selectors.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use foldhash::HashMap;
use krm_kube::label_selectors;
use krm_kube::references::{Presence, Reference};
use krm_yaml::Path;
use krm_yaml::jsonpath;

use super::renames::{MOST_PARTS, RenamedFromName, Renames};
use crate::diagnostic::Sink;
use crate::functions::shared::overrides::{Override, OverridePaths};
use crate::functions::shared::reference_updater::Follower;
use crate::stream::{Resource, ResourceId, TargetQuery, references_of};

/// What is left to do about a field, whatever its text looks like.
#[derive(Clone, Copy, PartialEq)]
pub enum FieldStatus {
    /// It has followed, or has no reason to.
    Settled,
    Doubtful,
}

/// Follows the references of a resource, and returns what was found about each field.
pub fn follow(
    id: ResourceId,
    renames: &Renames<'_>,
    overrides: OverridePaths<'_>,
    follower: &mut Follower<'_>,
    sink: &mut Sink,
) -> HashMap<Path, FieldStatus> {
    let resource = &renames.stream[id];
    let mut by_field: BTreeMap<Path, Vec<Reference<'_>>> = BTreeMap::new();
    for reference in references_of(resource, renames.stream) {
        by_field
            .entry(reference.path.clone())
            .or_default()
            .push(reference);
    }

    let overrides = LazyCell::new(|| overrides.of(resource));
    let mut findings = HashMap::default();
    for (path, references) in by_field {
        let outcomes: Vec<_> = references
            .iter()
            .map(|reference| outcome(resource, reference, renames))
            .collect();
        let mut words = Vec::new();
        for (reference, outcome) in references.iter().zip(&outcomes) {
            if let ReferenceOutcome::Renamed(new) = outcome {
                words.push((reference.name, (*new).to_owned()));
            }
        }
        words.sort_by_key(|(mention, _)| mention.start());
        words.dedup_by_key(|(mention, _)| mention.start());
        if !words.is_empty() && overrides.at(&path) != Some(Override::Keep) {
            follower.replace(id, path.clone(), &words);
        }
        if let Some(doubt) = doubt(&references, &outcomes)
            && overrides.at(&path).is_none()
        {
            let advice = format!("list {} under `ignore`", jsonpath::of_field(&path));
            sink.report(resource.warning(&path, format!("{doubt}, and {advice}")));
        }
        if words.is_empty() && outcomes.contains(&ReferenceOutcome::Doubtful) {
            findings.insert(path, FieldStatus::Doubtful);
        } else if outcomes
            .iter()
            .any(|outcome| *outcome != ReferenceOutcome::Unrelated)
        {
            findings.insert(path, FieldStatus::Settled);
        }
    }
    for path in labels_made_from_names(resource, renames) {
        findings.insert(path, FieldStatus::Doubtful);
    }
    findings
}

#[derive(PartialEq)]
enum ReferenceOutcome<'a> {
    Renamed(&'a str),
    /// Its target is in the stream, and keeps its name.
    Kept,
    /// Its target is not in the stream, but may be a renamed resource or take its name from one.
    Doubtful,
    /// Its target is not in the stream, and has a name that starts with that of this renamed custom
    /// resource.
    Derived(&'a str),
    /// Its target is not in the stream; another resource had its name.
    Absent,
    /// It holds no old name as a whole, but may as a part, like the user name of an account.
    Unrelated,
}

fn outcome<'a>(
    owner: &Resource,
    reference: &Reference<'a>,
    renames: &'a Renames<'_>,
) -> ReferenceOutcome<'a> {
    let wanted = TargetQuery::by(owner.identity(), reference);
    if let Some(target) = renames.find(wanted) {
        // Endpoints follow their Service, selected or not.
        let of_service = || match renames.stream[target].identity().kind() {
            "Endpoints" => renames.new_name(renames.find(TargetQuery {
                kind: "Service",
                ..wanted
            })?),
            _ => None,
        };
        return renames
            .new_name(target)
            .or_else(of_service)
            .map_or(ReferenceOutcome::Kept, ReferenceOutcome::Renamed);
    }
    let may_be_made_by = |name: &str| {
        matches!(reference.kind, "Secret" | "Service")
            && reference.presence != Presence::MadeByOwner
            && renames.same_kind_and_name(name).is_some_and(|namesakes| {
                namesakes.has_unknown && namesakes.has_one_in(wanted.namespace)
            })
    };
    let name = reference.name.word;
    let Some(namesakes) = renames.same_kind_and_name(name) else {
        let mut starts = name
            .match_indices('-')
            .take(MOST_PARTS)
            .map(|(at, _)| &name[..at]);
        return starts
            .find(|start| may_be_made_by(start))
            .map_or(ReferenceOutcome::Unrelated, ReferenceOutcome::Derived);
    };
    // A shape does not say in which namespace its operator looks.
    let may_be_elsewhere = reference.presence == Presence::Unknown
        && reference.namespace.is_none()
        && namesakes.has_kind(reference.kind);
    if may_be_elsewhere || may_be_made_by(name) || reference.kind == "*" {
        ReferenceOutcome::Doubtful
    } else {
        ReferenceOutcome::Absent
    }
}

/// What may be wrong with a field that no rule for text can put right.
fn doubt(references: &[Reference<'_>], outcomes: &[ReferenceOutcome<'_>]) -> Option<String> {
    if let [ReferenceOutcome::Derived(maker)] = outcomes {
        return Some(format!(
            "an operator may make this from the name of `{maker}`, which has changed; \
            if so, change it with `set`"
        ));
    }
    // An RBAC rule has one name for all its resources.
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

/// The labels in selectors that nothing in the stream has, and that an operator or the Job
/// controller may set from an old name.
fn labels_made_from_names(resource: &Resource, renames: &Renames<'_>) -> Vec<Path> {
    let mut paths = Vec::new();
    if !renames.has_pod_makers {
        return paths;
    }
    let makes_pods = |name| {
        renames
            .same_kind_and_name(name)
            .is_some_and(RenamedFromName::may_make_pods)
    };
    for selector in label_selectors::of(resource.object()) {
        for wanted in selector.wanted_labels() {
            if makes_pods(wanted.value)
                && !renames.is_label_in_use(&selector, wanted.key, wanted.value)
            {
                paths.push(wanted.path);
            }
        }
    }
    paths
}
