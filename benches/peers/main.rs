//! `cargo bench --profile dist`: the program beside jaq, kustomize, yq and flux, on generated input.
//! All must be on the PATH, and helm, git and GNU time too. With `-- NAME`, it prints only that table.
//!
//! Each time is the fastest of several whole runs. The run fails if the outputs disagree; it never
//! fails for a time.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a panic is how it fails")]

mod admission;
mod charts;
mod compare;
mod computed;
mod growth;
mod input;
mod limit;
mod remotes;
mod repositories;
mod timing;

use std::fs;

use serde_json::{Value, json};
use timing::{OURS, fastest, peak_megabytes, resources};

const RUN: &[&str] = &[OURS, "run", "overlay.yaml", "-f", "input.yaml"];
const KUSTOMIZE: &[&str] = &["kustomize", "build"];
const MOVE: &str = r#"(select(.metadata.namespace) | .metadata.namespace) = "prod""#;
const JAQ_MOVE: &str = r#"if .metadata.namespace then .metadata.namespace = "prod" end"#;

struct Job {
    name: &'static str,
    size: usize,
    input: fn(usize) -> String,
    steps: Value,
    ours: &'static [&'static str],
    jaq: Option<String>,
    kustomization: Option<Value>,
    yq: Option<String>,
}

fn overlay(steps: &Value) -> Value {
    json!({"apiVersion": "krm-overlay.dev/v1", "kind": "Overlay", "spec": {"steps": steps}})
}

fn main_steps() -> Value {
    json!([
        {"namespace": {"name": "prod"}},
        {"select": {"kind": "Deployment"}, "patch": {"merge": {"spec": {"replicas": 3}}}},
    ])
}

fn patch(name: &str) -> Value {
    json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "namespace": "vendor"},
        "spec": {"replicas": 3},
    })
}

fn main_jaq_filter() -> String {
    format!(r#"{JAQ_MOVE} | if .kind == "Deployment" then .spec.replicas = 3 end"#)
}

fn jaq_command(filter: &str) -> [&str; 6] {
    ["jaq", "--from", "yaml", "--to", "yaml", filter]
}

fn main_kustomization() -> Value {
    json!({
        "namespace": "prod",
        "patches": [{"target": {"kind": "Deployment"}, "patch": patch("any").to_string()}],
    })
}

fn ten_steps() -> Value {
    json!([
        {"namespace": {"name": "prod"}},
        {"patch": {"at": "podSpec", "merge": {"tolerations": [{"key": "spot"}]}}},
        {"labels": {"set": {"team": "red"}, "includeSelectors": true}},
        {"annotations": {"set": {"owner": "red"}}},
        {"images": [{"registry": "*", "newRegistry": "mirror.example.com"}]},
        {"rename": {"prefix": "blue-"}},
        {"replace": {"pattern": "hello", "with": "goodbye"}},
        {"checksum": {}},
        {"sort": {}},
        {"validate": {"unique": true, "references": true}},
    ])
}

/// A job that no peer does.
fn job(name: &'static str, steps: Value) -> Job {
    Job {
        name,
        size: 1000,
        input: input::applications,
        steps,
        ours: RUN,
        jaq: None,
        kustomization: None,
        yq: None,
    }
}

fn main_job(name: &'static str, size: usize) -> Job {
    let yq = format!(r#"{MOVE} | (select(.kind == "Deployment") | .spec.replicas) = 3"#);
    Job {
        size,
        jaq: Some(main_jaq_filter()),
        kustomization: Some(main_kustomization()),
        yq: Some(yq),
        ..job(name, main_steps())
    }
}

/// The main job, on the same resources in another file format or style.
fn saved_otherwise(name: &'static str, input: fn(usize) -> String) -> Job {
    Job {
        input,
        jaq: Some(main_jaq_filter()),
        ..job(name, main_steps())
    }
}

fn main_job_as_resource_list(size: usize) -> String {
    input::resource_list(
        &input::applications(size),
        &overlay(&main_steps()).to_string(),
    )
}

fn many_patches() -> Job {
    let patches = (0..200).map(|number| patch(&format!("app-{number}")));
    let ours = patches
        .clone()
        .map(|patch| json!({"patch": {"merge": patch}}));
    let theirs = patches.map(|patch| json!({"patch": patch.to_string()}));
    Job {
        kustomization: Some(json!({"patches": theirs.collect::<Value>()})),
        ..job("200 patches", ours.collect())
    }
}

fn json_paths() -> Job {
    let limit = "$.spec.template.spec.containers[?@.name == 'server'].resources.limits.memory";
    let steps = json!([
        {"set": {"path": limit, "value": "1Gi"}},
        {"delete": {"path": "$..readinessProbe"}},
    ]);
    let yq = r#"(select(.kind == "Deployment") | .spec.template.spec.containers[]
        | select(.name == "server") | .resources.limits.memory) = "1Gi"
        | del(.. | select(key == "readinessProbe"))"#;
    Job {
        yq: Some(yq.into()),
        ..job("set and delete by JSONPath", steps)
    }
}

fn jobs() -> Vec<Job> {
    vec![
        main_job("namespace and patch, small", 48),
        main_job("namespace and patch", 1000),
        Job {
            input: main_job_as_resource_list,
            ours: &[OURS],
            ..job("the same as a ResourceList", json!([]))
        },
        saved_otherwise("the same with CRLF", |size| {
            input::applications(size).replace('\n', "\r\n")
        }),
        saved_otherwise("the same with anchors", |size| {
            input::applications(size).replace("\nmetadata:\n", "\nmetadata: &metadata\n")
        }),
        saved_otherwise("the same as JSON", |size| {
            input::as_json(&input::applications(size))
        }),
        Job {
            ours: &[OURS, "build"],
            yq: None,
            ..main_job("the same by `build`", 1000)
        },
        Job {
            size: 20,
            input: input::crds,
            jaq: Some(JAQ_MOVE.into()),
            kustomization: Some(json!({"namespace": "prod"})),
            yq: Some(MOVE.into()),
            ..job("large CRDs", json!([{"namespace": {"name": "prod"}}]))
        },
        Job {
            ours: &[OURS, "slice", "-f", "input.yaml", "-o", "out"],
            ..job("slice to files", json!([]))
        },
        many_patches(),
        Job {
            kustomization: Some(json!({"namePrefix": "blue-"})),
            ..job("rename", json!([{"rename": {"prefix": "blue-"}}]))
        },
        json_paths(),
        job("ten steps", ten_steps()),
    ]
}

fn prepare(job: &Job, size: usize) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let mut kustomization = job.kustomization.clone().unwrap_or_default();
    kustomization["resources"] = json!(["input.yaml"]);
    for (name, text) in [
        ("input.yaml", (job.input)(size)),
        ("overlay.yaml", overlay(&job.steps).to_string()),
        ("kustomization.yaml", kustomization.to_string()),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

/// Prints the job's row, and returns our time and our result.
fn measure(job: &Job) -> (f64, Vec<Value>) {
    let (usual, large) = (prepare(job, job.size), prepare(job, 10 * job.size));
    let (usual, large) = (usual.path(), large.path());
    let ours = fastest(job.ours, usual, 20);
    let result = resources(&usual.join(if usual.join("out").exists() {
        "out"
    } else {
        "stdout"
    }));
    assert!(
        result.len() >= job.size,
        "{}: resources were lost",
        job.name
    );
    let beside = |command: &[&str], runs| {
        let theirs = fastest(command, usual, runs);
        assert!(
            resources(&usual.join("stdout")) == result,
            "{}: {} gives another result",
            job.name,
            command[0]
        );
        let ratio = theirs / ours;
        format!("{ratio:.*}×", usize::from(ratio < 10.0))
    };
    let jaq = job
        .jaq
        .as_ref()
        .map(|filter| beside(&jaq_command(filter), 10))
        .unwrap_or_default();
    let kustomize = job
        .kustomization
        .as_ref()
        .map(|_| beside(KUSTOMIZE, 2))
        .unwrap_or_default();
    let yq = job
        .yq
        .as_ref()
        .map(|expression| beside(&["yq", expression, "input.yaml"], 5))
        .unwrap_or_default();
    let growth = fastest(job.ours, large, 8) / ours;
    let peak = peak_megabytes(0, job.ours, large);
    let megabytes = fs::metadata(usual.join("input.yaml")).unwrap().len() as f64 / 1e6;
    println!(
        "| {} | {}, {megabytes:.2} MB | {ours:.1} ms | {jaq} | {kustomize} | {yq} | {growth:.1}× \
        | {peak:.0} MB |",
        job.name, job.size,
    );
    (ours, result)
}

fn plan(job: &Job) {
    let prepare_plan = |count: usize| {
        let folder = prepare(job, 50);
        let artifact = |number| {
            fs::write(
                folder.path().join(format!("{number}.yaml")),
                input::applications(50),
            )
            .unwrap();
            json!({"name": format!("a{number}"), "output": format!("out/{number}.yaml"), "sources": [{"files": [format!("{number}.yaml")]}], "steps": job.steps})
        };
        let plan = json!({"apiVersion": "krm-overlay.dev/v1", "kind": "Plan", "spec": {"artifacts": (0..count).map(artifact).collect::<Value>()}});
        fs::write(folder.path().join("plan.yaml"), plan.to_string()).unwrap();
        folder
    };
    let (usual, large, render) = (
        prepare_plan(100),
        prepare_plan(1000),
        [OURS, "render", "plan.yaml"],
    );
    let folder = usual.path();
    let written = || {
        (0..100)
            .map(|number| fs::read(folder.join(format!("out/{number}.yaml"))).unwrap())
            .collect::<Vec<_>>()
    };
    let ours = fastest(&render, folder, 10);
    let (bytes, result) = (written(), resources(&folder.join("out/0.yaml")));
    for concurrency in ["1", "16"] {
        fastest(
            &[&render[..], &["--concurrency", concurrency]].concat(),
            folder,
            1,
        );
        assert!(
            written() == bytes,
            "--concurrency {concurrency} gives other bytes"
        );
    }
    let theirs: f64 = (0..100).map(|_| fastest(KUSTOMIZE, folder, 1)).sum();
    assert!(
        resources(&folder.join("stdout")) == result,
        "kustomize gives another result than the plan"
    );
    let growth = fastest(&render, large.path(), 4) / ours;
    println!(
        "| plan, against 100 builds | 100 × 50 | {ours:.1} ms |  | {:.0}× | | {growth:.1}× | |",
        theirs / ours
    );
}

fn print_steps() {
    println!(
        "| Job | Resources, input | Time | Faster than jaq | than kustomize | than yq | Time at 10× \
        the input | Memory at 10× |\n|---|---|---|---|---|---|---|---|"
    );
    let jobs = jobs();
    let results: Vec<_> = jobs.iter().map(measure).collect();
    plan(&jobs[1]);
    let [_, (pipe, piped), (list, listed), ..] = &results[..] else {
        return;
    };
    assert!(
        piped == listed,
        "a ResourceList gives another result than a pipe"
    );
    println!(
        "\nA ResourceList takes {:.2} times as long as a pipe.",
        list / pipe
    );
}

fn main() {
    let tables: [(&str, fn()); 10] = [
        ("steps", print_steps),
        ("limit", limit::print_table),
        ("growth", growth::print_table),
        ("charts", charts::print_table),
        ("validate", compare::print_validate),
        ("admission", admission::print_table),
        ("diff", compare::print_table),
        ("expressions", computed::print_table),
        ("remotes", remotes::print_table),
        ("repositories", repositories::print_tables),
    ];
    let wanted: Vec<_> = std::env::args()
        .skip(1)
        .filter(|word| word != "--bench")
        .collect();
    for (name, print) in tables {
        if wanted.is_empty() || wanted.iter().any(|word| word == name) {
            print();
        }
    }
}
