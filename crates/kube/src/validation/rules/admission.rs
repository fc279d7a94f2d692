//! The API server's rules for admission webhooks and ValidatingAdmissionPolicies that compare
//! several values. `by_type.rs` registers each function for its API type, and the rules on single
//! fields are in `tables/admission.txt`.

use crate::validation::cursor::Cursor;

fn contains(list: Cursor<'_>, wanted: &str) -> bool {
    list.items().any(|item| item.string() == wanted)
}

/// Refuses a wildcard next to other entries in the `apiGroups`, `apiVersions`, `operations` or
/// `resources` of a webhook's or policy's rule.
pub fn check_rule(rule: Cursor<'_>) {
    let lists_with_wildcard = [
        ("apiGroups", "*"),
        ("apiVersions", "*"),
        ("operations", "*"),
        ("resources", "*/*"),
    ];
    for (key, wildcard) in lists_with_wildcard {
        let list = rule.get(key);
        if list.index(1).exists() && contains(list, wildcard) {
            list.refuse(format!("`{wildcard}` must be the only item"));
        }
    }
    // In `resources`, `*` covers every resource but no subresource, so `[*, pods/log]` is valid.
    let top_level: Vec<_> = rule
        .get("resources")
        .items()
        .filter(|name| !name.string().contains('/'))
        .collect();
    if let [others @ .., last] = &top_level[..]
        && last.string() != "*"
        && others.iter().any(|name| name.string() == "*")
    {
        last.invalid("is covered by `*`; leave it out");
    }
}

/// Refuses `admissionReviewVersions` that include neither `v1` nor `v1beta1`.
pub fn check_webhook(webhook: Cursor<'_>) {
    let versions = webhook.get("admissionReviewVersions");
    if versions.is_given() && !contains(versions, "v1") && !contains(versions, "v1beta1") {
        versions.refuse("list `v1` or `v1beta1`");
    }
}

/// Refuses a policy with neither `validations` nor `auditAnnotations`.
pub fn check_policy(spec: Cursor<'_>) {
    if !spec.get("validations").is_given() && !spec.get("auditAnnotations").is_given() {
        spec.refuse("give `validations` or `auditAnnotations`");
    }
}

/// Refuses a policy binding whose `validationActions` has both `Deny` and `Warn`.
pub fn check_policy_binding(spec: Cursor<'_>) {
    let actions = spec.get("validationActions");
    if contains(actions, "Deny") && contains(actions, "Warn") {
        actions.refuse("give Deny or Warn, not both");
    }
}
