//! The API server's rules for HorizontalPodAutoscalers that compare several fields. `by_type.rs`
//! registers each function for its API type, and the rules on single fields are in
//! `tables/workloads.txt`.

use super::compute_resources;
use crate::KubeVersion;
use crate::validation::cursor::Cursor;

/// Refuses `minReplicas` above `maxReplicas`, `minReplicas: 0` without a suitable metric, and from
/// Kubernetes 1.34 on, a `scaleTargetRef.apiVersion` without a group.
pub fn check_spec(spec: Cursor<'_>) {
    let (min_replicas, max_replicas) = (spec.get("minReplicas"), spec.get("maxReplicas"));
    if max_replicas.integer().is_some() && min_replicas.integer() > max_replicas.integer() {
        min_replicas.invalid("is more than `maxReplicas`");
    }
    let target = spec.get("scaleTargetRef");
    let api_version = target.get("apiVersion");
    let has_group = api_version
        .string()
        .split_once('/')
        .is_some_and(|(group, _)| !group.is_empty());
    let needs_group = spec.version() >= KubeVersion::v1(34)
        && target.get("kind").string() != "ReplicationController";
    if target.is_map() && needs_group && !has_group {
        api_version.refuse("give the target's API group and version, such as `apps/v1`");
    }
    // Only Object and External metrics can trigger scaling up from zero pods.
    let mut types = spec
        .get("metrics")
        .items()
        .map(|metric| metric.get("type").string());
    if min_replicas.integer() == Some(0) && !types.any(|kind| matches!(kind, "Object" | "External"))
    {
        min_replicas.invalid("needs a metric of the type Object or External");
    }
}

/// Checks one item of `metrics`. Its `target` needs one of two fields, and only an `object` metric
/// may have both. `containerResource.name` must be a resource that containers can have.
pub fn check_metric(metric: Cursor<'_>) {
    let resource = metric.get("containerResource").get("name");
    if resource.is_given() {
        compute_resources::check_container_resource(resource.string(), resource);
    }
    for (source, fields) in [
        ("resource", ["averageUtilization", "averageValue"]),
        ("containerResource", ["averageUtilization", "averageValue"]),
        ("external", ["value", "averageValue"]),
        ("object", ["value", "averageValue"]),
    ] {
        let target = metric.get(source).get("target");
        let [first, second] = fields;
        match (target.get(first).is_given(), target.get(second).is_given()) {
            (false, false) if target.is_map() => {
                target.refuse(format!("give `{first}` or `{second}`"));
            }
            (true, true) if source != "object" => {
                target
                    .get(second)
                    .refuse(format!("give `{first}` or `{second}`, not both"));
            }
            _ => {}
        }
    }
}
