//! Property tests for `diff` and `derive`, on seeded random edits of the resources in
//! `testdata/samples`. `SEEDS=1000` tries more seeds.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a panic is how it fails")]

mod common;

use std::process::Output;

use common::{PROGRAM, Sandbox, stderr, stdout};
use fastrand::Rng;
use serde_json::{Value, json};

fn seeds(usual: u64) -> impl Iterator<Item = (u64, Rng)> {
    let count = std::env::var("SEEDS").map_or(usual, |count| count.parse().unwrap());
    (0..count).map(|seed| (seed, Rng::with_seed(seed)))
}

fn call(sandbox: &Sandbox, arguments: &str) -> Output {
    sandbox
        .command(PROGRAM)
        .args(arguments.split(' '))
        .output()
        .unwrap()
}

fn resources_in(json: &str) -> Vec<Value> {
    let values = serde_json::Deserializer::from_str(json).into_iter::<Value>();
    let members = |value: Value| value["items"].as_array().cloned().unwrap_or(vec![value]);
    values.map(Result::unwrap).flat_map(members).collect()
}

fn as_list(resources: &[Value]) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": resources}).to_string()
}

/// A folder with the samples, and their resources.
fn samples() -> (Sandbox, Vec<Value>) {
    let sandbox = Sandbox::new();
    sandbox
        .copy("testdata/samples", "samples")
        .write("nothing.yaml", &common::overlay("[]"));
    let resources = resources_in(&stdout(&call(
        &sandbox,
        "run nothing.yaml -f samples --format json",
    )));
    assert!(resources.len() > 30);
    (sandbox, resources)
}

/// The JSON pointer of each value below the root.
fn pointers(value: &Value, own: &str, all: &mut Vec<String>) {
    let children: Vec<_> = match value {
        Value::Object(map) => map
            .iter()
            .map(|(key, child)| (key.replace('~', "~0").replace('/', "~1"), child))
            .collect(),
        Value::Array(items) => (0..)
            .zip(items)
            .map(|(index, item): (usize, _)| (index.to_string(), item))
            .collect(),
        _ => Vec::new(),
    };
    for (key, child) in children {
        let pointer = format!("{own}/{key}");
        pointers(child, &pointer, all);
        all.push(pointer);
    }
}

/// A random value that `is_wanted` accepts, other than the fields that identify the resource.
fn any_value<'a>(
    resource: &'a mut Value,
    rng: &mut Rng,
    is_wanted: fn(&Value) -> bool,
) -> Option<&'a mut Value> {
    let mut all = Vec::new();
    pointers(resource, "", &mut all);
    let fixed = [
        "/apiVersion",
        "/kind",
        "/metadata",
        "/metadata/name",
        "/metadata/generateName",
        "/metadata/namespace",
    ];
    all.retain(|pointer| {
        !fixed.contains(&pointer.as_str()) && is_wanted(resource.pointer(pointer).unwrap())
    });
    resource.pointer_mut(&rng.choice(all)?)
}

fn odd_value(rng: &mut Rng) -> Value {
    let values = json!([
        null, {}, [], "", "*", "yes", "007", 1.5, 0, false, "${{ params.a }}", "a\nb\n", " a ", "--flag=it's",
        {"$patch": "delete"}, {"name": "*"}, {"name": "new", "value": null}, [null], ["a", "a"], {"a": {"b": []}},
    ]);
    rng.choice(values.as_array().unwrap()).unwrap().clone()
}

fn change_scalar(value: &mut Value) {
    *value = match &*value {
        Value::Bool(value) => json!(!value),
        Value::Number(number) => json!(number.as_f64().unwrap() as i64 / 2 + 7001),
        other => json!(format!("{}x", other.as_str().unwrap_or_default())),
    };
}

fn is_scalar(value: &Value) -> bool {
    !value.is_object() && !value.is_array()
}

fn edit_list(items: &mut Vec<Value>, rng: &mut Rng) {
    let (first, second) = (rng.usize(..=items.len()), rng.usize(..items.len().max(1)));
    match rng.u8(..5) {
        _ if items.is_empty() => items.push(odd_value(rng)),
        0 => items.insert(first, odd_value(rng)),
        1 => _ = items.remove(second),
        2 => rng.shuffle(items),
        3 => items.insert(first, items[second].clone()),
        _ => {
            let mut item = items[second].clone();
            change_scalar(if item.is_object() {
                &mut item["name"]
            } else {
                &mut item
            });
            items.insert(first, item);
        }
    }
}

fn edit(resource: &mut Value, rng: &mut Rng) -> Option<()> {
    match rng.u8(..12) {
        0..=2 => change_scalar(any_value(resource, rng, is_scalar)?),
        3 => *any_value(resource, rng, |_| true)? = odd_value(rng),
        4..=6 => edit_list(
            any_value(resource, rng, Value::is_array)?.as_array_mut()?,
            rng,
        ),
        7 => {
            let key = rng.choice(["added", "a.b/c", "it's", "$retainKeys", "${{ a }}", "1"])?;
            any_value(resource, rng, Value::is_object)?[key] = odd_value(rng);
        }
        8 => {
            let map = any_value(resource, rng, Value::is_object)?.as_object_mut()?;
            map.shift_remove(&rng.choice(map.keys().cloned().collect::<Vec<_>>())?);
        }
        9 => resource["metadata"]["namespace"] = json!("moved"),
        10 => {
            resource["metadata"]["name"] =
                json!(format!("new-{}", resource["metadata"]["name"].as_str()?));
        }
        _ => resource["metadata"]
            .as_object_mut()?
            .insert("labels".into(), json!({"team": "red"}))
            .map(|_| ())?,
    }
    Some(())
}

fn sorted(mut resources: Vec<Value>) -> Vec<Value> {
    resources.sort_by_cached_key(|resource| {
        let metadata = &resource["metadata"];
        format!(
            "{}{}{}",
            resource["kind"], metadata["name"], metadata["namespace"]
        )
    });
    resources
}

#[test]
fn a_derived_overlay_gives_the_new_values() {
    let (sandbox, mut resources) = samples();
    for (seed, mut rng) in seeds(60) {
        rng.shuffle(&mut resources);
        let (old, mut new) = (
            resources[..8].to_vec(),
            resources[rng.usize(..2)..rng.usize(8..10)].to_vec(),
        );
        for _ in 0..rng.usize(1..30) {
            let index = rng.usize(..new.len());
            edit(&mut new[index], &mut rng);
        }
        sandbox
            .write("old.json", &as_list(&old))
            .write("new.json", &as_list(&new));
        let derived = call(&sandbox, "derive old.json new.json");
        assert!(
            derived.status.success(),
            "seed {seed}: {}",
            stderr(&derived)
        );
        let overlay = stdout(&derived);
        sandbox.write("overlay.yaml", &overlay);
        let got = resources_in(&stdout(&call(&sandbox, "run overlay.yaml -f old.json")));
        assert!(sorted(got) == sorted(new), "seed {seed}:\n{overlay}");
    }
}

fn shuffle_keys(value: &mut Value, rng: &mut Rng) {
    match value {
        Value::Object(map) => {
            let mut entries: Vec<_> = std::mem::take(map).into_iter().collect();
            rng.shuffle(&mut entries);
            for (key, mut child) in entries {
                shuffle_keys(&mut child, rng);
                if let ("volumes" | "verbs" | "subjects" | "tolerations", Some(items)) =
                    (key.as_str(), child.as_array_mut())
                {
                    rng.shuffle(items);
                }
                map.insert(key, child);
            }
        }
        Value::Array(items) => {
            for item in items {
                shuffle_keys(item, rng);
            }
        }
        _ => {}
    }
}

#[test]
fn a_restyled_and_reordered_copy_differs_in_nothing() {
    let (sandbox, mut resources) = samples();
    for (seed, mut rng) in seeds(20) {
        rng.shuffle(&mut resources);
        let mut text = String::new();
        for resource in &mut resources {
            shuffle_keys(resource, &mut rng);
            text += &if rng.bool() {
                format!("---\n# A comment\n{resource:#}\n")
            } else {
                format!("--- {resource}\n")
            };
        }
        sandbox.write(
            "copy.yaml",
            &text.replace('\n', rng.choice(["\n", "\r\n"]).unwrap()),
        );
        assert_eq!(
            stdout(&call(&sandbox, "diff samples copy.yaml")),
            "",
            "seed {seed}"
        );
    }
}

#[test]
fn any_change_of_a_value_is_reported() {
    let (sandbox, resources) = samples();
    for (seed, mut rng) in seeds(150) {
        let old = rng.choice(&resources).unwrap();
        let mut new = old.clone();
        let Some(value) = any_value(&mut new, &mut rng, is_scalar) else {
            continue;
        };
        change_scalar(value);
        let changed = value.to_string();
        sandbox
            .write("old.json", &old.to_string())
            .write("new.json", &new.to_string());
        let output = call(
            &sandbox,
            "diff old.json new.json --report json --show-secrets",
        );
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        // A change inside an embedded document, or in a Secret's base64, is reported in another
        // form.
        let is_shown = report.to_string().contains(&changed) || old["kind"] == "Secret";
        assert!(
            output.status.code() == Some(3) && is_shown,
            "seed {seed}: {changed} in {report}"
        );
    }
}
