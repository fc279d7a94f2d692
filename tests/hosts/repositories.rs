//! Tests whole repositories with git, Helm and flux: the cases in `repositories.txt`, and each field
//! of a Flux Kustomization beside `flux build`.

use serde_yaml::Value;

use crate::common::{Sandbox, values};

#[test]
fn repositories_are_followed_and_compared() {
    crate::check_cases(include_str!("repositories.txt"), "@@ command\n");
}

const WEB: &str = r#"apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {team: blue}}
spec:
  template:
    spec:
      volumes: [{name: a, configMap: {name: settings}}]
      containers: [{name: c, image: "web:1"}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data:
  plain: ${ZONE}.${MISSING}.$ZONE
  number: "${PORT}"
  quoted: "'${PORT}'"
  defaults: ${MISSING:=a} ${ZONE:-b} ${EMPTY:=c}
  parts: x ${ZONE:1:2} ${ZONE/a/o} ${ZONE^^} ${#ZONE} ${ZONE#e} ${ZONE%t}
  script: |
    echo $${HOME} $$ $(date)
    echo ${ZONE}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: literal, annotations: {kustomize.toolkit.fluxcd.io/substitute: disabled}}
data: {text: "${ZONE}"}
"#;

const SPECS: [&str; 9] = [
    "path: listed",
    "path: unlisted",
    "path: listed, targetNamespace: shop, namePrefix: a-, nameSuffix: -z",
    "path: listed, images: [{name: web, newName: example.com/web}]",
    "path: listed, components: [../component]",
    "path: listed, commonMetadata: {labels: {team: red}, annotations: {owner: me}}",
    "path: listed, patches: [{target: {kind: Deployment}, patch: '- {op: add, path: /spec/replicas, value: 3}'}]",
    "path: listed, postBuild: {substitute: {ZONE: east, PORT: '80', EMPTY: ''}}",
    "path: unlisted, targetNamespace: shop, postBuild: {substitute: {ZONE: west, PORT: eighty}}",
];

/// Sorted by kind and name, and without Flux's own labels and Kustomization.
fn comparable(text: &str) -> Vec<Value> {
    let mut resources = values(text);
    resources.retain(|resource| resource["kind"] != "Kustomization");
    for resource in &mut resources {
        let labels = resource["metadata"]["labels"].as_mapping().cloned();
        let mut labels = labels.unwrap_or_default();
        labels.retain(|key, _| !key.as_str().unwrap().starts_with("kustomize.toolkit"));
        resource["metadata"]["labels"] = labels.into();
    }
    resources.sort_by_key(|resource| {
        format!("{:?}", [&resource["kind"], &resource["metadata"]["name"]])
    });
    resources
}

#[test]
fn a_flux_kustomization_gives_what_flux_builds() {
    let sandbox = Sandbox::new();
    sandbox
        .write("listed/web.yaml", WEB)
        .write("listed/kustomization.yaml", "{resources: [web.yaml], images: [{name: web, newTag: '2'}]}")
        .write("unlisted/deep/web.yml", WEB)
        .write("unlisted/notes.txt", "not a manifest")
        .write("unlisted/base/kustomization.yaml", "configMapGenerator: [{name: made, literals: [a=b]}]")
        .write("unlisted/base/ignored.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: a}}")
        .write("component/kustomization.yaml", "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, commonAnnotations: {a: b}}");
    for spec in SPECS {
        let text = format!(
            "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n\
            metadata: {{name: apps, namespace: flux-system}}\n\
            spec: {{sourceRef: {{kind: GitRepository, name: flux-system}}, {spec}}}\n"
        );
        let path = values(&text)[0]["spec"]["path"]
            .as_str()
            .unwrap()
            .to_owned();
        let theirs = sandbox.write("cluster/apps.yaml", &text).output_of(&format!(
            "flux build kustomization apps --path {path} --kustomization-file cluster/apps.yaml --dry-run"
        ));
        let ours = sandbox.output_of("kubectl-overlay build cluster --follow --quiet");
        assert!(comparable(&theirs).len() >= 3, "{spec}");
        assert_eq!(comparable(&ours), comparable(&theirs), "{spec}");
    }
}
