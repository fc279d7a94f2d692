//! The API server's rules for role bindings and PriorityClasses that a row in `tables/cluster.txt`
//! cannot express. `by_type.rs` registers each function for its API type.

use crate::validation::cursor::Cursor;

/// Refuses a ClusterRoleBinding with a ServiceAccount in `subjects` that has no `namespace`.
pub fn check_role_binding(binding: Cursor<'_>) {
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

/// Refuses a `metadata.name` that starts with `system-`, and a `value` above one billion. The two
/// built-in PriorityClasses are exempt.
pub fn check_priority_class(class: Cursor<'_>) {
    const HIGHEST_FOR_USERS: i64 = 1_000_000_000;
    let (name, value) = (class.get("metadata").get("name"), class.get("value"));
    if matches!(
        name.string(),
        "system-cluster-critical" | "system-node-critical"
    ) {
        return;
    }
    if name.string().starts_with("system-") {
        name.invalid("starts with `system-`, which is reserved for Kubernetes");
    }
    if value.integer() > Some(HIGHEST_FOR_USERS) {
        value.invalid(&format!("is more than {HIGHEST_FOR_USERS}"));
    }
}
