//! Checks the labels with which a Namespace chooses its Pod Security Standards, such as
//! `pod-security.kubernetes.io/enforce: restricted`. The API server's Pod Security admission
//! refuses invalid values. `by_type.rs` registers the rule for Namespaces.

use krm_yaml::wording::suggestion;

use crate::KubeVersion;
use crate::validation::cursor::Cursor;

const PREFIX: &str = "pod-security.kubernetes.io/";
const LEVELS: [&str; 3] = ["privileged", "baseline", "restricted"];

/// Refuses an unknown level in `enforce`, `audit` or `warn`, and a malformed `...-version`.
pub fn check_pod_security_labels(namespace: Cursor<'_>) {
    // Pod Security admission has been on by default since Kubernetes 1.23.
    if namespace.version() < KubeVersion::v1(23) {
        return;
    }
    for (key, label) in namespace.get("metadata").get("labels").entries() {
        let value = label.string();
        match key.strip_prefix(PREFIX) {
            Some("enforce" | "audit" | "warn") if !LEVELS.contains(&value) => {
                let hint = suggestion(value, LEVELS);
                label.invalid(&format!("is not a Pod Security level; {hint}"));
            }
            Some("enforce-version" | "audit-version" | "warn-version") if !is_version(value) => {
                label.invalid("is not a Pod Security version; write `latest`, or like `v1.34`");
            }
            _ => {}
        }
    }
}

/// Accepts `latest`, or a version such as `v1.34` with no sign or leading zero.
fn is_version(text: &str) -> bool {
    let is_plain_number = |minor: &str| minor.parse().is_ok_and(|n: u64| n.to_string() == minor);
    text == "latest" || text.strip_prefix("v1.").is_some_and(is_plain_number)
}
