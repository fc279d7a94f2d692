//! Role bindings and PriorityClasses.

use crate::validation::cursor::Cursor;

pub fn binding(binding: Cursor<'_>) {
    let is_cluster_wide = binding.get("kind").string() == "ClusterRoleBinding";
    for subject in binding.get("subjects").items() {
        let namespace = subject.get("namespace");
        if is_cluster_wide
            && subject.get("kind").string() == "ServiceAccount"
            && !namespace.is_given()
        {
            namespace
                .refuse("a ClusterRoleBinding must say which namespace the ServiceAccount is in");
        }
    }
}

pub fn priority_class(class: Cursor<'_>) {
    const HIGHEST_FOR_USERS: i64 = 1_000_000_000;
    let (name, value) = (class.get("metadata").get("name"), class.get("value"));
    if matches!(
        name.string(),
        "system-cluster-critical" | "system-node-critical"
    ) {
        return;
    }
    if name.string().starts_with("system-") {
        name.invalid("starts with `system-`, which Kubernetes keeps for itself");
    }
    if value.integer() > Some(HIGHEST_FOR_USERS) {
        value.invalid(&format!("is more than {HIGHEST_FOR_USERS}"));
    }
}
