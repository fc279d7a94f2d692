//! Keeps label selectors working after the `labels` step has changed labels.
//!
//! If pods go from `app: web` to `app: shop`, a NetworkPolicy that selects `app: web` stops
//! matching them. With `includeSelectors`, [`update`] gives such a selector the new value.
//! [`check`] always runs afterwards, and reports selectors that have lost a resource or become
//! empty.

use std::collections::HashSet;

use indexmap::IndexMap;
use krm_kube::label_selectors::SelectorRole;
use krm_kube::selector_reach::Reach;
use krm_yaml::Path;

use super::at_risk::{self, MatchedResource, SelectorAtRisk};
use crate::diagnostic::{Diagnostic, Error, Result, Severity, Sink};
use crate::stream::{ResourceId, Stream};

/// The new value of each changed label, or `None` for a label that is removed.
type LabelChanges<'a> = IndexMap<&'a str, Option<&'a str>>;

/// A pending change to one label in a selector. A `value` of `None` removes the label.
struct LabelEdit {
    id: ResourceId,
    path: Path,
    value: Option<String>,
}

/// Updates each selector that would stop matching a resource, provided that all the resources it
/// matched now have the same labels. The resource with the selector need not be selected by the
/// step. `keys` are the labels that the step set or removed.
pub fn update(stream: &mut Stream, keys: &[&str], sink: &mut Sink) -> Result<()> {
    let mut edits = Vec::new();
    at_risk::for_each_group(stream, keys, |group, matched| {
        let selector = &group[0];
        if selector.first_lost(matched).is_some()
            && let Some(changes) = &shared_new_labels(selector, matched, keys)
        {
            let old_labels = old_labels(matched, changes);
            if selector.before.reach == Reach::Labelled {
                let message = "this selector followed the pods among the resources, and now asks \
                    for their new labels; if it is meant for pods in other namespaces, give \
                    those the same labels";
                sink.report(selector.owner.warning(&selector.after.path, message));
            }
            for selector in group {
                edits.extend(selector_edits(selector, &old_labels, changes));
            }
        }
    });
    for LabelEdit { id, path, value } in edits {
        match value {
            Some(value) => stream.set_text(id, &path, &value)?,
            None => stream.remove_field(id, &path),
        }
    }
    Ok(())
}

/// The values that the matched resources now have for those of `keys` that the selector uses.
/// `None` if they differ, as when only some of the resources were relabelled.
fn shared_new_labels<'a>(
    selector: &SelectorAtRisk<'_>,
    matched: &[MatchedResource<'a>],
    keys: &[&'a str],
) -> Option<LabelChanges<'a>> {
    let mut changes = LabelChanges::new();
    for &key in keys.iter().filter(|key| selector.after.mentions(key)) {
        let mut values = matched.iter().map(|matched| matched.labels_now.get(key));
        let first = values.next()?;
        if values.any(|value| value != first) {
            return None;
        }
        // Resources that the step left alone give no reason to change their selector.
        if matched
            .iter()
            .any(|matched| matched.labels_before.get(key) != first)
        {
            changes.insert(key, first.map(String::as_str));
        }
    }
    Some(changes)
}

/// Returns the `[key, value]` pairs that the matched resources had for the changed labels.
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

/// Returns the edits that update one selector. Only values in `old_labels` change, so an `In`
/// expression keeps the values that select other resources.
fn selector_edits(
    selector: &SelectorAtRisk<'_>,
    old_labels: &HashSet<[&str; 2]>,
    changes: &LabelChanges<'_>,
) -> Vec<LabelEdit> {
    let mut edits = Vec::new();
    for wanted in selector.after.wanted_labels() {
        let Some(&value) = changes.get(wanted.key) else {
            continue;
        };
        // A removed label stays in an expression, which would match less without the value.
        let is_in_expression = wanted.path.last().is_some_and(|last| last.key().is_none());
        let can_follow = value.is_some() || !is_in_expression;
        if can_follow && old_labels.contains(&[wanted.key, wanted.value]) {
            edits.push(LabelEdit {
                id: selector.id,
                path: wanted.path,
                value: value.map(str::to_owned),
            });
        }
    }
    edits
}

/// Reports selectors that the step has broken. `keys` are the labels that it set or removed.
pub fn check(stream: &Stream, keys: &[&str], sink: &mut Sink) -> Result<()> {
    let mut errors = Vec::new();
    at_risk::for_each_group(stream, keys, |group, matched| {
        match selector_problem(&group[0], matched) {
            Some(error) if error.severity == Severity::Error => errors.push(error),
            Some(warning) => sink.report(warning),
            None => {}
        }
    });
    Error::if_any(errors)
}

/// Returns the error or warning for a selector, or `None` if it still works. `matched` is what the
/// selector matched before the step.
fn selector_problem(
    selector: &SelectorAtRisk<'_>,
    matched: &[MatchedResource<'_>],
) -> Option<Diagnostic> {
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
        let message = "this selector's pods are not among the resources, \
            so it may no longer match; \
            give them the same labels, or leave it out with `except`";
        return Some(owner.warning(&after.path, message));
    }
    let lost = selector.first_lost(matched)?.identity();
    let advice = "patch the selector first, leave that resource out, \
        or set `includeSelectors: true` and select all that it matches";
    // A weak selector's purpose is only a guess, so losing a match is not an error.
    Some(if before.role == SelectorRole::Weak {
        let message = format!("this selector no longer matches {lost}; if it should, {advice}");
        owner.warning(&after.path, message)
    } else {
        let message = format!("this selector would no longer match {lost}; {advice}");
        owner.diagnostic(Severity::Error, &after.path, message)
    })
}
