//! Whole repositories: one Flux cluster beside `flux build`, and how time and memory grow with the
//! number of roots.

use std::path::Path;

use serde_json::{Value, json};

use super::input;
use super::remotes::{git, write};
use super::timing::{OURS, fastest, fastest_with_exit, peak_megabytes, resources};

const APPS: usize = 100;
const FLUX: &str = "flux build kustomization start --path cluster --kustomization-file start.yaml \
    --dry-run --recursive --local-sources GitRepository/flux-system/flux-system=.";

pub fn flux_kustomization(name: &str, path: &str) -> Value {
    json!({
        "apiVersion": "kustomize.toolkit.fluxcd.io/v1",
        "kind": "Kustomization",
        "metadata": {"name": name, "namespace": "flux-system"},
        "spec": {"path": path, "sourceRef": {"kind": "GitRepository", "name": "flux-system"}},
    })
}

pub fn write_base(top: &Path) {
    write(&top.join("input.yaml"), "");
    write(&top.join("base/all.yaml"), &input::applications(8));
    write(
        &top.join("base/kustomization.yaml"),
        "resources: [all.yaml]\n",
    );
}

pub fn write_app(top: &Path, number: usize) {
    let text = format!("namePrefix: team-{number}-\nresources: [../../base]\n");
    write(
        &top.join(format!("apps/{number}/kustomization.yaml")),
        &text,
    );
}

fn without_flux_labels(mut resource: Value) -> Value {
    if let Some(labels) = resource["metadata"]["labels"].as_object_mut() {
        labels.retain(|key, _| !key.starts_with("kustomize.toolkit.fluxcd.io/"));
    }
    if let Some(metadata) = resource["metadata"].as_object_mut() {
        metadata.retain(|_, value| !value.is_null() && *value != json!({}));
    }
    resource
}

fn print_cluster() {
    let scratch = tempfile::tempdir().unwrap();
    let top = scratch.path();
    write_base(top);
    write(
        &top.join("start.yaml"),
        &flux_kustomization("start", "cluster").to_string(),
    );
    for number in 0..APPS {
        write_app(top, number);
        let deployer = flux_kustomization(&format!("app-{number}"), &format!("apps/{number}"));
        write(
            &top.join(format!("cluster/{number}.yaml")),
            &deployer.to_string(),
        );
    }
    // flux masks the values of Secrets.
    let result = || -> Vec<_> {
        let all = resources(&top.join("stdout")).into_iter();
        all.filter(|resource| resource["kind"] != "Secret")
            .map(without_flux_labels)
            .collect()
    };
    let theirs = fastest(&Vec::from_iter(FLUX.split_whitespace()), top, 3);
    let wanted = result();
    let ours = fastest(&[OURS, "build", "cluster", "--follow"], top, 10);
    assert!(result() == wanted, "flux gives another result");
    println!(
        "\n`build --follow` of {APPS} Flux Kustomizations takes {ours:.0} ms, and is {:.0} times as fast as flux.",
        theirs / ours
    );
}

/// A git repository whose roots share a base, with an edit of `changed` that is not committed.
fn repository(roots: usize, changed: &str) -> tempfile::TempDir {
    let scratch = tempfile::tempdir().unwrap();
    let top = scratch.path();
    write_base(top);
    (0..roots).for_each(|number| write_app(top, number));
    git(top, &["init", "--quiet"]);
    git(top, &["add", "."]);
    git(top, &["commit", "--quiet", "--message=one"]);
    let file = top.join(changed).join("kustomization.yaml");
    let text = std::fs::read_to_string(&file).unwrap();
    write(&file, &format!("{text}commonAnnotations: {{owner: red}}\n"));
    scratch
}

pub fn print_tables() {
    print_cluster();
    println!(
        "\n| On 1000 roots that share a base | Time | Times that of 100 roots | Memory | Times that of 100 roots |\
        \n|---|---|---|---|---|"
    );
    let diff = [OURS, "diff", "--rev", "HEAD", "."];
    for (name, command, changed, code) in [
        ("`validate`", &[OURS, "validate", "-f", "."][..], "base", 0),
        ("`diff --rev`, the base changed", &diff, "base", 3),
        ("`diff --rev`, one root changed", &diff, "apps/0", 3),
    ] {
        let [(small_time, small_peak), (time, peak)] = [100, 1000].map(|roots| {
            let scratch = repository(roots, changed);
            let time = fastest_with_exit(code, command, scratch.path(), 5);
            (time, peak_megabytes(code, command, scratch.path()))
        });
        println!(
            "| {name} | {time:.0} ms | {:.1}× | {peak:.0} MB | {:.1}× |",
            time / small_time,
            peak / small_peak
        );
    }
}
