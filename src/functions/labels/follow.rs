//! Changing the selectors that would lose a resource, if all that they pick is relabelled.

use std::collections::HashSet;

use indexmap::IndexMap;
use krm_kube::selector_reach::Reach;
use krm_yaml::Path;

use super::at_risk::{self, Matched, SelectorAtRisk};
use crate::diagnostic::{Result, Sink};
use crate::stream::{ResourceId, Stream};

/// The new value of each changed label; none for one that is removed.
pub type Changes<'a> = IndexMap<&'a str, Option<&'a str>>;

struct Edit<'a> {
    id: ResourceId,
    path: Path,
    value: Option<&'a str>,
}

pub fn follow(stream: &mut Stream, changes: &Changes<'_>, sink: &mut Sink) -> Result<()> {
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
    for Edit { id, path, value } in edits {
        match value {
            Some(value) => stream.set_text(id, &path, value)?,
            None => stream.remove_field(id, &path),
        }
    }
    Ok(())
}

fn are_all_relabelled(
    selector: &SelectorAtRisk<'_>,
    matched: &[Matched<'_>],
    changes: &Changes<'_>,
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
fn old_labels<'a>(matched: &[Matched<'a>], changes: &Changes<'_>) -> HashSet<[&'a str; 2]> {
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
    changes: &Changes<'a>,
) -> Vec<Edit<'a>> {
    let mut edits = Vec::new();
    for wanted in selector.after.wanted_labels() {
        let Some(&value) = changes.get(wanted.key) else {
            continue;
        };
        // Without its value an expression would pick less, not the same.
        let is_in_expression = wanted.path.last().is_some_and(|last| last.key().is_none());
        let can_follow = value.is_some() || !is_in_expression;
        if can_follow && old_labels.contains(&[wanted.key, wanted.value]) {
            edits.push(Edit {
                id: selector.id,
                path: wanted.path,
                value,
            });
        }
    }
    edits
}
