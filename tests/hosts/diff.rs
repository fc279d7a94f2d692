//! Tests `diff` with real programs: in a git repository, and against an
//! API server, which must refuse exactly the updates that `diff` marks as immutable.

use std::fmt::Write;

use crate::common::{Sandbox, read, stderr, values};
use crate::with_api_server;

const COMMIT: &str =
    "git add . && git -c user.name=test -c user.email=test@example.com commit -qm change";

fn settings(level: &str) -> String {
    format!(
        "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: a}}, data: {{level: {level}}}}}\n"
    )
}

/// One commit, and an edit of the base that is not staged.
fn repository() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .write("base/kustomization.yaml", "resources: [a.yaml]\n")
        .write("base/a.yaml", &settings("info"))
        .write(
            "overlays/prod/kustomization.yaml",
            "resources: [../../base]\nnamePrefix: prod-\n",
        )
        .output_of(&format!("git init -q . && {COMMIT}"));
    sandbox.write("base/a.yaml", &settings("debug"));
    sandbox
}

const REPORT: &str = "changed data.level\n  in ConfigMap/prod-a\n- info\n+ debug\n";

#[test]
fn a_tree_is_compared_with_a_revision_and_the_repository_is_left_alone() {
    let output = repository().output_of(
        "cp .git/index .git/before
        (cd overlays && kubectl-overlay diff --rev HEAD prod) || echo exit $?
        cmp .git/index .git/before
        git status --short",
    );
    assert_eq!(
        output,
        format!("1 change in 1 resource\n\n{REPORT}exit 3\n M base/a.yaml\n")
    );
}

#[test]
fn a_path_that_the_revision_lacks_is_all_new() {
    let output = repository()
        .write("new.yaml", &settings("info"))
        .output_of("kubectl-overlay diff --rev HEAD new.yaml || test $? = 3");
    assert!(output.contains("+ ConfigMap/a\n"), "{output}");
}

#[test]
fn an_unknown_revision_is_named() {
    let output = repository().bash("kubectl-overlay diff --rev mian base");
    assert_eq!(output.status.code(), Some(1));
    assert!(stderr(&output).contains("git knows no revision `mian`"));
}

#[test]
fn an_error_in_the_old_side_names_the_revision() {
    let sandbox = repository();
    sandbox
        .write("base/a.yaml", "a: b\nc: d: e\n")
        .output_of(COMMIT);
    sandbox.write("base/a.yaml", &settings("info"));
    let output = sandbox.bash("kubectl-overlay diff --rev HEAD base/a.yaml");
    assert_eq!(output.status.code(), Some(1));
    assert!(stderr(&output).contains("HEAD:base/a.yaml:2"), "{output:?}");
}

#[test]
fn a_duplicate_in_the_old_side_names_the_revision() {
    let sandbox = repository();
    sandbox
        .write("twice.yaml", &[settings("a"), settings("b")].join("---\n"))
        .output_of(COMMIT);
    sandbox.write("twice.yaml", &settings("a"));
    let output = sandbox.bash("kubectl-overlay diff --rev HEAD twice.yaml");
    assert!(stderr(&output).contains("HEAD:twice.yaml:3"), "{output:?}");
}

/// Prints the updates on which `diff` and the server disagree.
const JUDGE: &str = r#"judge() {
      kubectl patch --local --type merge -f "$1" --patch-file "$2" -o json > new.json
      refused=false marked=false
      kubectl apply --dry-run=server -f new.json > verdict 2>&1 || refused=true
      kubectl-overlay diff "$1" new.json > report || test $? = 3
      grep -q '(immutable)' report && marked=true
      test $refused = $marked || cat report verdict
    }
    kubectl create serviceaccount default > /dev/null
    kubectl apply -f resources > /dev/null
"#;

#[test]
fn an_update_is_marked_immutable_just_when_a_server_refuses_it() {
    let sandbox = Sandbox::new();
    let mut script = JUDGE.to_owned();
    for (number, sample) in values(&read("testdata/updates.yaml")).iter().enumerate() {
        let resource = format!("resources/{number}.json");
        sandbox.write(
            &resource,
            &serde_json::to_string(&sample["resource"]).unwrap(),
        );
        for (index, update) in sample["updates"].as_sequence().unwrap().iter().enumerate() {
            let patch = format!("updates/{number}-{index}.json");
            sandbox.write(&patch, &serde_json::to_string(update).unwrap());
            writeln!(script, "judge {resource} {patch}").unwrap();
        }
    }
    assert_eq!(with_api_server(&sandbox, &script), "");
}
