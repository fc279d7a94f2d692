//! Large inputs take other code paths: they use indexes and threads, and get fewer hints. These
//! tests check that the results equal those of the paths for small inputs.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a panic is how it fails")]

mod common;

use common::{Sandbox, overlay, read, stderr, stdout, values};
use krm_overlay::Overlay;

/// Names and a namespace in the forms that a plain search for the word would miss.
const HIDDEN_MENTIONS: &str = "
--- {apiVersion: v1, kind: Service, metadata: {name: my-db, namespace: shop}, spec: {selector: {tier: db}}}
--- {apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}}
--- {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: by-absence, namespace: shop},
  spec: {selector: {matchExpressions: [{key: frozen, operator: DoesNotExist}]}}}
--- {apiVersion: v1, kind: Secret, metadata: {name: in-base64, namespace: other},
  data: {url: aHR0cDovL215LWRiLnNob3Auc3Zj}}
--- {apiVersion: v1, kind: ConfigMap, metadata: {name: in-variable, namespace: shop},
  data: {host: $(MY_DB_SERVICE_HOST), escaped: \"\\x6dy-db.\\x73hop.svc\"}}
--- {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: store, namespace: shop},
  spec: {template: {metadata: {labels: {tier: db}}}, volumeClaimTemplates: [{metadata: {name: data}}]}}
--- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-store-0, namespace: shop}}
--- {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: bare},
  subjects: [{kind: ServiceAccount, name: robot}]}
--- {apiVersion: v1, kind: ConfigMap, metadata: {name: x-settings,
  annotations: {internal.config.kubernetes.io/previousNames: earlier}}}
--- {apiVersion: v1, kind: Pod, metadata: {name: user}, spec: {volumes: [{name: v, configMap: {name: earlier}}]}}
";

/// The output and the messages, or the error.
fn outcome(steps: &str, input: &str) -> String {
    match Overlay::parse(overlay(steps)).unwrap().apply(input) {
        Ok(outcome) => {
            let messages: Vec<_> = outcome
                .diagnostics()
                .iter()
                .map(ToString::to_string)
                .collect();
            format!("{}{messages:#?}", outcome.text())
        }
        Err(error) => error.to_string(),
    }
}

#[test]
fn a_step_finds_the_same_through_the_index_of_words() {
    // Neither overlay changes anything. But each `labels` step searches the stream, and after
    // enough searches the stream builds its index.
    let [without_index, with_index] =
        ["annotations", "labels"].map(|step| format!("- {step}: {{remove: [none]}}\n").repeat(12));
    let samples = ["shop/vendor", "samples/custom", "samples/network"]
        .map(|name| read(&format!("testdata/{name}.yaml")));
    for input in samples.iter().map(String::as_str).chain([HIDDEN_MENTIONS]) {
        for resource in values(input) {
            let Some(name) = resource["metadata"]["name"].as_str() else {
                continue;
            };
            let select = format!(
                "select: {{kind: {}, name: '{name}'}}",
                resource["kind"].as_str().unwrap()
            );
            for steps in [
                format!("- {{{select}, rename: {{prefix: a-}}}}"),
                format!(
                    "- {{{select}, namespace: {{name: a}}}}\n- {{{select}, namespace: {{name: b}}}}"
                ),
                format!("- {{{select}, labels: {{remove: [tier, app], includeTemplates: true}}}}"),
                format!(
                    "- {{{select}, labels: {{set: {{tier: a, app: a}}, includeSelectors: true}}}}"
                ),
                format!("- {{{select}, labels: {{set: {{frozen: a}}, includeTemplates: true}}}}"),
            ] {
                assert_eq!(
                    outcome(&format!("{with_index}{steps}"), input),
                    outcome(&format!("{without_index}{steps}"), input),
                    "{steps}"
                );
            }
        }
    }
}

/// In one of three styles.
fn config_map(number: usize) -> String {
    let filler = "x".repeat(500);
    match number % 3 {
        0 => format!(
            "--- # {number}\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: c{number}\n\
            data:\n  a: {filler}\n"
        ),
        1 => format!(
            "---\n{{\"apiVersion\": \"v1\", \"kind\": \"ConfigMap\", \
            \"metadata\": {{\"name\": \"c{number}\"}}, \"data\": {{\"a\": \"{filler}\"}}}}\n"
        ),
        _ => format!(
            "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: c{number}}}\n\
            data:\n  a: |\n    {filler}\n"
        ),
    }
}

#[test]
fn threads_give_what_the_parts_of_an_input_give() {
    let run = |input: String| {
        let steps = "- labels: {set: {team: red}}\n- {select: {name: '*7'}, drop: {}}\n\
            - delete: {path: $..a}";
        Overlay::parse(overlay(steps))
            .unwrap()
            .apply(input)
            .unwrap()
            .text()
            .to_owned()
    };
    let documents: Vec<_> = (0..2000).map(config_map).collect();
    let in_parts: String = documents
        .chunks(100)
        .map(|part| run(part.concat()))
        .collect();
    assert!(run(documents.concat()) == in_parts);
}

#[test]
fn threads_follow_each_rename_and_warn_in_order() {
    let document = |number: usize, prefix: &str| {
        let next = (number + 1) % 2000;
        format!(
            "--- {{apiVersion: v1, kind: ServiceAccount, metadata: {{name: {prefix}a{number}}}}}\n\
            --- {{apiVersion: v1, kind: Pod, metadata: {{name: p{number}}}, \
            spec: {{serviceAccountName: {prefix}a{next}, containers: [{{name: c, image: i, args: [a{number}]}}]}}}}\n"
        )
    };
    let stream = |prefix| String::from_iter((0..2000).map(|number| document(number, prefix)));
    let steps = "- {select: {kind: ServiceAccount}, rename: {prefix: new-}}";
    let output = Sandbox::new().overlay(steps, &stream(""));
    assert!(stdout(&output) == stream("new-"));

    let warnings = stderr(&output);
    let warned = warnings.split(' ').filter(|word| word.starts_with("Pod/"));
    assert!(warned.eq((0..2000).map(|number| format!("Pod/p{number}:"))));
}

#[test]
fn threads_report_in_the_order_of_the_input() {
    let mut documents: Vec<_> = (0..2000).map(config_map).collect();
    for number in [1998, 3, 999] {
        documents[number] += "immutable: [1]\n";
    }
    let sandbox = Sandbox::new();
    sandbox.write("faults.yaml", &documents.concat());
    let faults = stderr(&sandbox.run("validate -f faults.yaml"));
    let names = faults
        .split(' ')
        .filter(|word| word.starts_with("ConfigMap/"));
    assert_eq!(
        Vec::from_iter(names),
        ["ConfigMap/c3:", "ConfigMap/c999:", "ConfigMap/c1998:"]
    );

    for number in [1998, 3] {
        documents[number] += "broken: [\n";
    }
    let first_broken = outcome("- sort: {}", &documents[..4].concat());
    assert!(first_broken.contains("invalid YAML"), "{first_broken}");
    assert_eq!(outcome("- sort: {}", &documents.concat()), first_broken);
}

#[test]
fn every_miss_gets_a_warning_and_the_first_ones_a_hint() {
    let drops = (0..30).map(|number| format!("- {{select: {{name: d{number}}}, drop: {{}}}}\n"));
    let mut steps: String = drops.collect();
    let output = Sandbox::new().overlay(&steps, &config_map(0));
    assert_eq!(stdout(&output), config_map(0));
    assert_eq!(stderr(&output).matches("matches nothing").count(), 30);
    assert_eq!(stderr(&output).matches("nearest: ConfigMap/c0").count(), 20);

    steps += "- {select: {name: c1}, sort: {}}";
    let error = outcome(&steps, &config_map(0));
    assert!(
        error.contains("c1 matches nothing; nearest: ConfigMap/c0"),
        "{error}"
    );
}

#[test]
fn build_finds_a_target_among_many_by_its_first_or_its_present_name() {
    let sandbox = Sandbox::new();
    let patch = |name: &str, key: &str| {
        format!(
            "- {{target: {{name: {name}}}, patch: '[{{op: add, path: /data/{key}, value: b}}]'}}\n"
        )
    };
    let patches = patch("c5", "first") + &patch("p-c5", "present");
    sandbox
        .write(
            "base/all.yaml",
            &(0..100).map(config_map).collect::<String>(),
        )
        .write(
            "base/kustomization.yaml",
            "resources: [all.yaml]\nnamePrefix: p-\n",
        )
        .write(
            "kustomization.yaml",
            &format!("resources: [base]\npatches:\n{patches}"),
        );
    let built = values(&stdout(&sandbox.run("build .")));
    let patched: Vec<_> = built
        .iter()
        .filter(|each| each["data"].as_mapping().unwrap().len() > 1)
        .collect();
    assert_eq!(patched.len(), 1);
    assert_eq!(patched[0]["metadata"]["name"], "p-c5");
    assert_eq!(
        [&patched[0]["data"]["first"], &patched[0]["data"]["present"]],
        ["b", "b"]
    );
}

#[test]
fn a_previous_name_that_a_step_writes_is_found() {
    let input = "
--- {apiVersion: v1, kind: ConfigMap, metadata: {name: new}}
--- {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {volumes: [{name: v, configMap: {name: old}}]}}
";
    // The `select` by name makes the index before the edit.
    let steps = "
- select: {name: new}
  annotations: {set: {internal.config.kubernetes.io/previousNames: old}}
- {select: {kind: ConfigMap}, rename: {prefix: x-}}";
    let output = outcome(steps, input);
    assert!(output.contains("configMap: {name: x-new}"), "{output}");
}

#[test]
fn a_warning_that_build_drops_takes_no_hint() {
    let sandbox = Sandbox::new();
    let mut kustomization = "images: [{name: wbe, newTag: v2}]\nresources:\n".to_owned();
    for number in 0..25 {
        let image = if number == 0 { "db" } else { "web" };
        let pod = format!(
            "{{apiVersion: v1, kind: Pod, metadata: {{name: p{number}}}, \
            spec: {{containers: [{{name: c, image: {image}}}]}}}}"
        );
        sandbox.write(&format!("{number}/pod.yaml"), &pod).write(
            &format!("{number}/kustomization.yaml"),
            "resources: [pod.yaml]\ncomponents: [../pin]\n",
        );
        kustomization += &format!("- ./{number}\n");
    }
    sandbox.write("kustomization.yaml", &kustomization).write(
        "pin/kustomization.yaml",
        "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n\
        images: [{name: db, newTag: v2}]\n",
    );
    let warnings = stderr(&sandbox.run("build ."));
    assert!(warnings.contains("`wbe`; nearest: web"), "{warnings}");
}

#[test]
fn a_search_at_any_depth_finds_a_key_however_it_is_written() {
    let input = r#"
apiVersion: example.com/v1
kind: Thing
metadata: {name: thing}
shared: &shared {gone: 1}
spec:
  escaped: {"\x67one": 1}
  aliased: {inner: *shared}
  quoted: {'it''s': 1}
"#;
    let output = outcome(r#"- delete: {path: [$.spec..gone, '$..["it''s"]']}"#, input);
    for emptied in ["escaped: {}", "inner: {}", "quoted: {}"] {
        assert!(output.contains(emptied), "{output}");
    }
}

#[test]
fn every_typo_in_a_long_patch_file_is_reported_and_the_first_ones_get_their_line() {
    const COUNT: usize = 1200;
    let config_maps = |rest: fn(usize) -> String| -> String {
        let one = |number| {
            let rest = rest(number);
            format!(
                "--- {{apiVersion: v1, kind: ConfigMap, metadata: {{name: c{number}}}{rest}}}\n"
            )
        };
        (0..COUNT).map(one).collect()
    };
    let sandbox = Sandbox::new();
    sandbox.write(
        "all.yaml",
        &config_maps(|number| format!(", slip{number}: a")),
    );
    let output = sandbox.overlay("- patch: {file: all.yaml}", &config_maps(|_| String::new()));
    let errors = stderr(&output);
    let lines: Vec<_> = errors.lines().collect();
    assert_eq!(lines.len(), COUNT);
    assert!(lines[2].starts_with("error: all.yaml:3:"), "{}", lines[2]);
    assert!(lines[2].contains("ConfigMap/c2"));
    assert!(lines[COUNT - 1].starts_with("error: overlay.yaml:"));
}

/// Each team gets the same names, so only its namespace tells them apart.
#[test]
fn many_teams_get_what_each_would_get_alone() {
    let team = |number: usize| {
        format!(
            "- add:\n    resources:\n    \
            - {{apiVersion: v1, kind: ServiceAccount, metadata: {{name: web}}}}\n    \
            - {{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {{name: web}}, \
            subjects: [{{kind: ServiceAccount, name: web}}], roleRef: {{kind: ClusterRole, name: view}}}}\n\
            - {{select: {{namespace: ''}}, namespace: {{name: team-{number}}}}}\n\
            - {{select: {{kind: '*Account', namespace: 'team-{number}'}}, labels: {{set: {{team: t{number}}}}}}}\n\
            - {{select: {{labels: 'team=t{number}'}}, annotations: {{set: {{owner: t{number}}}}}}}\n\
            - {{select: {{labels: {{team: '*t{number}'}}}}, namespace: {{name: moved-{number}}}}}\n"
        )
    };
    let result = |steps: String| {
        let outcome = Overlay::parse(overlay(&steps)).unwrap().apply("").unwrap();
        values(outcome.text())
    };
    let alone: Vec<_> = (0..100).flat_map(|number| result(team(number))).collect();
    assert_eq!(alone[1]["subjects"][0]["namespace"], "moved-0");
    assert_eq!(result((0..100).map(team).collect()), alone);
}
