//! Compares `build` with the real kustomize on seeded random patches of lists in which items lack
//! their merge keys, or have them only in part.
//!
//! `SEEDS=5000 cargo test --test hosts odd_lists` tries more seeds.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{Agreement, compare};
use crate::common::Sandbox;

/// A list of up to three items, each of which has some of `fields`, with one of two values.
fn list(fields: &[(&str, [Value; 2])], rng: &mut Rng) -> Value {
    let count = rng.usize(1..=3);
    let item = |_| -> Value {
        let chosen = fields.iter().filter_map(|(key, values)| {
            let chance = if *key == "$patch" { 1 } else { 4 };
            (rng.u8(..6) < chance).then(|| (*key, values[rng.usize(..2)].clone()))
        });
        chosen.collect()
    };
    (0..count).map(item).collect()
}

fn pod(is_patch: bool, has_ports: bool, rng: &mut Rng) -> String {
    let (key, mut fields) = if has_ports {
        let port = ("containerPort", [json!(80), json!(81)]);
        (
            "ports",
            vec![
                port,
                ("protocol", [json!("TCP"), json!("UDP")]),
                ("name", [json!("a"), json!("b")]),
            ],
        )
    } else {
        (
            "env",
            vec![
                ("name", [json!("A"), json!("B")]),
                ("value", [json!("a"), json!("b")]),
            ],
        )
    };
    if is_patch {
        fields.push(("$patch", [json!("delete"), json!("replace")]));
    }
    let container = json!({"name": "a", key: list(&fields, rng)});
    let spec = json!({"containers": [container]});
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": spec});
    serde_yaml::to_string(&pod).unwrap()
}

#[test]
fn odd_lists_are_merged_as_by_kustomize() {
    let seeds = std::env::var("SEEDS").map_or(100, |count| count.parse().unwrap());
    let (sandbox, mut faults, mut built) = (Sandbox::new(), Vec::new(), 0);
    sandbox.write(
        "kustomization.yaml",
        "resources: [pod.yaml]\npatches: [path: patch.yaml]\n",
    );
    for seed in 0..seeds {
        let mut rng = Rng::with_seed(seed);
        let [old, patch] = [false, true].map(|is_patch| pod(is_patch, seed % 2 == 0, &mut rng));
        sandbox.write("pod.yaml", &old).write("patch.yaml", &patch);
        match compare(&sandbox, ".") {
            Ok(agreement) => built += u64::from(agreement == Agreement::SameValues),
            Err(fault) => faults.push(format!("seed {seed}: {fault}\n{old}---\n{patch}")),
        }
    }
    assert!(
        faults.is_empty(),
        "{} of {seeds}:\n{}",
        faults.len(),
        faults.join("\n")
    );
    assert!(built * 2 > seeds, "only {built} of {seeds} patches apply");
}
