//! The rules of autoscalers that compare their fields.

use super::compute_resources;
use crate::KubeVersion;
use crate::validation::cursor::Cursor;

pub fn autoscaler(spec: Cursor<'_>) {
    let (least, most) = (spec.get("minReplicas"), spec.get("maxReplicas"));
    if most.integer().is_some() && least.integer() > most.integer() {
        least.invalid("is more than `maxReplicas`");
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
    // Only these can tell when to start again from zero.
    let mut types = spec
        .get("metrics")
        .items()
        .map(|metric| metric.get("type").string());
    if least.integer() == Some(0) && !types.any(|kind| matches!(kind, "Object" | "External")) {
        least.invalid("needs a metric of the type Object or External");
    }
}

pub fn metric(metric: Cursor<'_>) {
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
