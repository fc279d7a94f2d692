//! Property tests for the steps. On seeded random manifests, each step must change only the lines
//! that it is about, and must change nothing when it runs a second time.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a panic is how it fails")]

mod common;

use common::{Sandbox, stdout};
use fastrand::Rng;

/// Each step, with some words. Every line that the step adds or removes must contain one of them.
const STEPS: &[(&str, &[&str])] = &[
    (
        "namespace: {name: prod, from: [old]}",
        &["namespace", ".svc"],
    ),
    (
        "{select: {kind: Deployment}, patch: {merge: {spec: {replicas: 9, \
        template: {spec: {containers: [{name: '*', tty: true}]}}}}}}",
        &["replicas", "tty"],
    ),
    (
        "patch: {at: podSpec, merge: {tolerations: [{$patch: append}, {key: spot}]}}",
        &["tolerations", "spot"],
    ),
    (
        "{select: {kind: ConfigMap}, patch: {in: $.data.file, jsonMerge: {level: 7}}}",
        &["level"],
    ),
    (
        "labels: {set: {team: red}, remove: [stale], includeSelectors: true}",
        &["labels", "team", "stale", "selector", "matchLabels"],
    ),
    (
        "annotations: {set: {note: 'a: b'}, includeTemplates: true}",
        &["annotations", "note"],
    ),
    (
        "images: [{name: web, newTag: '2'}, \
        {registry: '*', newRegistry: m.example.com, keepHost: true}]",
        &["image"],
    ),
    (
        "{select: {kind: Deployment}, set: {path: '$..containers[*].securityContext.runAsUser', \
        value: 1}}",
        &["securityContext", "runAsUser"],
    ),
    ("delete: {path: $.spec.replicas}", &["replicas"]),
    (
        "{select: {kind: Service}, copy: {from: {select: {name: app-0, kind: ConfigMap}, \
        path: $.kind}, to: $.metadata.annotations.copied}}",
        &["annotations", "copied"],
    ),
    ("checksum: {}", &["annotations", "checksum"]),
];

/// Steps that are not run twice, since they may change their own output again or move whole
/// documents.
const ONCE: &[(&str, &[&str])] = &[
    ("rename: {prefix: x-}", &["app-"]),
    ("replace: {pattern: '\\.svc', with: .svc.local}", &[".svc"]),
];
const WHOLE_DOCUMENTS: &[&str] = &[
    "sort: {}",
    "sort: {by: name}",
    "{select: {kind: Service}, drop: {}}",
    "add: {configMap: {name: extra}}",
    "slice: {}",
];

/// Three resources for each of a few applications, with random indentation, quotes, comments and
/// optional fields.
fn manifests(rng: &mut Rng) -> String {
    let mut text = String::new();
    for number in 0..rng.usize(1..4) {
        let mut pick = |choices: &[&str]| choices[rng.usize(..choices.len())].to_owned();
        let name = pick(&["app-N", "'app-N'", "\"app-N\""]).replace('N', &number.to_string());
        let namespace = pick(&["", ">namespace: old\n", ">namespace: \"old\"\n"]);
        let labels = pick(&[
            "",
            ">labels: {}\n",
            ">labels:\n",
            ">labels: {stale: x, keep: z}\n",
            ">labels:\n>>keep: z\n>>stale: x\n",
        ]);
        let metadata = format!("metadata:\n>name: {name}\n{namespace}{labels}");
        let selector = pick(&[">selector: {app: a}\n", ">selector:\n>>app: a\n"]);
        let (replicas, image) = (
            pick(&["", ">replicas: 1\n"]),
            pick(&["web:1", "\"web\"", "docker.io/library/web:1"]),
        );
        let tolerations = pick(&[
            "",
            ">>>tolerations: []\n",
            ">>>tolerations:\n>>>- key: gpu\n",
        ]);
        let template = format!(
            "---\napiVersion: v1\nkind: Service\n{metadata}spec:\n{selector}\
             ---\nkind: ConfigMap\napiVersion: v1\ndata:\n>url: db.old.svc\n>file: |\n>>level: 1\n\
             >>other: 2\n{metadata}\
             ---\napiVersion: apps/v1\nkind: Deployment\n{metadata}spec:\n{replicas}>template:\n\
             >>metadata:\n>>>labels:\n>>>>app: a\n>>spec:\n\
             {tolerations}>>>containers:\n>>>- name: c\n>>>  image: {image}\n>>>  envFrom:\n\
             >>>  - configMapRef: {{name: {name}}}\n"
        );
        let indent = pick(&["  ", "    ", "   "]);
        for line in template.replace('>', &indent).lines() {
            let is_in_file = line.contains("level") || line.contains("other");
            text += &pick(if is_in_file || line == "---" {
                &[""]
            } else {
                &["", "", "", "\n", "# a comment\n"]
            });
            text += &format!("{line}{}\n", pick(&["", "", "", "  # why"]));
        }
    }
    if rng.u8(..4) == 0 {
        text.replace('\n', "\r\n")
    } else {
        text
    }
}

#[test]
fn steps_touch_only_what_they_address_and_settle() {
    let sandbox = Sandbox::new();
    let run = |step: &str, input: &str| stdout(&sandbox.overlay(&format!("- {step}"), input));
    let mut changes = std::collections::HashSet::new();
    for input in (0..25).map(|seed| manifests(&mut Rng::with_seed(seed))) {
        for (step, words) in STEPS.iter().chain(ONCE) {
            let output = run(step, &input);
            let diff = similar::TextDiff::from_lines(&input, &output);
            for change in diff
                .iter_all_changes()
                .filter(|change| change.tag() != similar::ChangeTag::Equal)
            {
                assert!(
                    words.iter().any(|word| change.value().contains(word)),
                    "{step} changed {:?} in\n{input}",
                    change.value()
                );
                changes.insert(step);
            }
            assert!(
                ONCE.iter().any(|once| once.0 == *step) || run(step, &output) == output,
                "{step} changed its own output:\n{output}"
            );
        }
        for step in WHOLE_DOCUMENTS {
            let output = run(step, &input);
            let is_known = |document: &str| input.contains(document) || document.contains("extra");
            assert!(
                output.split("---").all(is_known),
                "{step} changed a document of\n{input}"
            );
            assert_eq!(run(step, &output), output, "{step} changed its own output");
        }
    }
    assert_eq!(
        changes.len(),
        STEPS.len() + ONCE.len(),
        "every step should have had something to do"
    );
}
