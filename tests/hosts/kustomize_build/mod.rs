//! Compares `kubectl overlay build` with the real `kustomize build`. Both must give the same values
//! in the same order, or both must fail.

mod every_field;
mod features;
mod generated_trees;
mod odd_lists;

use std::collections::BTreeMap;

use serde_json::Value;

use crate::common::{Sandbox, stderr, values};

/// How a comparison ended, if the two programs agreed.
#[derive(PartialEq)]
enum Agreement {
    SameValues,
    BothFail,
}

fn leaves(value: &Value, path: String, found: &mut BTreeMap<String, String>) {
    match value {
        Value::Object(map) if !map.is_empty() => {
            for (key, child) in map {
                leaves(child, format!("{path}.{key}"), found);
            }
        }
        Value::Array(list) if !list.is_empty() => {
            for (index, item) in list.iter().enumerate() {
                leaves(item, format!("{path}[{index}]"), found);
            }
        }
        leaf => _ = found.insert(path, leaf.to_string()),
    }
}

fn compare(sandbox: &Sandbox, folder: &str) -> Result<Agreement, String> {
    compare_after(sandbox, "", folder)
}

/// Runs the shell commands `setup` before each program. Validation is off, as kustomize has none.
fn compare_after(sandbox: &Sandbox, setup: &str, arguments: &str) -> Result<Agreement, String> {
    let [ours, theirs] = [
        "kubectl-overlay build -q --validate=false",
        "kustomize build",
    ]
    .map(|command| sandbox.bash(&format!("{setup}\n{command} {arguments}")));
    assert_ne!(theirs.status.code(), Some(127), "kustomize is missing");
    if stderr(&ours).contains("needs the kustomize program") {
        return Err("it was handed to kustomize".to_owned());
    }
    match (ours.status.code(), theirs.status.success()) {
        (Some(0), true) => {}
        (Some(1), false) => return Ok(Agreement::BothFail),
        _ => {
            return Err(format!(
                "ours: {}\ntheirs: {}",
                stderr(&ours),
                stderr(&theirs)
            ));
        }
    }
    let [ours, theirs] = [ours, theirs].map(|output| {
        let resources = values(&String::from_utf8_lossy(&output.stdout));
        let mut found = BTreeMap::new();
        leaves(
            &serde_json::to_value(resources).unwrap(),
            String::new(),
            &mut found,
        );
        found
    });
    let mut paths = theirs.keys().chain(ours.keys());
    match paths.find(|path| ours.get(*path) != theirs.get(*path)) {
        Some(path) => Err(format!(
            "{path}: ours {:?}, theirs {:?}",
            ours.get(path),
            theirs.get(path)
        )),
        None => Ok(Agreement::SameValues),
    }
}
