//! The rules of Ingresses and NetworkPolicies that compare fields.

use crate::addresses;
use crate::validation::cursor::Cursor;

pub fn ingress_class(ingress: Cursor<'_>) {
    let annotations = ingress.get("metadata").get("annotations");
    let annotation = annotations.get("kubernetes.io/ingress.class");
    let field = ingress.get("spec").get("ingressClassName");
    if annotation.exists() && field.is_given() && annotation.string() != field.string() {
        annotation.invalid("differs from `spec.ingressClassName`; remove the annotation");
    }
}

pub fn ingress_path(rule: Cursor<'_>) {
    let path = rule.get("path");
    if !matches!(rule.get("pathType").string(), "Exact" | "Prefix") {
        return;
    }
    // So that `/a/..` holds `/../` too.
    let mut with_last_slash = path.string().to_owned();
    if !with_last_slash.ends_with('/') {
        with_last_slash.push('/');
    }
    let mut forbidden = ["//", "/./", "/../", "%2f", "%2F"].into_iter();
    if let Some(part) = forbidden.find(|part| with_last_slash.contains(part)) {
        path.invalid(&format!("may not hold `{part}`"));
    }
}

pub fn ip_block(block: Cursor<'_>) {
    let Some(whole) = addresses::cidr(block.get("cidr").string()) else {
        return;
    };
    for exception in block.get("except").items() {
        let part = addresses::cidr(exception.string());
        if part
            .is_some_and(|part| !whole.contains(&part) || part.prefix_len() == whole.prefix_len())
        {
            exception.invalid("is not a smaller range inside `cidr`");
        }
    }
}

pub fn policy_port(port: Cursor<'_>) {
    let end = port.get("endPort");
    match (port.get("port").integer(), end.integer()) {
        (None, Some(_)) => end.refuse("this needs a `port` that is a number"),
        (Some(first), Some(last)) if last < first => end.invalid("is less than `port`"),
        _ => {}
    }
}
