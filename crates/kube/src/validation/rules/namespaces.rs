//! The labels of a Namespace that set its Pod Security Standards.

use krm_yaml::wording::suggestion;

use crate::KubeVersion;
use crate::validation::cursor::Cursor;

const PREFIX: &str = "pod-security.kubernetes.io/";
const LEVELS: [&str; 3] = ["privileged", "baseline", "restricted"];

pub fn pod_security_labels(namespace: Cursor<'_>) {
    // Pod Security admission has been on by default since then.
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

fn is_version(text: &str) -> bool {
    let is_plain_number = |minor: &str| minor.parse().is_ok_and(|n: u64| n.to_string() == minor);
    text == "latest" || text.strip_prefix("v1.").is_some_and(is_plain_number)
}
