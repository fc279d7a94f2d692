//! The check that no selector has lost a resource that it matched before the step.

use krm_kube::label_selectors::SelectorRole;

use super::at_risk::{self, MatchedResource, SelectorAtRisk};
use crate::diagnostic::{Diagnostic, Error, Result, Severity, Sink};
use crate::stream::Stream;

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
