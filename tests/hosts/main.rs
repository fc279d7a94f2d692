//! Tests with the real programs that run this one or take its output, called its hosts. Run them
//! with `cargo test --test hosts`, after `scripts/build-image`.
//!
//! They need Docker, kustomize, kpt, kubectl, Helm 4, flux, etcd, kube-apiserver, actionlint, git, curl
//! and Python. If one is missing, its tests fail.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a panic is how it fails")]

mod admission;
#[path = "../cases/case.rs"]
mod case;
#[path = "../common/mod.rs"]
mod common;
mod diff;
mod install;
mod integrations;
mod kubectl_patch;
mod kustomize_build;
mod platform;
mod remotes;
mod repositories;
mod revisions;
#[path = "../cases/run.rs"]
mod run;

use common::{
    Sandbox, check_console_block, files_in, manual_blocks, project, read, stderr, values,
};

const IMAGE: &str = "localhost/krm-overlay:dev";

fn shop() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy("testdata/shop", "");
    sandbox
}

fn platform() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .copy("testdata/chart", "chart")
        .copy("testdata/platform", "platform");
    sandbox
}

/// Runs cases in the format of `tests/cases`, with `command` in place of each one's `@@ command` line.
fn check_cases(cases: &str, command: &str) {
    let mut faults = Vec::new();
    for (name, text) in case::sections(cases, "=== ") {
        if let Err(fault) = run::check(&text.replacen("@@ command\n", command, 1)) {
            faults.push(format!("{name}: {fault}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

fn with_api_server(sandbox: &Sandbox, script: &str) -> String {
    sandbox.write("script", script).output_of(&format!(
        "'{}/scripts/with-api-server' bash -eu script",
        project().display()
    ))
}

/// Runs a config as a container under one of kustomize's keys.
fn kustomize(sandbox: &Sandbox, config: &str, kustomization: &str) -> std::process::Output {
    let annotation = format!(
        "metadata:\n  annotations:\n    config.kubernetes.io/function: 'container: \
        {{image: \"{IMAGE}\"}}'\n"
    );
    sandbox
        .write(
            "function.yaml",
            &config.replacen("metadata:\n", &annotation, 1),
        )
        .write("kustomization.yaml", kustomization);
    sandbox.bash("kustomize build --enable-alpha-plugins .")
}

#[track_caller]
fn assert_shop_is_overlaid(manifests: &str) {
    assert_eq!(values(manifests).len(), 8);
    assert!(
        manifests.contains("replicas: 3")
            && manifests.contains("cart.prod.svc")
            && !manifests.contains("namespace: vendor"),
        "{manifests}"
    );
}

#[test]
fn the_shipped_program_loads_at_a_random_address() {
    const POSITION_INDEPENDENT: u8 = 3;
    let sandbox = Sandbox::new();
    sandbox.output_of(&format!(
        "id=$(docker create {IMAGE}); docker cp $id:/kubectl-overlay .; docker rm $id"
    ));
    // The `e_type` of the ELF header.
    assert_eq!(
        std::fs::read(sandbox.path("kubectl-overlay")).unwrap()[16],
        POSITION_INDEPENDENT
    );
}

#[test]
fn the_image_is_small_and_runs_locked_down() {
    let facts = shop().output_of(&format!(
        "docker image inspect --format '{{{{.Config.User}}}} {{{{.Size}}}}' {IMAGE}"
    ));
    let (user, size) = facts.trim().split_once(' ').unwrap();
    assert!(
        user == "65534:65534" && size.parse::<u64>().unwrap() < 15_000_000,
        "{facts}"
    );
    let moved = shop().output_of(&format!(
        "docker run --rm -i --network none --read-only --cap-drop ALL {IMAGE} namespace prod \
        <vendor.yaml"
    ));
    assert_eq!(
        moved,
        read("testdata/shop/vendor.yaml")
            .replace("namespace: vendor", "namespace: prod")
            .replace(".vendor.", ".prod.")
    );
}

#[test]
fn kustomize_runs_the_image_and_shows_its_errors() {
    let (sandbox, config) = (shop(), read("testdata/shop/overlay.yaml"));
    let kustomization = "{resources: [vendor.yaml], transformers: [function.yaml]}";
    assert_shop_is_overlaid(&common::stdout(&kustomize(
        &sandbox,
        &config,
        kustomization,
    )));
    let said = stderr(&kustomize(
        &sandbox,
        &config.replace("name: web", "name: wbe"),
        kustomization,
    ));
    assert!(
        said.contains("functionConfig: spec.steps[1]") && said.contains("Deployment/web"),
        "{said}"
    );
}

#[test]
fn a_bundle_generates_resources_in_the_image() {
    let sandbox = platform();
    let bundled = sandbox.output_of(
        "kubectl-overlay bundle platform/modules/team.yaml --set team=red --set pods=7; \
            rm -r platform",
    );
    let resources = values(&common::stdout(&kustomize(
        &sandbox,
        &bundled,
        "generators: [function.yaml]",
    )));
    let quota = resources
        .iter()
        .find(|resource| resource["kind"] == "ResourceQuota")
        .unwrap();
    assert_eq!(
        (
            resources.len(),
            quota["metadata"]["namespace"].as_str(),
            quota["spec"]["hard"]["pods"].as_u64()
        ),
        (2, Some("red"), Some(7))
    );
}

#[test]
fn kpt_slices_a_package_and_keeps_its_comments() {
    let sandbox = shop();
    sandbox.write(
        "overlay.yaml",
        &read("testdata/shop/overlay.yaml").replace("slice: {", "slice: {kustomization: true, "),
    );
    let eval = format!(
        "kpt fn eval app --image {IMAGE} --image-pull-policy never --fn-config overlay.yaml"
    );
    sandbox.output_of(&format!(
        "mkdir app; mv vendor.yaml app; {eval}; cp -r app once; {eval}; diff -r once app"
    ));
    assert_eq!(files_in(&sandbox.path("app")).len(), 9);
    assert!(
        sandbox
            .read("app/deployment-web.yaml")
            .contains("replicas: 3 # enough for a demo")
    );
    assert_shop_is_overlaid(&sandbox.output_of("kustomize build app"));
}

#[test]
fn a_kptfile_pipeline_changes_nothing_the_second_time() {
    let sandbox = Sandbox::new();
    sandbox.copy("testdata/shop", "app").write(
        "app/Kptfile",
        &format!(
            "apiVersion: kpt.dev/v1
kind: Kptfile
metadata:
  name: app
  annotations:
    config.kubernetes.io/local-config: \"true\"
pipeline:
  mutators:
    - image: {IMAGE}
      configPath: overlay.yaml
"
        ),
    );
    let render = "kpt fn render app --image-pull-policy never";
    sandbox.output_of(&format!(
        "{render}; cp -r app once; {render}; diff -r once app"
    ));
    assert_shop_is_overlaid(
        &sandbox.output_of("rm app/overlay.yaml; kubectl-overlay label a=b -f app"),
    );
}

#[test]
fn our_own_image_runs_in_an_exec_step() {
    let sandbox = shop();
    let step = format!(
        "- exec:\n    command: [docker, run, --rm, -i, --network=none, \
        {IMAGE}]\n    config: {{apiVersion: v1, kind: ConfigMap, data: {{namespace: prod}}}}"
    );
    sandbox.write("exec.yaml", &common::overlay(&step));
    assert_eq!(
        sandbox.output_of("kubectl overlay run exec.yaml --allow-exec <vendor.yaml"),
        sandbox.output_of("kubectl overlay namespace prod <vendor.yaml")
    );
}

#[test]
fn a_chart_goes_through_one_module_twice() {
    let sandbox = platform();
    let steps = ["red", "blue"].map(|team| {
        format!(
            "- add: {{helm: {{chart: chart, release: {team}, namespace: default}}}}\n\
            - {{select: {{name: {team}}}, \
            use: {{file: platform/modules/team.yaml, with: {{team: {team}}}}}}}\n"
        )
    });
    let resources = values(&common::stdout(&sandbox.overlay(&steps.concat(), "")));
    let addresses: Vec<_> = resources
        .iter()
        .filter_map(|resource| resource["data"]["address"].as_str())
        .collect();
    assert_eq!(
        (resources.len(), addresses),
        (8, vec!["red.red.svc", "blue.blue.svc"])
    );
}

#[test]
fn validate_agrees_with_an_api_server_on_changed_samples() {
    let script = format!(
        "'{}/scripts/compare-verdicts' --seed 1 --count 4000",
        project().display()
    );
    let said = with_api_server(&Sandbox::new(), &script);
    assert!(said.contains("with 0 false alarms"), "{said}");
}

#[test]
fn a_moved_service_account_keeps_its_rights() {
    let script = "kubectl create namespace prod >&2
        kubectl overlay run overlay.yaml -f vendor.yaml | kubectl apply --server-side -f - >&2
        for account in prod:shop vendor:shop; do
          kubectl auth can-i list configmaps -n prod --as system:serviceaccount:$account || true
          kubectl auth can-i list nodes --as system:serviceaccount:$account || true
        done";
    assert_eq!(with_api_server(&shop(), script), "yes\nyes\nno\nno\n");
}

#[test]
fn the_manuals_recipes_work() {
    let blocks: Vec<_> = manual_blocks()
        .into_iter()
        .filter(|block| block.language == "console hosts")
        .collect();
    assert!(blocks.len() > 3);
    for block in &blocks {
        check_console_block(block, "export HELM_DATA_HOME=$PWD/.helm");
    }
}

#[test]
fn the_library_examples_work() {
    let sandbox = platform();
    sandbox.copy("examples", "").copy("testdata/shop", "");
    let example = |name: &str| {
        format!(
            "'{}' run --quiet --manifest-path '{}/Cargo.toml' --example {name} --",
            env!("CARGO"),
            project().display()
        )
    };
    let scaled = sandbox.output_of(&format!(
        "{} run custom.yaml -f vendor.yaml",
        example("custom")
    ));
    assert!(
        scaled
            .starts_with(&read("testdata/shop/vendor.yaml").replace("replicas: 1", "replicas: 4"))
            && values(&scaled).len() == 10,
        "{scaled}"
    );
    let said = stderr(&sandbox.bash(&format!(
        "CHANGE_FREEZE=1 {} render platform/plan.yaml -l env=prod --apply",
        example("extension")
    )));
    assert!(
        said.contains("platform failed, with 3 of 3 artifacts written")
            && said.contains("beforeApply hook: platform is not applied"),
        "{said}"
    );
}
