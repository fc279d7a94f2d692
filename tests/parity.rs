//! `run`, `render`, function mode and the library give the same result for the same steps and
//! input.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a panic is how it fails")]

mod common;

use common::{PROGRAM, Sandbox, overlay, stderr, values, with_stdin};
use krm_overlay::{Diagnostic, Overlay};
use serde_yaml::Value;

const INPUT: &str = "\
# The application.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: old}
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - name: web
        image: 'web:1' # pinned
        envFrom: [configMapRef: {name: settings}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: old}
data: {QUEUE: old}
---
apiVersion: v1
kind: Secret
metadata: {name: db, namespace: old}
stringData: {password: hunter2hunter2}
sops: {version: 3.9.0}
";

/// Steps, whether they succeed, and a part of each message that they give.
const CASES: &[(&str, Expected, &[&str])] = &[
    (
        "- images: [{name: web, newTag: '2'}]",
        Expected::Success,
        &[],
    ),
    (
        "- {select: {kind: ConfigMap}, rename: {prefix: x-}}\n- checksum: {}\n- sort: {}",
        Expected::Success,
        &[],
    ),
    (
        "- add: {configMap: {name: extra}}\n- {select: {kind: Secret}, drop: {}}",
        Expected::Success,
        &[],
    ),
    (
        "- patch: {at: container, merge: {tty: true}}",
        Expected::Success,
        &[],
    ),
    (
        "- namespace: {name: new}",
        Expected::Success,
        &["QUEUE", "decrypt"],
    ),
    (
        "- {select: {kind: Servic}, drop: {}}",
        Expected::Success,
        &["matches nothing"],
    ),
    (
        "- {select: {kind: Servic}, labels: {set: {a: b}}}",
        Expected::Failure,
        &["matches nothing"],
    ),
    (
        "- {select: {kind: Secret}, patch: {json: [{op: remove, path: /data}]}}",
        Expected::Failure,
        &["/data does not exist"],
    ),
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Expected {
    Success,
    Failure,
}

struct Run {
    /// None if it failed.
    output: Option<String>,
    messages: String,
}

fn of_command(output: &std::process::Output, text: impl FnOnce() -> String) -> Run {
    Run {
        output: output.status.success().then(text),
        messages: stderr(output),
    }
}

fn run(steps: &str, flags: &str) -> Run {
    let sandbox = Sandbox::new();
    sandbox
        .write("overlay.yaml", &overlay(steps))
        .write("input.yaml", INPUT);
    let output = sandbox.run(&format!("run overlay.yaml -f input.yaml {flags}"));
    of_command(&output, || {
        String::from_utf8_lossy(&output.stdout).into_owned()
    })
}

fn render(steps: &str, flags: &str) -> Run {
    let head = "apiVersion: krm-overlay.dev/v1\nkind: Plan\nspec:\n  artifacts:\n  - name: all\n";
    let artifact = format!("output: all.yaml\nsources: [files: [input.yaml]]\nsteps:\n{steps}");
    let sandbox = Sandbox::new();
    sandbox
        .write("plan.yaml", &format!("{head}{}", indented(&artifact)))
        .write("input.yaml", INPUT);
    let output = sandbox.run(&format!("render plan.yaml {flags}"));
    of_command(&output, || sandbox.read("all.yaml"))
}

fn indented(text: &str) -> String {
    text.lines().map(|line| format!("    {line}\n")).collect()
}

/// Its output is the items, each as a document.
fn function(steps: &str) -> Run {
    let items: String = INPUT
        .split("---\n")
        .map(|item| format!("  -\n{}", indented(item)))
        .collect();
    let config = indented(&overlay(steps));
    let request = format!(
        "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nitems:\n{items}functionConfig:\n\
        {config}"
    );
    let output = with_stdin(&mut Sandbox::new().command(PROGRAM), &request);
    let reply: Value = serde_yaml::from_slice(&output.stdout).unwrap();
    let documents = reply["items"]
        .as_sequence()
        .unwrap()
        .iter()
        .map(|item| serde_yaml::to_string(item).unwrap());
    let text = documents.collect::<Vec<_>>().join("---\n");
    Run {
        messages: format!("{:?}", reply["results"]),
        ..of_command(&output, || text)
    }
}

fn library(overlay: Result<Overlay, krm_overlay::Error>) -> (Option<String>, Vec<Diagnostic>) {
    match overlay.unwrap().apply(INPUT) {
        Ok(outcome) => (
            Some(outcome.text().to_owned()),
            outcome.diagnostics().to_vec(),
        ),
        Err(error) => (None, error.diagnostics().to_vec()),
    }
}

/// Removes the annotations with which function mode tells the orchestrator the file of a new
/// resource.
fn without_path_annotations(mut resources: Vec<Value>) -> Vec<Value> {
    for resource in &mut resources {
        let metadata = resource["metadata"].as_mapping_mut().unwrap();
        let Some(Value::Mapping(annotations)) = metadata.get_mut("annotations") else {
            continue;
        };
        annotations.retain(|key, _| !key.as_str().unwrap().contains("config.kubernetes.io/"));
        if annotations.is_empty() {
            metadata.remove("annotations");
        }
    }
    resources
}

#[test]
fn every_mode_gives_the_same_output_and_messages() {
    for &(steps, expected, parts) in CASES {
        let (text, diagnostics) = library(Overlay::parse(overlay(steps)));
        assert_eq!(
            text.is_some(),
            expected == Expected::Success,
            "{steps}: {diagnostics:?}"
        );
        assert_eq!(diagnostics.len(), parts.len(), "{steps}: {diagnostics:?}");
        for (diagnostic, part) in diagnostics.iter().zip(parts) {
            assert!(
                diagnostic.to_string().contains(part),
                "{steps}: {diagnostic}"
            );
        }

        let (run, render, function) = (run(steps, ""), render(steps, ""), function(steps));
        assert_eq!(run.output, text, "run: {steps}");
        assert_eq!(render.output, text, "render: {steps}");
        let items = function
            .output
            .as_deref()
            .map(values)
            .map(without_path_annotations);
        assert_eq!(items, text.as_deref().map(values), "function: {steps}");
        for messages in [run.messages, render.messages, function.messages] {
            for diagnostic in &diagnostics {
                assert!(
                    messages.contains(diagnostic.message()),
                    "{steps}: {diagnostic} is not in {messages}"
                );
            }
        }
    }
}

#[test]
fn strict_fails_on_the_same_steps_in_every_mode() {
    for &(steps, _, parts) in CASES {
        let (text, _) = library(Overlay::builder().strict().parse(overlay(steps)));
        assert_eq!(text.is_some(), parts.is_empty(), "library: {steps}");
        assert_eq!(run(steps, "--strict").output, text, "run: {steps}");
        assert_eq!(render(steps, "--strict").output, text, "render: {steps}");
    }
}
