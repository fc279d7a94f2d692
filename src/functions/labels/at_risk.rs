//! Finds the label selectors that the `labels` step may have broken, and what each matched before
//! the step. `selectors.rs` updates or reports them.
//!
//! A selector is at risk if it mentions a label key that the step set or removed. To stay fast on
//! large inputs, this module narrows the search with the stream's word index, evaluates identical
//! selectors once, and treats resources with identical labels as one.

use std::collections::HashMap;

use indexmap::IndexMap;
use krm_kube::Object;
use krm_kube::label_selectors::{self, LabelMap, LabelSelector, SelectorRole};
use krm_kube::selector_reach::Reach;
use krm_yaml::Value;
use krm_yaml::parallel::Workers;

use crate::stream::{Resource, ResourceId, Stream, Within};

/// Calls `visit` with each group of equivalent selectors that mention one of `keys`, and with the
/// resources that they matched before the step. `keys` are the labels that the step set or removed.
pub fn for_each_group(
    stream: &Stream,
    keys: &[&str],
    mut visit: impl FnMut(&[SelectorAtRisk<'_>], &[MatchedResource<'_>]),
) {
    let mut groups: IndexMap<_, Vec<_>> = IndexMap::new();
    for selector in selectors_at_risk(stream, keys) {
        groups.entry(selector.key()).or_default().push(selector);
    }
    if groups.is_empty() {
        return;
    }
    let queries = groups.values().map(|group| group[0].index_query());
    let targets = targets(stream, &edited_or_mentioning(stream, queries, Within::Text));
    let by_label = index_by_label(&targets);
    for group in groups.values() {
        visit(group, &group[0].matched_before(&targets, &by_label));
    }
}

/// Returns the resources that contain one of `words` or that the step edited, in stream order. The
/// edited ones are needed because the word index does not know the labels that the step removed.
fn edited_or_mentioning(
    stream: &Stream,
    words: impl Iterator<Item = String>,
    within: Within,
) -> Vec<ResourceId> {
    let mut ids = stream.mentioning(words, within);
    ids.extend(edited(stream));
    stream.in_order(ids)
}

/// Returns the manifests that the running step has edited.
fn edited(stream: &Stream) -> impl Iterator<Item = ResourceId> {
    let ids = stream.edits_of_step().iter().map(|edit| edit.resource);
    ids.filter(|&id| stream[id].is_manifest())
}

/// Returns a resource as it was before the running step.
fn before_step(stream: &Stream, id: ResourceId) -> Object<'_> {
    Object {
        identity: stream[id].identity(),
        root: stream.root_before_step(id),
    }
}

/// A selector that mentions a changed label key, as it was before the step and as it is after.
pub struct SelectorAtRisk<'a> {
    pub id: ResourceId,
    /// The resource that contains the selector.
    pub owner: &'a Resource,
    pub before: LabelSelector<'a>,
    pub after: LabelSelector<'a>,
}

/// The key by which selectors are grouped. Selectors with equal keys match the same resources.
#[derive(PartialEq, Eq, Hash)]
struct SelectorKey<'a> {
    target_kind: &'a str,
    role: SelectorRole,
    reach: Reach<'a>,
    namespace: &'a str,
    before: Value<'a>,
    after: Value<'a>,
}

fn selectors_at_risk<'a>(stream: &'a Stream, keys: &[&str]) -> Vec<SelectorAtRisk<'a>> {
    // An unedited selector can only lose a match if it asks for a label that an edited resource
    // had, or if it has an expression on a changed key. Search the index for both.
    let in_expressions = keys.iter().map(|key| format!("matchExpressions {key}"));
    let old_labels = edited(stream).flat_map(|id| labels_before(stream, id, keys));
    let words = in_expressions.chain(old_labels);
    let owners = edited_or_mentioning(stream, words, Within::Selectors);
    Workers::for_resources(owners.len()).flat_map(&owners, |&id| selectors_of(stream, id, keys))
}

/// Returns the selectors of one resource that mention one of `keys` and were not empty before.
fn selectors_of<'a>(stream: &'a Stream, id: ResourceId, keys: &[&str]) -> Vec<SelectorAtRisk<'a>> {
    let owner = &stream[id];
    let mut at_risk = Vec::new();
    for before in label_selectors::of(before_step(stream, id)) {
        let after = LabelSelector {
            value: owner.root().at(&before.path),
            ..before.clone()
        };
        let names_a_key =
            |selector: &LabelSelector<'_>| selector.keys().any(|key| keys.contains(&key));
        if (names_a_key(&before) || names_a_key(&after)) && !before.is_empty() {
            at_risk.push(SelectorAtRisk {
                id,
                owner,
                before,
                after,
            });
        }
    }
    at_risk
}

/// Returns the labels with one of `keys` that a resource had before the step, as `key=value`.
fn labels_before(stream: &Stream, id: ResourceId, keys: &[&str]) -> Vec<String> {
    let selectables = label_selectors::selectables(before_step(stream, id));
    let labels = selectables.into_iter().flat_map(|each| each.labels);
    labels
        .filter(|(key, _)| keys.contains(&key.as_str()))
        .map(|(key, value)| format!("{key}={value}"))
        .collect()
}

/// Something that a selector can match, such as a workload's pods, with its labels before and after
/// the step.
#[derive(PartialEq, Eq, Hash)]
struct LabelledTarget<'a> {
    kind: &'a str,
    namespace: &'a str,
    before: LabelMap,
    after: LabelMap,
}

/// The distinct targets in stream order, each with the first resource that has it, for messages.
type LabelledTargets<'a> = IndexMap<LabelledTarget<'a>, &'a Resource>;

fn targets<'a>(stream: &'a Stream, ids: &[ResourceId]) -> LabelledTargets<'a> {
    let mut targets = LabelledTargets::new();
    for &id in ids {
        let resource = &stream[id];
        let old_selectables = label_selectors::selectables(before_step(stream, id));
        for (before, after) in old_selectables
            .into_iter()
            .zip(label_selectors::selectables(resource.object()))
        {
            let namespace = resource.identity().namespace();
            let target = LabelledTarget {
                kind: before.kind,
                namespace,
                before: before.labels,
                after: after.labels,
            };
            targets.entry(target).or_insert(resource);
        }
    }
    targets
}

#[derive(PartialEq, Eq, Hash)]
struct Label<'a> {
    key: &'a str,
    value: &'a str,
}

/// For each label, the indexes in [`LabelledTargets`] of the targets that had it before the step.
type ByLabel<'a> = HashMap<Label<'a>, Vec<usize>>;

fn index_by_label<'a>(targets: &'a LabelledTargets<'_>) -> ByLabel<'a> {
    let mut by_label = ByLabel::new();
    for (index, target) in targets.keys().enumerate() {
        for (key, value) in &target.before {
            by_label
                .entry(Label { key, value })
                .or_default()
                .push(index);
        }
    }
    by_label
}

/// A resource that a selector matched before the step.
pub struct MatchedResource<'a> {
    pub labels_before: &'a LabelMap,
    pub labels_now: &'a LabelMap,
    pub resource: &'a Resource,
}

impl<'a> SelectorAtRisk<'a> {
    fn key(&self) -> SelectorKey<'a> {
        SelectorKey {
            target_kind: self.before.target,
            role: self.before.role,
            reach: self.before.reach.clone(),
            namespace: self.owner.identity().namespace(),
            before: self.before.value,
            after: self.after.value,
        }
    }

    /// Returns the selector's old labels as a query for the word index, such as `app=web tier=db `.
    /// Every resource that the selector matched contained all of these words.
    fn index_query(&self) -> String {
        let labels = self.before.labels().entries();
        labels
            .flat_map(|(key, value)| [key, "=", value.text().unwrap_or_default(), " "])
            .collect()
    }

    /// Returns the targets that the selector matched before the step.
    fn matched_before(
        &self,
        targets: &'a LabelledTargets<'a>,
        by_label: &ByLabel<'a>,
    ) -> Vec<MatchedResource<'a>> {
        let with_each_label = self.before.labels().entries().map(|(key, value)| {
            by_label
                .get(&Label {
                    key,
                    value: value.raw_text(),
                })
                .map_or(&[][..], Vec::as_slice)
        });
        // A match must have every label, so test only the targets that have the rarest one.
        let candidates = match with_each_label.min_by_key(|indexes| indexes.len()) {
            Some(fewest) => fewest.to_vec(),
            None => (0..targets.len()).collect(),
        };
        let selector = self.before.compile();
        let mut matched = Vec::new();
        for (target, resource) in candidates
            .into_iter()
            .filter_map(|index| targets.get_index(index))
        {
            if self.before.can_pick(target.kind)
                && self
                    .before
                    .reach
                    .includes(target.namespace, self.owner.identity().namespace())
                && selector.matches(&target.before)
            {
                matched.push(MatchedResource {
                    labels_before: &target.before,
                    labels_now: &target.after,
                    resource,
                });
            }
        }
        matched
    }

    /// Returns the first resource in `matched` that the selector no longer matches.
    pub fn first_lost<'m>(&self, matched: &'m [MatchedResource<'m>]) -> Option<&'m Resource> {
        let selector = self.after.compile();
        let lost = matched
            .iter()
            .find(|matched| !selector.matches(matched.labels_now))?;
        Some(lost.resource)
    }
}
