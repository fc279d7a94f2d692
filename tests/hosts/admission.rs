//! Our admission control beside a real API server's: the object that a policy sees, CEL, how
//! policies match, and Pod Security.

use std::collections::BTreeSet;

use krm_kube::admission::{HiddenValues, stored_form};
use krm_kube::cel::{Arena, CelValue};
use krm_kube::{Catalog, Identity, Object};
use krm_yaml::SourceText;
use serde_json::{Value, json};

use crate::common::{Sandbox, read};
use crate::with_api_server;

/// Sets `$version`, and defines `create`, which sends stdin to the server without storing it.
const PRELUDE: &str = r#"version=$(kubectl get --raw /version | grep -o 'v1\.[0-9]*' | head -1)
    echo "$version" >version
    create() { kubectl create --dry-run=server --validate=false -f - "$@"; }
"#;

fn json_items(sandbox: &Sandbox, file: &str) -> Vec<Value> {
    let text = sandbox.read(file);
    let values = serde_json::Deserializer::from_str(&text).into_iter::<Value>();
    let items = |value: Value| value["items"].as_array().cloned().unwrap_or(vec![value]);
    values.flat_map(|value| items(value.unwrap())).collect()
}

/// Adds a line for each place at which `ours` differs from `theirs`.
fn compare(
    path: &str,
    ours: Option<CelValue<'_>>,
    theirs: Option<&Value>,
    faults: &mut Vec<String>,
) {
    let is_same = match (ours, theirs) {
        // kubectl hides some of these, such as `managedFields`.
        (Some(CelValue::Unknown(_)), _) | (Some(CelValue::Null), Some(Value::Null)) => true,
        (Some(CelValue::Map(ours)), Some(Value::Object(theirs))) => {
            let own_keys = ours.entries().iter().filter_map(|(key, _)| key.text());
            for key in BTreeSet::from_iter(own_keys.chain(theirs.keys().map(String::as_str))) {
                compare(
                    &format!("{path}.{key}"),
                    ours.field(key),
                    theirs.get(key),
                    faults,
                );
            }
            true
        }
        (Some(CelValue::List(ours)), Some(Value::Array(theirs))) => {
            for (ours, theirs) in ours.iter().zip(theirs) {
                compare(&format!("{path}[]"), Some(*ours), Some(theirs), faults);
            }
            ours.len() == theirs.len()
        }
        // The server copies a Job's labels from its template when it reads the Job. For a template
        // without labels, that happens only for the reply, after the policies have run.
        (None, Some(_)) => matches!(
            path,
            "Job/bare.metadata.labels" | "Job/migrate.metadata.labels"
        ),
        // The server of the tests runs without the plugin that sets a pod's ServiceAccount.
        (Some(CelValue::Str("default")), None) => path.contains(".spec.serviceAccount"),
        (Some(CelValue::Str(ours)), Some(theirs)) => theirs == ours,
        (Some(CelValue::Bool(ours)), Some(theirs)) => theirs == ours,
        (Some(CelValue::Int(ours)), Some(theirs)) => theirs == ours,
        (Some(CelValue::Double(ours)), Some(theirs)) => theirs == ours,
        _ => false,
    };
    if !is_same {
        faults.push(format!("{path}: {ours:?}, but the server has {theirs:?}"));
    }
}

#[test]
fn a_policy_sees_the_object_that_the_server_stores() {
    let sandbox = Sandbox::new();
    sandbox
        .copy("testdata/samples", "in")
        .write(
            "in/defaults.yaml",
            &read("testdata/admission/defaults.yaml"),
        )
        .write("none.yaml", &crate::common::overlay("[]"));
    sandbox.output_of("kubectl-overlay run none.yaml -f in --format json >sent.json");
    let (crds, others): (Vec<_>, Vec<_>) = json_items(&sandbox, "sent.json")
        .into_iter()
        .partition(|resource| resource["kind"] == "CustomResourceDefinition");
    write_list(&sandbox, "crds.json", &crds);
    write_list(&sandbox, "others.json", &others);
    let script = "create -o json <crds.json >stored.json
        kubectl create -f crds.json >&2
        kubectl wait --for=condition=Established -f crds.json >&2
        create -o json <others.json >>stored.json";
    with_api_server(&sandbox, &format!("{PRELUDE}{script}"));

    let sent = [crds, others].concat();
    let stored = json_items(&sandbox, "stored.json");
    assert_eq!(sent.len(), stored.len());
    let parse = |resource: &Value| krm_yaml::parse(&SourceText::new("", resource.to_string()));
    let documents: Vec<_> = sent.iter().flat_map(|sent| parse(sent).unwrap()).collect();
    let roots = || documents.iter().map(krm_yaml::Document::root);
    let crds = roots().filter(|root| Identity::of(*root).is_crd());
    let catalog = Catalog::new(crds, sandbox.read("version").trim().parse().unwrap());
    let (arena, mut faults) = (Arena::new(), Vec::new());
    for (root, stored) in roots().zip(&stored) {
        let identity = &Identity::of(root);
        let ours = stored_form(
            Object { identity, root },
            HiddenValues::default(),
            &catalog,
            &arena,
        );
        compare(&identity.to_string(), Some(ours), Some(stored), &mut faults);
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn write_list(sandbox: &Sandbox, file: &str, items: &[Value]) {
    let list = json!({"apiVersion": "v1", "kind": "List", "items": items});
    sandbox.write(file, &list.to_string());
}

/// The server takes a moment to start applying a policy. This waits for the one that was created
/// last, which objects to a ConfigMap called `ready`.
const INSTALL_POLICIES: &str = r#"kubectl create -f policies.yaml -f ready.json >&2
    for attempt in $(seq 100); do
      kubectl create configmap ready --dry-run=server >&2 || break
      sleep 0.2
    done
"#;

/// A policy and its binding that deny the ConfigMap `name` unless `expression` is true.
fn policy_for_config_map(name: &str, expression: &str) -> [Value; 2] {
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"],
        "resources": ["configmaps"], "resourceNames": [name]});
    let resource = |kind, spec| {
        json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind,
            "metadata": {"name": name}, "spec": spec})
    };
    let policy = json!({"matchConstraints": {"resourceRules": [rule]},
        "validations": [{"expression": expression}]});
    let binding = json!({"policyName": name, "validationActions": ["Deny"]});
    [
        resource("ValidatingAdmissionPolicy", policy),
        resource("ValidatingAdmissionPolicyBinding", binding),
    ]
}

fn config_map(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}})
}

#[test]
fn the_cel_examples_hold_on_the_server() {
    let examples = read("crates/kube/src/cel/examples.txt");
    let lines = examples
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'));
    let lines: Vec<_> = lines.collect();
    let (mut policies, mut resources) = (Vec::new(), Vec::new());
    for (index, line) in lines.iter().enumerate() {
        let expression = match line.strip_prefix("error: ") {
            Some(failing) => format!("[dyn({failing})].size() == 1"),
            None => (*line).to_owned(),
        };
        policies.extend(policy_for_config_map(&format!("line-{index}"), &expression));
        resources.push(config_map(&format!("line-{index}")));
    }
    let sandbox = Sandbox::new();
    write_list(&sandbox, "policies.yaml", &policies);
    write_list(
        &sandbox,
        "ready.json",
        &policy_for_config_map("ready", "false"),
    );
    write_list(&sandbox, "resources.json", &resources);
    let script = format!("{PRELUDE}{INSTALL_POLICIES} create <resources.json || true");
    let created = with_api_server(&sandbox, &script);
    for (index, line) in lines.iter().enumerate() {
        let is_true = created.contains(&format!("configmap/line-{index} created"));
        assert_eq!(is_true, !line.starts_with("error: "), "{line}");
    }
}

#[test]
fn policies_object_to_the_same_resources_as_on_the_server() {
    let resource = |api_version, kind, more: Value| {
        let mut resource =
            json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}});
        resource
            .as_object_mut()
            .unwrap()
            .extend(more.as_object().unwrap().clone());
        resource
    };
    let with_items = |name, count| {
        let mut config_map = config_map(name);
        config_map["data"] = json!({"items": "x".repeat(count)});
        config_map
    };
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "a"});
    let resources = [
        config_map("plain"),
        config_map("other"),
        // These are just below and above the API server's cost limit for `within-cost`.
        with_items("long", 398),
        with_items("longer", 404),
        resource(
            "v1",
            "ConfigMap",
            json!({"metadata": {"name": "a", "namespace": "prod"}, "data": {"size": "big"}}),
        ),
        resource(
            "v1",
            "Service",
            json!({"metadata": {"name": "a", "labels": {"team": ""}}, "spec": {"clusterIP": "None"}}),
        ),
        resource("v1", "Endpoints", json!({})),
        resource("v1", "Namespace", json!({})),
        resource(
            "v1",
            "Namespace",
            json!({"metadata": {"name": "a", "labels": {"env": "prod"}}}),
        ),
        resource("networking.k8s.io/v1", "NetworkPolicy", json!({})),
        resource(
            "networking.k8s.io/v1",
            "IngressClass",
            json!({"spec": {"controller": "a.io/b"}}),
        ),
        resource(
            "admissionregistration.k8s.io/v1",
            "ValidatingWebhookConfiguration",
            json!({}),
        ),
        resource(
            "autoscaling/v2",
            "HorizontalPodAutoscaler",
            json!({"spec": {"maxReplicas": 1, "scaleTargetRef": target}}),
        ),
        policy_for_config_map("a", "true")[0].clone(),
    ];
    let sandbox = Sandbox::new();
    sandbox.write("policies.yaml", &read("testdata/admission/policies.yaml"));
    write_list(
        &sandbox,
        "ready.json",
        &policy_for_config_map("ready", "false"),
    );
    for (index, resource) in resources.iter().enumerate() {
        sandbox.write(&format!("in/{index}.json"), &resource.to_string());
    }
    let script = r#"for file in in/*; do
          create <$file 2>&1 | sed -n "s|.*ValidatingAdmissionPolicy '\([^']*\)'.*|$file \1|p" >>theirs
          kubectl-overlay validate -f $file --policies policies.yaml --kube-version $version 2>&1 |
            sed -n "s|.*the policy \`\([^\`]*\)\`.*|$file \1|p" >>ours
        done"#;
    with_api_server(&sandbox, &format!("{PRELUDE}{INSTALL_POLICIES}{script}"));
    assert_same_lines(&sandbox, 50);
    let theirs = sandbox.read("theirs");
    assert!(!theirs.contains("/2.json within-cost") && theirs.contains("/3.json within-cost"));
}

/// The files `ours` and `theirs` must hold the same lines, in any order.
fn assert_same_lines(sandbox: &Sandbox, at_least: usize) {
    let [ours, theirs] = ["ours", "theirs"].map(|file| sandbox.read(file));
    let [ours, theirs] = [&ours, &theirs].map(|text| BTreeSet::from_iter(text.lines()));
    let alarms = Vec::from_iter(ours.difference(&theirs));
    let misses = Vec::from_iter(theirs.difference(&ours));
    assert!(
        alarms.is_empty() && misses.is_empty(),
        "false alarms: {alarms:?}\nmissed: {misses:?}"
    );
    assert!(theirs.len() >= at_least, "{theirs:?}");
}

#[test]
fn pod_security_refuses_the_same_pods_as_on_the_server() {
    let sandbox = Sandbox::new();
    sandbox.write("pods.yaml", &read("testdata/admission/pods.yaml"));
    let script = r#"prefix=pod-security.kubernetes.io
        for level in baseline restricted; do
          for pinned in v1.7 v1.18 v1.21 v1.24 v1.28 v1.31 v1.33 latest; do
            name=$level-${pinned/./-}
            kubectl create namespace $name >&2
            kubectl label namespace $name $prefix/enforce=$level $prefix/enforce-version=$pinned -o yaml >namespace.yaml
            kubectl-overlay namespace $name -f pods.yaml >moved.yaml
            create <moved.yaml 2>&1 | sed -n "s|.*pods \"\([^\"]*\)\" is forbidden: violates.*|$name \1|p" >>theirs
            kubectl-overlay validate -f namespace.yaml -f moved.yaml --kube-version $version 2>&1 |
              sed -n "s|^error: [^ ]* Pod/\([^: ]*\).*|$name \1|p" >>ours
          done
        done"#;
    with_api_server(&sandbox, &format!("{PRELUDE}{script}"));
    assert_same_lines(&sandbox, 300);
}
