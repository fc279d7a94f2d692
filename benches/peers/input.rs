//! Generates the benchmark's input: any number of manifests, in the plain block style that Helm
//! charts produce.

use std::fmt::Write;

use serde::Deserialize;
use serde_json::Value;

/// `count` resources: a ServiceAccount, ConfigMap, Service and Deployment for each application.
pub fn applications(count: usize) -> String {
    (0..count).map(resource).collect()
}

fn resource(number: usize) -> String {
    let name = format!("app-{}", number / 4);
    let (version, kind) = [
        ("v1", "ServiceAccount"),
        ("v1", "ConfigMap"),
        ("v1", "Service"),
        ("apps/v1", "Deployment"),
    ][number % 4];
    let mut text = format!(
        "---\n# Source: shop/templates/{name}.yaml\napiVersion: {version}\nkind: {kind}\nmetadata:\n  name: {name}\n  namespace: vendor\n  labels:
    app.kubernetes.io/name: {name}\n    app.kubernetes.io/part-of: shop\n    app.kubernetes.io/version: \"2.4.1\"\n"
    );
    let _ = match kind {
        "ConfigMap" => write!(
            text,
            "data:\n  LOG_LEVEL: info\n  settings.ini: |\n    [server]\n    port = 8080\n    \
            workers = 4\n"
        ),
        "Service" => write!(
            text,
            "spec:\n  selector:\n    app: {name}\n  ports:\n  - name: http\n    port: 80\n    \
            targetPort: 8080\n"
        ),
        "Deployment" => write!(
            text,
            "spec:
  selector:
    matchLabels:
      app: {name}
  template:
    metadata:
      labels:
        app: {name}
    spec:
      serviceAccountName: {name}
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
      containers:
      - name: server
        image: example.com/shop/server:2.4.1
        ports:
        - containerPort: 8080
        envFrom:
        - configMapRef:
            name: {name}
        env:
        - name: PORT
          value: \"8080\"
        - name: GREETING
          value: hello there
        readinessProbe:
          httpGet:
            path: /healthz
            port: 8080
        resources:
          limits:
            cpu: 200m
            memory: 128Mi
          requests:
            cpu: 100m
            memory: 64Mi
"
        ),
        _ => Ok(()),
    };
    text
}

/// `count` CRDs of about 70 kB each, mostly descriptions, and one resource to move.
pub fn crds(count: usize) -> String {
    let mut text = resource(0);
    for number in 0..count {
        let _ = write!(
            text,
            "---\napiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata:\n  name: thing{number}s.example.com\nspec:
  group: example.com\n  scope: Namespaced\n  names:\n    kind: Thing{number}\n  versions:\n  - name: v1\n    schema:\n      openAPIV3Schema:\n        properties:\n"
        );
        for field in 0..250 {
            let _ = write!(
                text,
                "          field{field}:\n            type: string\n            description: |-\n"
            );
            text.push_str(
                &"              What this field is for, at the length that generated text has.\n"
                    .repeat(3),
            );
        }
    }
    text
}

/// The same resources as a ResourceList, as kustomize or kpt would send them.
pub fn resource_list(manifests: &str, config: &str) -> String {
    let mut text =
        String::from("apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nitems:\n");
    for line in manifests
        .lines()
        .filter(|line| !line.starts_with(['-', '#']))
    {
        text.extend([
            if line.starts_with("apiVersion") {
                "- "
            } else {
                "  "
            },
            line,
            "\n",
        ]);
    }
    text + "functionConfig: " + config + "\n"
}

/// The same resources as one indented JSON object for each document.
pub fn as_json(manifests: &str) -> String {
    let documents = serde_yaml::Deserializer::from_str(manifests);
    let values = documents.map(|document| Value::deserialize(document).unwrap());
    values.map(|value| format!("---\n{value:#}\n")).collect()
}
