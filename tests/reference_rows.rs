//! Generates a test for each row of `references.txt`, the table of fields that name another
//! resource. When the target is renamed or moved, the row's field must be updated, and nothing else
//! may change.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a panic is how it fails")]

use krm_overlay::{Outcome, Overlay};
use libtest_mimic::{Arguments, Trial};
use serde_json::{Value, json};

const TABLES: [&str; 2] = [
    include_str!("../crates/kube/src/tables/references.txt"),
    include_str!("../crates/kube/src/tables/generated-references.txt"),
];

/// A row, for one of its owners.
struct Row {
    /// `Kind.group`
    owner: String,
    path: String,
    target: &'static str,
    options: Vec<&'static str>,
}

fn rows() -> Vec<Row> {
    let mut rows = Vec::new();
    for line in TABLES.iter().flat_map(|table| table.lines()) {
        let words: Vec<_> = line.split_whitespace().collect();
        let [owners, path, target, ref options @ ..] = words[..] else {
            continue;
        };
        let (owners, start) = match owners {
            _ if line.starts_with('#') => continue,
            "@any" => ("ConfigMap", ""),
            "@pod" => ("Pod", "spec."),
            "@container" => ("Pod", "spec.containers[]."),
            _ => (owners, ""),
        };
        let (kinds, group) = owners.split_once('.').unwrap_or((owners, ""));
        rows.extend(kinds.split(',').map(|kind| Row {
            owner: format!("{kind}.{group}"),
            path: format!("{start}{path}"),
            target,
            options: options.to_vec(),
        }));
    }
    rows
}

fn resource(kind_and_group: &str, name: &str) -> Value {
    let (kind, group) = kind_and_group
        .split_once('.')
        .unwrap_or((kind_and_group, ""));
    let api_version = match group {
        "" => "v1".to_owned(),
        "*" => "example.com/v1".to_owned(),
        group => format!("{group}/v1"),
    };
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}})
}

impl Row {
    fn has(&self, option: &str) -> bool {
        self.options.contains(&option)
    }

    fn target_kind(&self) -> &str {
        match self.target {
            "?" => "Widget.example.com",
            "@rbac" => "Secret",
            "@own" => &self.owner,
            target => target.trim_start_matches('?'),
        }
    }

    /// The field's value, in the longest form that the row allows.
    fn text(&self, namespace: &str, name: &str) -> String {
        match self.target {
            "Namespace" if self.has("list") => format!("other,{namespace}"),
            "Namespace" if self.has("prefix") => format!("{namespace}/*"),
            "Namespace" => namespace.to_owned(),
            _ if self.has("list") => format!("other, {name}"),
            _ if self.has("slash") => format!("{namespace}/{name}"),
            _ if self.has("host") => format!("{name}.{namespace}.svc.cluster.local"),
            _ if self.has("depends-on") => {
                format!("example.com/namespaces/{namespace}/Widget/{name}")
            }
            _ => name.to_owned(),
        }
    }

    fn owner_with(&self, text: &str) -> Value {
        let mut owner = resource(&self.owner, "owner");
        let (dotted, braced) = self.path.split_once('{').unwrap_or((&self.path, ""));
        let mut keys: Vec<_> = dotted.split('.').chain(braced.strip_suffix('}')).collect();
        let last = keys.pop().unwrap();
        let parent = keys
            .into_iter()
            .fold(&mut owner, |map, key| enter(map, key));
        *enter(parent, last) = text.into();
        match self.target {
            "?" if !self.has("depends-on") => parent["kind"] = "Widget".into(),
            "@rbac" => parent["resources"] = json!(["secrets"]),
            _ => {}
        }
        owner
    }
}

fn enter<'a>(map: &'a mut Value, key: &str) -> &'a mut Value {
    let child = &mut map[key.trim_end_matches("[]").replace('*', "any")];
    if !key.ends_with("[]") {
        return child;
    }
    *child = json!([null]);
    &mut child[0]
}

fn apply(step: &Value, resources: &[Value]) -> Result<Outcome, krm_overlay::Error> {
    let config = json!({
        "apiVersion": "krm-overlay.dev/v1",
        "kind": "Overlay",
        "spec": {"validate": false, "steps": [step]},
    });
    let documents: Vec<_> = resources
        .iter()
        .map(|each| format!("--- {each}\n"))
        .collect();
    Overlay::parse(config.to_string())?.apply(documents.concat())
}

/// The first resource after a step that must give no warning about it.
fn owner_after(step: &Value, resources: &[Value]) -> Value {
    let outcome = apply(step, resources).unwrap();
    let warnings = outcome.diagnostics().iter().map(ToString::to_string);
    // A SealedSecret that moves gets a warning of its own, which is not about the row.
    let warnings: Vec<_> = warnings.filter(|text| !text.contains("sealed")).collect();
    assert!(warnings.is_empty(), "{warnings:?}");
    let first = serde_yaml::Deserializer::from_str(outcome.text()).next();
    serde::Deserialize::deserialize(first.unwrap()).unwrap()
}

fn check_move(row: &Row) {
    let step = json!({"namespace": {"name": "prod", "from": ["shop"]}});
    let mut pod = resource("Pod", "moved");
    pod["metadata"]["namespace"] = "shop".into();
    let mut after = owner_after(&step, &[row.owner_with(&row.text("shop", "old")), pod]);
    after["metadata"]
        .as_object_mut()
        .unwrap()
        .remove("namespace");
    assert_eq!(after, row.owner_with(&row.text("prod", "old")));
}

fn check_rename(row: &Row) {
    let mut target = resource(row.target_kind(), "old");
    target["metadata"]["labels"] = json!({"is": "target"});
    // Only a cluster-wide SealedSecret may be renamed.
    target["metadata"]["annotations"] = json!({"sealedsecrets.bitnami.com/cluster-wide": "true"});
    let mut unrelated = resource("Unrelated.example.com", "old");
    unrelated["metadata"]["labels"] = json!({"is": "unrelated"});
    let resources = [row.owner_with(&row.text("shop", "old")), target, unrelated];
    for (chosen, name) in [("target", "new"), ("unrelated", "old")] {
        let step = json!({"select": {"labels": format!("is={chosen}")}, "rename": {"name": "new"}});
        let wanted = row.owner_with(&row.text("shop", name));
        assert_eq!(owner_after(&step, &resources), wanted);
    }
}

fn check_validate(row: &Row) {
    let step = json!({"validate": {"references": true}});
    let mut owner = row.owner_with(&row.text("shop", "old"));
    owner["metadata"]["namespace"] = "shop".into();
    let error = apply(&step, &[owner]).err().map(|error| error.to_string());
    let is_missed = error.is_some_and(|text| text.contains("/old is not among the resources"));
    assert_eq!(is_missed, !row.has("weak") && !row.has("makes"));
}

fn main() {
    let trials = rows().into_iter().map(|row| {
        let name = format!("{} {} {}", row.owner, row.path, row.target);
        Trial::test(name, move || {
            if row.text("shop", "old").contains("shop") {
                check_move(&row);
            }
            if row.target != "Namespace" {
                check_rename(&row);
                check_validate(&row);
            }
            Ok(())
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}
