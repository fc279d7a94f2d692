//! Changing the selectors that would lose a resource, if all that they pick is relabelled.

use std::collections::HashSet;

use indexmap::IndexMap;
use krm_kube::label_selectors::SelectorRole;
use krm_kube::selector_reach::Reach;
use krm_yaml::Path;

use super::at_risk::{self, MatchedResource, SelectorAtRisk};
use crate::diagnostic::{Diagnostic, Error, Result, Severity, Sink};
use crate::stream::{ResourceId, Stream};

/// The new value of each changed label; none for one that is removed.
pub type LabelChanges<'a> = IndexMap<&'a str, Option<&'a str>>;

struct LabelEdit<'a> {
    id: ResourceId,
    path: Path,
    value: Option<&'a str>,
}

pub fn follow(stream: &mut Stream, changes: &LabelChanges<'_>, sink: &mut Sink) -> Result<()> {
    let keys: Vec<_> = changes.keys().copied().collect();
    let mut edits = Vec::new();
    at_risk::for_each_group(stream, &keys, |group, matched| {
        let selector = &group[0];
        if selector.first_lost(matched).is_some() && are_all_relabelled(selector, matched, changes)
        {
            let old_labels = old_labels(matched, changes);
            if selector.before.reach == Reach::Labelled {
                let message = "this selector followed the pods among the resources; \
                    if it is meant for pods in other namespaces, give those the same labels";
                sink.report(selector.owner.warning(&selector.after.path, message));
            }
            for selector in group {
                edits.extend(edits_of(selector, &old_labels, changes));
            }
        }
    });
    for LabelEdit { id, path, value } in edits {
        match value {
            Some(value) => stream.set_text(id, &path, value)?,
            None => stream.remove_field(id, &path),
        }
    }
    Ok(())
}

fn are_all_relabelled(
    selector: &SelectorAtRisk<'_>,
    matched: &[MatchedResource<'_>],
    changes: &LabelChanges<'_>,
) -> bool {
    let mut in_selector = changes
        .iter()
        .filter(|(key, _)| selector.after.mentions(key));
    in_selector.all(|(&key, &new)| {
        matched
            .iter()
            .all(|matched| matched.labels_now.get(key).map(String::as_str) == new)
    })
}

/// The keys and values that the changed labels had.
fn old_labels<'a>(
    matched: &[MatchedResource<'a>],
    changes: &LabelChanges<'_>,
) -> HashSet<[&'a str; 2]> {
    matched
        .iter()
        .flat_map(|matched| matched.labels_before)
        .filter(|(key, _)| changes.contains_key(key.as_str()))
        .map(|(key, value)| [key.as_str(), value.as_str()])
        .collect()
}

/// An `In` expression keeps the values that are for other resources.
fn edits_of<'a>(
    selector: &SelectorAtRisk<'_>,
    old_labels: &HashSet<[&str; 2]>,
    changes: &LabelChanges<'a>,
) -> Vec<LabelEdit<'a>> {
    let mut edits = Vec::new();
    for wanted in selector.after.wanted_labels() {
        let Some(&value) = changes.get(wanted.key) else {
            continue;
        };
        // Without its value an expression would pick less, not the same.
        let is_in_expression = wanted.path.last().is_some_and(|last| last.key().is_none());
        let can_follow = value.is_some() || !is_in_expression;
        if can_follow && old_labels.contains(&[wanted.key, wanted.value]) {
            edits.push(LabelEdit {
                id: selector.id,
                path: wanted.path,
                value,
            });
        }
    }
    edits
}

/// `keys` are the labels that the running step has set or removed.
pub fn check(stream: &Stream, keys: &[&str], sink: &mut Sink) -> Result<()> {
    let mut errors = Vec::new();
    at_risk::for_each_group(stream, keys, |group, matched| {
        match fault(&group[0], matched) {
            Some(error) if error.severity == Severity::Error => errors.push(error),
            Some(warning) => sink.report(warning),
            None => {}
        }
    });
    Error::if_any(errors)
}

fn fault(selector: &SelectorAtRisk<'_>, matched: &[MatchedResource<'_>]) -> Option<Diagnostic> {
    let SelectorAtRisk {
        owner,
        before,
        after,
        ..
    } = selector;
    if after.is_empty() {
        let message = "this would leave the selector empty; keep one of its labels";
        return Some(owner.diagnostic(Severity::Error, &after.path, message));
    }
    if matched.is_empty() && before.value != after.value {
        let message = "this selector's pods are not among the resources, so it may have lost them; \
            give them the same labels, or leave it out with `except`";
        return Some(owner.warning(&after.path, message));
    }
    let lost = selector.first_lost(matched)?.identity();
    let advice = "patch the selector first, leave that resource out, \
        or set `includeSelectors: true` and select all that it picks";
    Some(if before.role == SelectorRole::Weak {
        let message = format!("this selector no longer matches {lost}; if it should, {advice}");
        owner.warning(&after.path, message)
    } else {
        let message = format!("this selector would no longer match {lost}; {advice}");
        owner.diagnostic(Severity::Error, &after.path, message)
    })
}
