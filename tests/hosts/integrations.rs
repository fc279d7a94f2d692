//! Runs the scripts of the GitHub Action and of the pre-commit hook, in repositories made here.

use crate::common::{Sandbox, project, read, values};

/// Stands in for GitHub: it keeps one comment, and logs each method that writes.
const GH: &str = r#"#!/bin/bash
test "$GH_TOKEN" = token || exit 9
case "$*" in
  *--paginate*) if [ -e "$RUNNER_TEMP/comment" ]; then echo 7; fi ;;
  *) echo "$4 $5" >> "$RUNNER_TEMP/calls"; cp "${7#body=@}" "$RUNNER_TEMP/comment" ;;
esac
"#;

/// Defines `review EDIT`, which runs the action on a pull request that edits the base with sed. As
/// on GitHub, the checkout is only the merge commit.
const PULL_REQUEST: &str = r#"
g() { git -C origin -c user.name=a -c user.email=a@example.com "$@"; }
git init -q -b main origin; g add .; g commit -qm one; g config uploadpack.allowAnySHA1InWant true
mkdir temp; chmod +x tools/gh
export RUNNER_TEMP=$PWD/temp GITHUB_OUTPUT=$PWD/temp/output GITHUB_STEP_SUMMARY=$PWD/temp/summary
export GITHUB_REPOSITORY=team/fleet GITHUB_EVENT_NAME=pull_request PATH=$PWD/tools:$PATH
export REVIEW_PATH=. REVIEW_REV= REVIEW_FLAGS=--offline REVIEW_VALIDATE_FLAGS= REVIEW_PULL_REQUEST=5 REVIEW_TOKEN=token
review() {
  g checkout -qB work main; sed -i "$1" origin/base/web.yaml; g commit -qam two --allow-empty
  g checkout -qB merge main; g merge -q --no-ff work -m merge
  rm -rf checkout; git clone -q --depth 1 "file://$PWD/origin" checkout
  (cd checkout && GITHUB_SHA=$(git rev-parse HEAD) bash -c "$STEP") || echo "exit $?"
}
"#;

fn repository() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .write("origin/base/kustomization.yaml", "resources: [web.yaml]\n")
        .write("origin/base/web.yaml", "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{name: a, port: 80}]}}\n")
        .write("origin/prod/kustomization.yaml", "resources: [../base]\n")
        .write("origin/test/kustomization.yaml", "resources: [../base]\n")
        .write("tools/gh", GH);
    sandbox
}

fn run_action(sandbox: &Sandbox, script: &str) -> String {
    let step = values(&read("integrations/action/action.yaml"))[0]["runs"]["steps"][0].clone();
    for variable in step["env"].as_mapping().unwrap().keys() {
        assert!(read("integrations/action/review").contains(variable.as_str().unwrap()));
    }
    sandbox.output_of(&format!(
        "export GITHUB_ACTION_PATH='{}/integrations/action' STEP='{}'\n{PULL_REQUEST}{script}",
        project().display(),
        step["run"].as_str().unwrap()
    ))
}

#[test]
fn the_action_keeps_one_comment_up_to_date() {
    let sandbox = repository();
    let output = run_action(
        &sandbox,
        "review s/none/none/; review s/80/81/; sed 1d temp/comment | grep -v '^$' | head -n 1
        grep -c 'for prod, test' temp/comment; review s/none/none/; sed 1d temp/comment; cat temp/calls temp/output",
    );
    assert_eq!(
        output,
        "**1 change in 2 resources of 2 roots**\n1\nNo resource changes.\n\
        POST repos/team/fleet/issues/5/comments\nPATCH repos/team/fleet/issues/comments/7\n\
        changed=false\nchanged=true\nchanged=false\n"
    );
}

#[test]
fn the_action_reports_and_then_fails_for_an_invalid_change() {
    let sandbox = repository();
    let output = run_action(&sandbox, "REVIEW_PULL_REQUEST= review s/80/70000/; ls temp");
    assert!(
        output.starts_with("::error file=base/web.yaml,line=1"),
        "{output}"
    );
    assert!(
        output.contains("\nexit 1\n") && !output.contains("calls"),
        "{output}"
    );
    assert!(sandbox.read("temp/summary").contains("70000"));
}

#[test]
fn the_action_downloads_the_program_if_the_runner_has_none() {
    let sandbox = repository();
    let output = run_action(
        &sandbox,
        r#"mkdir release; printf '#!/bin/sh\nexec %s "$@"\n' "$(command -v kubectl-overlay)" > kubectl-overlay
        chmod +x kubectl-overlay; tar -czf release/kubectl-overlay-darwin-arm64.tar.gz ./kubectl-overlay
        export REVIEW_RELEASE=file://$PWD/release RUNNER_OS=macOS RUNNER_ARCH=ARM64
        PATH=$PWD/tools:/usr/bin:/bin review s/80/81/; ls temp/krm-overlay; cat temp/output"#,
    );
    assert_eq!(output, "kubectl-overlay\nchanged=true\n");
}

#[test]
fn the_hook_stops_a_commit_that_breaks_a_root() {
    let hook = values(&read(".pre-commit-hooks.yaml"))[0][0].clone();
    let sandbox = repository();
    let output = sandbox.output_of(&format!(
        "cd origin; git init -q; git config user.name a; git config user.email a@example.com
        mkdir -p .git/hooks; printf '#!/bin/sh\n%s\n' '{} {}' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit
        git add .; git commit -qm good
        git rm -q base/web.yaml; git commit -qm bad 2> ../log || git log --format=%s",
        hook["entry"].as_str().unwrap(),
        hook["args"][0].as_str().unwrap()
    ));
    assert_eq!(output, "good\n");
    assert!(sandbox.read("log").contains("base/kustomization.yaml:1"));
}

#[test]
fn the_readmes_picture_shows_what_diff_prints() {
    let script = project().join("scripts/draw-diff");
    let picture = Sandbox::new().output_of(&format!("'{}'", script.display()));
    assert_eq!(picture, read("docs/diff.svg"));
}
