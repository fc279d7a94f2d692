//! What admission control costs: `validate` with Pod Security and with 60 policies, beside
//! `validate` alone.

use std::fs;

use serde_json::{Value, json};

use super::timing::{OURS, fastest, fastest_with_exit};
use super::{job, prepare};

/// Each policy tests every container with one of these. Only the last one fails on the input.
const CONDITIONS: [&str; 10] = [
    "!has(c.securityContext) || !has(c.securityContext.privileged) || !c.securityContext.privileged",
    "params.data.registries.split(',').exists(registry, c.image.startsWith(registry))",
    "c.image.matches('^[^:]+:[0-9]+([.][0-9]+)*$') && !c.image.endsWith(':latest')",
    "quantity(c.resources.limits.memory).isLessThan(quantity(params.data.memory))",
    "!has(c.env) || c.env.all(e, !['password', 'token', 'secret'].exists(word, e.name.lowerAscii().contains(word)))",
    "c.?ports.orValue([]).all(port, !has(port.hostPort) && port.containerPort > 1024)",
    "!c.?securityContext.?capabilities.?add.orValue([]).exists(name, name in ['NET_RAW', 'SYS_ADMIN'])",
    "has(c.resources.requests) && ['cpu', 'memory'].all(name, name in c.resources.requests)",
    "c.imagePullPolicy != 'Never' && size(object.metadata.labels) > 0",
    "has(c.livenessProbe) && has(c.readinessProbe)",
];

const POD_SPEC: &str = "object.kind == 'Pod' ? object.spec \
    : object.kind in ['Deployment', 'ReplicaSet', 'DaemonSet', 'StatefulSet', 'Job'] \
    ? object.spec.template.spec : object.spec.jobTemplate.spec.template.spec";

/// A policy in the style of the public libraries, and its binding.
fn policy(number: usize) -> [Value; 2] {
    let resource = |kind, spec| {
        json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind,
            "metadata": {"name": format!("policy-{number}")}, "spec": spec})
    };
    let rule = |group, resources: &[&str]| {
        json!({"apiGroups": [group], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"],
            "resources": resources})
    };
    let rules = [
        rule("", &["pods"]),
        rule(
            "apps",
            &["deployments", "replicasets", "daemonsets", "statefulsets"],
        ),
        rule("batch", &["jobs", "cronjobs"]),
    ];
    let validation = |list| {
        let condition = CONDITIONS[number % CONDITIONS.len()];
        json!({"expression": format!("variables.pod.?{list}.orValue([]).all(c, {condition})"),
            "messageExpression": "object.kind + '/' + object.metadata.name + ' breaks the rule'"})
    };
    let policy = json!({
        "paramKind": {"apiVersion": "v1", "kind": "ConfigMap"},
        "matchConstraints": {"resourceRules": rules},
        "variables": [{"name": "pod", "expression": POD_SPEC}],
        "validations": [validation("containers"), validation("initContainers")],
    });
    let binding = json!({
        "policyName": format!("policy-{number}"),
        "validationActions": ["Deny"],
        "paramRef": {"name": "limits", "namespace": "policies", "parameterNotFoundAction": "Deny"},
    });
    [
        resource("ValidatingAdmissionPolicy", policy),
        resource("ValidatingAdmissionPolicyBinding", binding),
    ]
}

pub fn policies(count: usize) -> String {
    let parameters = json!({"apiVersion": "v1", "kind": "ConfigMap",
        "metadata": {"name": "limits", "namespace": "policies"},
        "data": {"registries": "mirror.example.com/,example.com/", "memory": "2Gi"}});
    let all = (0..count).flat_map(policy).chain([parameters]);
    all.map(|resource| format!("---\n{resource}\n")).collect()
}

pub fn print_table() {
    println!(
        "\n| Resources | `validate` | With `--pod-security restricted` | With 60 policies |\
        \n|---|---|---|---|"
    );
    for size in [1000, 10_000, 100_000] {
        let folder = prepare(&job("", json!([])), size);
        let folder = folder.path();
        fs::write(folder.join("policies.yaml"), policies(60)).unwrap();
        let validate = [OURS, "validate", "-f", "input.yaml", "--report", "json"];
        let runs = if size < 100_000 { 10 } else { 3 };
        let alone = fastest(&validate, folder, runs);
        let with = |flags: &[&str], findings_for_each_workload: usize| {
            let time = fastest_with_exit(1, &[&validate, flags].concat(), folder, runs);
            let report: Value =
                serde_json::from_slice(&fs::read(folder.join("stdout")).unwrap()).unwrap();
            let findings = report["findings"].as_array().unwrap().len();
            assert_eq!(findings, size / 4 * findings_for_each_workload);
            time / alone
        };
        println!(
            "| {size} | {alone:.0} ms | {:.1}× | {:.1}× |",
            with(&["--pod-security", "restricted"], 3),
            with(&["--policies", "policies.yaml"], 6)
        );
    }
}
