//! Runs that wait for Helm, beside Helm alone: the same distinct renders, started by a shell all at
//! once.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::input;
use super::remotes::write;
use super::timing::{OURS, fastest_in_turns};

const CHARTS: usize = 8;

fn write_chart(folder: &Path, number: usize) {
    let description = format!("{{apiVersion: v2, name: chart-{number}, version: 1.0.0}}\n");
    write(&folder.join("Chart.yaml"), &description);
    write(&folder.join("values.yaml"), "owner: nobody\n");
    let manifests = input::applications(200).replace("hello there", "{{ .Values.owner }}");
    write(&folder.join("templates/all.yaml"), &manifests);
}

/// A repository with one root for each chart. The first `changed` of them get another value.
fn write_repository(top: &Path, changed: usize) {
    for number in 0..CHARTS {
        let root = top.join(number.to_string());
        write_chart(&root.join("charts/app"), number);
        let owner = if number < changed { "blue" } else { "red" };
        let chart = json!({"name": "app", "releaseName": "app", "valuesInline": {"owner": owner}});
        write(
            &root.join("kustomization.yaml"),
            &json!({"helmCharts": [chart]}).to_string(),
        );
    }
}

/// Each chart goes to three environments, with the same values.
fn plan() -> Value {
    let artifact = |number: usize| {
        let source = json!({"helm": {"chart": format!("old/{}/charts/app", number % CHARTS)}});
        json!({"name": format!("a{number}"), "output": format!("out/{number}.yaml"), "sources": [source]})
    };
    let artifacts: Value = (0..3 * CHARTS).map(artifact).collect();
    json!({"apiVersion": "krm-overlay.dev/v1", "kind": "Plan", "spec": {"artifacts": artifacts}})
}

pub fn print_table() {
    let scratch = tempfile::tempdir().unwrap();
    let top = scratch.path();
    write(&top.join("input.yaml"), "");
    write_repository(&top.join("old"), 0);
    write_repository(&top.join("new"), 2);
    fs::write(top.join("plan.yaml"), plan().to_string()).unwrap();

    println!(
        "\n| With {CHARTS} charts | Distinct renders | Time | Times that of Helm alone |\n|---|---|---|---|"
    );
    for (name, arguments, code, renders) in [
        (
            "`validate` of a repository",
            "validate -f old --enable-helm",
            0,
            CHARTS,
        ),
        (
            "`diff`, two charts' values changed",
            "diff old new --enable-helm",
            3,
            CHARTS + 2,
        ),
        (
            "`render`, each chart in three artifacts",
            "render plan.yaml",
            0,
            CHARTS,
        ),
    ] {
        let command = Vec::from_iter(std::iter::once(OURS).chain(arguments.split(' ')));
        let calls = (0..renders).map(|number| {
            format!(
                "helm template app old/{}/charts/app >/dev/null &\n",
                number % CHARTS
            )
        });
        let script = String::from_iter(calls) + "wait";
        let [ours, helm] =
            fastest_in_turns([(code, &command), (0, &["sh", "-c", &script])], top, 7);
        println!(
            "| {name} | {renders} | {ours:.0} ms | {:.2}× |",
            ours / helm
        );
    }
}
