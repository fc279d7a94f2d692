//! Checks the annotations of a pod or pod template that the API server validates. `by_type.rs`
//! registers the rule for both types.
//!
//! Most of them choose AppArmor and seccomp profiles, which older manifests do with annotations
//! such as `seccomp.security.alpha.kubernetes.io/pod: runtime/default` instead of
//! `securityContext`. If a pod has both, they must agree.

use indexmap::IndexMap;
use krm_yaml::Value;
use krm_yaml::wording::suggestion;

use super::pods::{MAX_SUGGESTION_CANDIDATES, all_containers};
use super::string_formats::RELATIVE_PATH;
use crate::pods::{APP_ARMOR_PREFIX, SECCOMP_OF_POD, SECCOMP_PREFIX};
use crate::validation::cursor::Cursor;

const DELETION_COST: &str = "controller.kubernetes.io/pod-deletion-cost";
const MIRROR_POD: &str = "kubernetes.io/config.mirror";
const TOLERATIONS: &str = "scheduler.alpha.kubernetes.io/tolerations";

/// The advice for an invalid AppArmor or seccomp profile.
const PROFILE_ADVICE: &str = "use `runtime/default`, `unconfined` or `localhost/NAME`";

#[derive(Clone, Copy, PartialEq)]
enum AnnotationOwner {
    Pod,
    Template,
}

pub fn check_pod(pod: Cursor<'_>) {
    check(pod, AnnotationOwner::Pod);
}

pub fn check_template(template: Cursor<'_>) {
    check(template, AnnotationOwner::Template);
}

/// `pod` is a Pod or a pod template: an object with `metadata` and a pod `spec`.
fn check(pod: Cursor<'_>, owner: AnnotationOwner) {
    if !pod.value.get("metadata").get("annotations").has_children() {
        return;
    }
    let spec = pod.get("spec");
    let pod_security = spec.value.get("securityContext");
    let security_by_container: IndexMap<_, _> = all_containers(spec)
        .map(|container| container.value)
        .map(|container| {
            (
                container.get("name").raw_text(),
                container.get("securityContext"),
            )
        })
        .collect();
    for (key, annotation) in pod.get("metadata").get("annotations").entries() {
        if let Some(name) = key.strip_prefix(APP_ARMOR_PREFIX) {
            if let Some(security) = security_by_container.get(name) {
                check_apparmor(annotation, *security, pod_security, owner);
            } else {
                let hint = suggestion(
                    name,
                    security_by_container.keys().take(MAX_SUGGESTION_CANDIDATES),
                );
                annotation.refuse(format!("the pod has no container of this name; {hint}"));
            }
        } else if let Some(name) = key.strip_prefix(SECCOMP_PREFIX) {
            let security = security_by_container.get(name).copied();
            check_seccomp(annotation, security.unwrap_or(Value::MISSING));
        }
        match key {
            SECCOMP_OF_POD => check_seccomp(annotation, pod_security),
            DELETION_COST if !is_plain_int32(annotation.string()) => {
                annotation.invalid("is not a whole number that fits in 32 bits");
            }
            MIRROR_POD if !spec.get("nodeName").is_given() => {
                annotation.refuse("a mirror pod needs a `nodeName`");
            }
            TOLERATIONS if annotation.is_given() && !is_json_list(annotation.string()) => {
                annotation.invalid("is not a JSON list; use the field `tolerations`");
            }
            _ => {}
        }
    }
}

/// Whether `text` is a 32-bit integer that starts with neither `+` nor a needless `0`.
fn is_plain_int32(text: &str) -> bool {
    text == "0" || (!text.starts_with(['+', '0']) && text.parse::<i32>().is_ok())
}

fn is_json_list(text: &str) -> bool {
    serde_json::from_str::<serde_json::Value>(text)
        .is_ok_and(|json| json.is_array() || json.is_null())
}

/// Whether an annotation names the same profile as `field`, an `appArmorProfile` or
/// `seccompProfile`. A missing field agrees with anything.
fn agrees(annotation: &str, field: Value<'_>) -> bool {
    match field.get("type").raw_text() {
        "Unconfined" => annotation == "unconfined",
        "RuntimeDefault" => matches!(annotation, "runtime/default" | "docker/default"),
        "Localhost" => {
            annotation.strip_prefix("localhost/") == field.get("localhostProfile").text()
        }
        _ => true,
    }
}

/// Refuses an AppArmor annotation that is malformed, or differs from the `appArmorProfile` that
/// applies to its container. The two values are the container's and the pod's `securityContext`.
fn check_apparmor(
    annotation: Cursor<'_>,
    container_security: Value<'_>,
    pod_security: Value<'_>,
    owner: AnnotationOwner,
) {
    let profile = annotation.string();
    if !matches!(profile, "" | "runtime/default" | "unconfined")
        && !profile.starts_with("localhost/")
    {
        return annotation.invalid(&format!("is not an AppArmor profile; {PROFILE_ADVICE}"));
    }
    // In a Pod, the API server copies the annotation to a container that has no profile of its own,
    // so the pod's profile does not apply.
    let is_copied = owner == AnnotationOwner::Pod && !matches!(profile, "" | "localhost/");
    let mut field = container_security.get("appArmorProfile");
    if field.is_unset() && !is_copied {
        field = pod_security.get("appArmorProfile");
    }
    if !agrees(profile, field) {
        annotation.invalid("differs from the `appArmorProfile`; remove the annotation");
    }
}

/// Refuses a seccomp annotation that is malformed, or differs from the `seccompProfile`. `security`
/// is the `securityContext` of the pod or container that the annotation is for.
fn check_seccomp(annotation: Cursor<'_>, security: Value<'_>) {
    let profile = annotation.string();
    match profile.strip_prefix("localhost/") {
        Some(path) if !(RELATIVE_PATH.is_valid)(path) => {
            annotation.invalid("needs a relative path without `..` after `localhost/`");
        }
        None if !matches!(profile, "runtime/default" | "docker/default" | "unconfined") => {
            annotation.invalid(&format!("is not a seccomp profile; {PROFILE_ADVICE}"));
        }
        _ if !agrees(profile, security.get("seccompProfile")) => {
            annotation.invalid("differs from the `seccompProfile`; remove the annotation");
        }
        _ => {}
    }
}
