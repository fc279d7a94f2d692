//! The API server's rules for Ingresses and NetworkPolicies that compare several fields.
//! `by_type.rs` registers each function for its API type, and the rules on single fields are in
//! `tables/network.txt`.

use crate::addresses;
use crate::validation::cursor::Cursor;

/// Refuses an Ingress whose `kubernetes.io/ingress.class` annotation differs from its
/// `spec.ingressClassName`.
pub fn check_ingress_class(ingress: Cursor<'_>) {
    let annotations = ingress.get("metadata").get("annotations");
    let annotation = annotations.get("kubernetes.io/ingress.class");
    let field = ingress.get("spec").get("ingressClassName");
    if annotation.exists() && field.is_given() && annotation.string() != field.string() {
        annotation.invalid("differs from `spec.ingressClassName`; remove the annotation");
    }
}

/// Refuses an `Exact` or `Prefix` path that has an empty, `.` or `..` segment, or an encoded slash.
pub fn check_ingress_path(rule: Cursor<'_>) {
    let path = rule.get("path");
    if !matches!(rule.get("pathType").string(), "Exact" | "Prefix") {
        return;
    }
    // With a slash at the end, the search for `/../` also finds a final `/..`.
    let mut with_last_slash = path.string().to_owned();
    if !with_last_slash.ends_with('/') {
        with_last_slash.push('/');
    }
    let mut forbidden = ["//", "/./", "/../", "%2f", "%2F"].into_iter();
    if let Some(part) = forbidden.find(|part| with_last_slash.contains(part)) {
        path.invalid(&format!("may not contain `{part}`"));
    }
}

/// Refuses an `ipBlock` with a range in `except` that is not strictly inside its `cidr`.
pub fn check_ip_block(block: Cursor<'_>) {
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

/// Refuses an `endPort` that has no numeric `port`, or is below it.
pub fn check_policy_port(port: Cursor<'_>) {
    let end = port.get("endPort");
    match (port.get("port").integer(), end.integer()) {
        (None, Some(_)) => end.refuse("this needs a `port` that is a number"),
        (Some(first), Some(last)) if last < first => end.invalid("is less than `port`"),
        _ => {}
    }
}
