//! The rules of webhooks and admission policies that compare fields.

use crate::validation::cursor::Cursor;

fn lists(list: Cursor<'_>, wanted: &str) -> bool {
    list.items().any(|item| item.string() == wanted)
}

pub fn rule(rule: Cursor<'_>) {
    let lists_with_wildcard = [
        ("apiGroups", "*"),
        ("apiVersions", "*"),
        ("operations", "*"),
        ("resources", "*/*"),
    ];
    for (key, wildcard) in lists_with_wildcard {
        let list = rule.get(key);
        if list.index(1).exists() && lists(list, wildcard) {
            list.refuse(format!("`{wildcard}` must stand alone"));
        }
    }
    // `*` stands for every resource, but for no subresource.
    let whole: Vec<_> = rule
        .get("resources")
        .items()
        .filter(|name| !name.string().contains('/'))
        .collect();
    if let [others @ .., last] = &whole[..]
        && last.string() != "*"
        && others.iter().any(|name| name.string() == "*")
    {
        last.invalid("is covered by `*`; leave it out");
    }
}

pub fn webhook(webhook: Cursor<'_>) {
    let versions = webhook.get("admissionReviewVersions");
    if versions.is_given() && !lists(versions, "v1") && !lists(versions, "v1beta1") {
        versions.refuse("list `v1` or `v1beta1`");
    }
}

pub fn policy(spec: Cursor<'_>) {
    if !spec.get("validations").is_given() && !spec.get("auditAnnotations").is_given() {
        spec.refuse("give `validations` or `auditAnnotations`");
    }
}

pub fn binding(spec: Cursor<'_>) {
    let actions = spec.get("validationActions");
    if lists(actions, "Deny") && lists(actions, "Warn") {
        actions.refuse("give Deny or Warn, not both");
    }
}
