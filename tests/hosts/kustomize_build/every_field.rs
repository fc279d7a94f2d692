//! Checks that our tables of fields (the fieldSpecs for labels, names, images and so on) equal
//! kustomize's. Both programs build resources of every built-in kind with every field set, so a
//! missing or extra row changes the output.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Agreement, compare};
use crate::common::{Sandbox, read};

/// The fields of each type, with their shapes.
type Types = BTreeMap<String, Vec<(String, String)>>;

fn types() -> Types {
    let table = read("crates/kube/src/tables/generated-types.txt");
    let block = |block: &str| {
        let mut rows = block
            .lines()
            .map(|row| Vec::from_iter(row.split_whitespace()));
        let name = rows.next().unwrap()[0].to_owned();
        (
            name,
            rows.map(|row| (row[0].to_owned(), row[1].to_owned()))
                .collect(),
        )
    };
    table.split("\n\n").skip(1).map(block).collect()
}

fn full(shape: &str, leaf: &str, types: &Types, outer: &[&str]) -> Value {
    if let Some(item) = shape.strip_prefix("[]") {
        return json!([full(item, leaf, types, outer)]);
    }
    if let Some(entry) = shape.strip_prefix("{}") {
        return json!({"key": full(entry, leaf, types, outer)});
    }
    match types.get(shape) {
        // Stop at a recursive type.
        Some(_) if outer.contains(&shape) => json!({}),
        Some(fields) => fields
            .iter()
            .filter(|(name, _)| {
                !matches!(name.as_str(), "status" | "namespace" | "apiGroup" | "kind")
            })
            .map(|(name, own)| {
                (
                    name.clone(),
                    full(own, leaf, types, &[outer, &[shape]].concat()),
                )
            })
            .collect(),
        None => leaf.into(),
    }
}

/// One resource of each kind, in its preferred version, with `leaf` as the value of every string
/// field. Without it, a resource has only its kind and name.
fn resources(name: &str, leaf: Option<&str>) -> Vec<Value> {
    let types = types();
    let mut by_kind = BTreeMap::new();
    for row in read("crates/kube/src/tables/generated-kinds.txt")
        .lines()
        .filter(|row| !row.starts_with('#'))
    {
        let words: Vec<_> = row.split(' ').collect();
        let (kind, group) = words[0].split_once('.').unwrap_or((words[0], ""));
        let mut resource = leaf
            .filter(|_| types.contains_key(words[3]))
            .map_or(json!({}), |leaf| full(words[3], leaf, &types, &[]));
        resource["apiVersion"] = format!("{group}/{}", words[1])
            .trim_start_matches('/')
            .into();
        resource["kind"] = kind.into();
        resource["metadata"]["name"] = name.into();
        by_kind.entry(kind.to_owned()).or_insert(resource);
    }
    by_kind.into_values().collect()
}

fn stream(resources: &[Value]) -> String {
    resources
        .iter()
        .map(|resource| format!("---\n{resource}\n"))
        .collect()
}

#[track_caller]
fn assert_same(sandbox: &Sandbox, all: &[Value], kustomization: &str) {
    sandbox
        .write("all.yaml", &stream(all))
        .write("kustomization.yaml", kustomization);
    assert!(
        compare(sandbox, ".").unwrap() == Agreement::SameValues,
        "{kustomization}"
    );
}

#[test]
fn transformers_change_the_same_fields() {
    let kustomization = "{resources: [all.yaml], namespace: shop, namePrefix: a-, \
        commonLabels: {a: b}, labels: [{pairs: {c: d}, includeTemplates: true}], \
        commonAnnotations: {e: f}, replicas: [{name: full, count: 2}], \
        images: [{name: old, tagSuffix: x}]}";
    for leaf in [Some("old"), None] {
        assert_same(&Sandbox::new(), &resources("full", leaf), kustomization);
    }
}

#[test]
fn vars_reach_the_same_fields() {
    let kustomization = "{resources: [all.yaml], \
        vars: [{name: V, objref: {apiVersion: v1, kind: Secret, name: full}}]}";
    assert_same(
        &Sandbox::new(),
        &resources("full", Some("$(V)")),
        kustomization,
    );
}

#[test]
fn the_same_fields_follow_a_name_of_each_kind() {
    let targets = resources("old", None);
    let renames = targets.iter().map(|target| {
        let kind = target["kind"].as_str().unwrap();
        let patch =
            json!([{"op": "replace", "path": "/metadata/name", "value": kind.to_lowercase()}]);
        json!({"target": {"kind": kind}, "patch": patch.to_string()})
    });
    let base = json!({"resources": ["targets.yaml"], "patches": Vec::from_iter(renames)});
    let sandbox = Sandbox::new();
    sandbox
        .write("base/targets.yaml", &stream(&targets))
        .write("base/kustomization.yaml", &base.to_string());
    assert_same(
        &sandbox,
        &resources("full", Some("old")),
        "resources: [all.yaml, base]",
    );
}

#[test]
fn the_same_lists_are_merged() {
    let sandbox = Sandbox::new();
    sandbox.write("patches.yaml", &stream(&resources("full", Some("new"))));
    let kustomization = "{resources: [all.yaml], patches: [{path: patches.yaml}]}";
    assert_same(&sandbox, &resources("full", Some("old")), kustomization);
}
