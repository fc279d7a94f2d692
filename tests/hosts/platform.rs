//! Runs the sample repository in `testdata/platform` with real programs: Helm, an API server, and
//! the commands that the manual gives for Argo CD and CI.

use crate::common::{self, Sandbox, read, stderr, values};
use crate::{platform, with_api_server};

/// Applies one environment twice, and prints what the server has.
const APPLY: &str = r#"cd platform
    kubectl overlay render plan.yaml --strict
    kubectl overlay render plan.yaml --check
    password() { kubectl get -n shop-prod secret/db -o 'jsonpath={.data.password}'; }
    kubectl overlay render plan.yaml -l env=prod --apply
    first=$(password)
    kubectl overlay render plan.yaml -l env=prod --apply
    test "$(password)" = "$first"
    grep -qF "$first" deploy/prod/database/secret-db.yaml
    kubectl get jobs,backups --all-namespaces -o name
    kubectl get -n shop-prod configmap/settings resourcequota/pods \
      -o 'jsonpath={.items[*].data.region}/{.items[*].spec.hard.pods}'"#;

const APPLIED: &str = "job.batch/db-migrate
backup.database.example.com/db
south/12";

#[test]
fn it_is_applied_to_an_empty_cluster_in_one_command() {
    assert_eq!(with_api_server(&platform(), APPLY), APPLIED);
}

#[test]
fn an_uninstall_hook_in_the_output_is_still_not_applied() {
    let sandbox = platform();
    let plan = sandbox.read("platform/plan.yaml");
    sandbox.write(
        "platform/plan.yaml",
        &plan.replace("release: db", "release: db, hooks: all"),
    );
    assert_eq!(with_api_server(&sandbox, APPLY), APPLIED);
    assert!(
        sandbox
            .path("platform/deploy/dev/database/job-db-wipe.yaml")
            .exists()
    );
}

#[test]
fn the_argo_cd_plugin_claims_only_our_plans_and_prints_only_manifests() {
    let sandbox = platform();
    let plugin = &values(&read("integrations/argocd/plugin.yaml"))[0]["spec"];
    let run = |command: &serde_yaml::Value, folder: &str, selector: &str| {
        let words: Vec<String> = serde_yaml::from_value(command.clone()).unwrap();
        let mut command = sandbox.command(&words[0]);
        command.args(&words[1..]).current_dir(sandbox.path(folder));
        command
            .env("ARGOCD_ENV_SELECTOR", selector)
            .output()
            .unwrap()
    };

    sandbox.write(
        "other/plan.yaml",
        "apiVersion: upgrade.cattle.io/v1\nkind: Plan\n",
    );
    let is_claimed = |folder| {
        !common::stdout(&run(&plugin["discover"]["find"]["command"], folder, "")).is_empty()
    };
    assert_eq!(
        ["platform", "other", "chart"].map(is_claimed),
        [true, false, false]
    );

    let generate = |selector| run(&plugin["generate"]["command"], "platform", selector);
    // The database's password is preserved, so it must come from committed output.
    assert!(stderr(&generate("env=prod")).contains("`preserve` cannot keep it"));
    assert!(!sandbox.path("platform/deploy").exists());
    sandbox.output_of("kubectl-overlay render platform/plan.yaml");

    let prod = common::stdout(&generate("env=prod"));
    assert!(
        values(&prod).len() == 11 && !prod.contains("shop-dev"),
        "{prod}"
    );
    assert_eq!(values(&common::stdout(&generate(""))).len(), 31);
    assert_eq!(generate("env=none").status.code(), Some(1));
}

#[test]
fn the_ci_recipe_finds_a_stale_artifact_in_one_shard() {
    let (sandbox, recipe) = (platform(), values(&read("integrations/ci/render.yaml")));
    let job = &recipe[0]["jobs"]["check"];
    sandbox.output_of(
        "kubectl-overlay render platform/plan.yaml; \
        echo '# edited' >>platform/deploy/dev/database/service-db.yaml",
    );
    let count = job["strategy"]["matrix"]["shard"]
        .as_sequence()
        .unwrap()
        .len();
    let check = job["steps"][1]["run"].as_str().unwrap();
    let code = |shard| {
        let output = sandbox.bash(&format!("cd platform; SHARD={shard}/{count}; {check}"));
        output.status.code().unwrap()
    };
    assert_eq!((1..=count).map(code).collect::<Vec<_>>(), [0, 3, 0, 0]);
}

#[test]
fn a_post_renderers_warning_reaches_the_terminal() {
    let sandbox = Sandbox::new();
    sandbox
        .copy("testdata/chart", "chart")
        .copy("integrations/helm", "plugin")
        .write(
            "overlay.yaml",
            &common::overlay("- set: {path: $.immutible, value: true}"),
        );
    let helm = "helm template a chart --post-renderer overlay --post-renderer-args overlay.yaml";
    let output = sandbox.bash(&format!(
        "export HELM_DATA_HOME=$PWD/.helm; helm plugin install plugin >&2
        python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])' sh -c '{helm} >/dev/null 2>&1'"
    ));
    let shown = common::stdout(&output);
    assert!(
        shown.contains("overlay.yaml:7") && shown.contains("immutible"),
        "{shown}{}",
        stderr(&output)
    );
}
