//! Whether time is linear when the config grows with the input: each job is run with 200 and with
//! 2,000 steps, roots or policies, on ten times as many resources.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::remotes::{git, write};
use super::repositories::{flux_kustomization, write_app, write_base};
use super::timing::{OURS, fastest};
use super::{RUN, input, overlay};

const BUILD: &[&str] = &[OURS, "build"];

/// Writes the job of a size into a folder that has that many applications in `input.yaml`.
type WriteJob = Box<dyn Fn(&Path, usize)>;

struct Axis {
    name: &'static str,
    command: &'static [&'static str],
    write_job: WriteJob,
}

/// An overlay with one step for each application.
fn steps(name: &'static str, step: fn(&str) -> Value) -> Axis {
    let write_job = move |folder: &Path, size| {
        let steps = applications(size).map(|app| step(&app)).collect();
        write(&folder.join("overlay.yaml"), &overlay(&steps).to_string());
    };
    Axis {
        name,
        command: RUN,
        write_job: Box::new(write_job),
    }
}

/// A kustomization with one entry under `key` for each application.
fn entries(name: &'static str, key: &'static str, entry: fn(&str) -> Value) -> Axis {
    let write_job = move |folder: &Path, size| {
        let entries: Value = applications(size).map(|app| entry(&app)).collect();
        let kustomization = json!({"resources": ["input.yaml"], key: entries});
        write(
            &folder.join("kustomization.yaml"),
            &kustomization.to_string(),
        );
    };
    Axis {
        name,
        command: BUILD,
        write_job: Box::new(write_job),
    }
}

fn applications(size: usize) -> impl Iterator<Item = String> {
    (0..size).map(|number| format!("app-{number}"))
}

fn by_label(app: &str) -> Value {
    json!({"labels": {"app.kubernetes.io/name": app}})
}

fn overlay_axes() -> Vec<Axis> {
    vec![
        steps(
            "Steps that select by label",
            |app| json!({"select": by_label(app), "annotations": {"set": {"owner": app}}}),
        ),
        steps(
            "Steps that select by glob",
            |app| json!({"select": {"name": format!("*{app}")}, "annotations": {"set": {"owner": app}}}),
        ),
        steps(
            "`namespace` steps out of one namespace",
            |app| json!({"select": {"name": app}, "namespace": {"name": app}}),
        ),
        steps(
            "`rename` steps",
            |app| json!({"select": {"name": app}, "rename": {"prefix": "new-"}}),
        ),
        steps("`images` steps with a `registry`", |app| {
            let rule =
                json!({"registry": format!("{app}.example.com"), "newRegistry": "mirror.test"});
            json!({"optional": true, "images": [rule]})
        }),
        steps(
            "`validate` steps with `references`",
            |app| json!({"select": {"name": app}, "validate": {"references": true}}),
        ),
        steps("Steps with an expression", |app| {
            let owner = "${{ object.kind + '-' + object.metadata.name }}";
            json!({"select": {"name": app}, "annotations": {"set": {"owner": owner}}})
        }),
    ]
}

fn kustomization_axes() -> Vec<Axis> {
    vec![
        entries("`build`: patches with a label selector", "patches", |app| {
            let patch = json!([{"op": "add", "path": "/metadata/labels/owner", "value": app}]);
            json!({"target": {"labelSelector": format!("app.kubernetes.io/name={app}")},
                "patch": patch.to_string()})
        }),
        entries(
            "`build`: image rules",
            "images",
            |app| json!({"name": format!("example.com/{app}"), "newTag": "2"}),
        ),
        entries(
            "`build`: vars",
            "vars",
            |app| json!({"name": app, "objref": {"apiVersion": "v1", "kind": "Service", "name": app}}),
        ),
    ]
}

fn write_roots(folder: &Path, size: usize) {
    write_base(folder);
    (0..size).for_each(|number| write_app(folder, number));
}

fn write_flux_cluster(folder: &Path, size: usize) {
    write_roots(folder, size);
    for (number, app) in applications(size).enumerate() {
        let deployer = flux_kustomization(&app, &format!("apps/{number}"));
        write(
            &folder.join(format!("cluster/{app}.yaml")),
            &deployer.to_string(),
        );
    }
}

/// Each application has a policy of its own, which its binding selects by label.
fn write_policies(folder: &Path, size: usize) {
    let policy = |app: String| {
        let resource = |kind, spec| {
            json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind,
                "metadata": {"name": app}, "spec": spec})
        };
        let rule = json!({"apiGroups": ["apps"], "apiVersions": ["v1"], "operations": ["CREATE"],
            "resources": ["deployments"]});
        let policy = json!({"matchConstraints": {"resourceRules": [rule]},
            "validations": [{"expression": "object.spec.replicas <= 5"}]});
        let binding = json!({"policyName": app, "validationActions": ["Deny"],
            "matchResources": {"objectSelector": {"matchLabels": by_label(&app)["labels"]}}});
        format!(
            "---\n{}\n---\n{}\n",
            resource("ValidatingAdmissionPolicy", policy),
            resource("ValidatingAdmissionPolicyBinding", binding)
        )
    };
    write(
        &folder.join("policies.yaml"),
        &String::from_iter(applications(size).map(policy)),
    );
}

/// Each application is a folder of its own in one remote repository.
fn write_remote_bases(folder: &Path, size: usize) {
    let vendor = folder.join("vendor");
    write_roots(&vendor, size);
    git(&vendor, &["init", "--quiet"]);
    git(&vendor, &["add", "."]);
    git(&vendor, &["commit", "--quiet", "--message=one"]);
    let commit = git(&vendor, &["rev-parse", "HEAD"]);
    let url = |number| format!("file://{}//apps/{number}?ref={commit}", vendor.display());
    let kustomization = json!({"resources": Vec::from_iter((0..size).map(url))});
    write(
        &folder.join("kustomization.yaml"),
        &kustomization.to_string(),
    );
}

fn other_axes() -> Vec<Axis> {
    let axis = |name, command, write_job: fn(&Path, usize)| Axis {
        name,
        command,
        write_job: Box::new(write_job),
    };
    vec![
        axis(
            "`build`: remote bases, from the cache",
            BUILD,
            write_remote_bases,
        ),
        axis(
            "`validate`: roots",
            &[OURS, "validate", "-f", "."],
            write_roots,
        ),
        axis(
            "`build --follow`: Flux Kustomizations",
            &[OURS, "build", "cluster", "--follow"],
            write_flux_cluster,
        ),
        axis(
            "`validate`: admission policies, each for one application",
            &[
                OURS,
                "validate",
                "-f",
                "input.yaml",
                "--policies",
                "policies.yaml",
            ],
            write_policies,
        ),
    ]
}

pub fn print_table() {
    println!("\n| 2000 of these | Time | Times that of 200 |\n|---|---|---|");
    for axis in [overlay_axes(), kustomization_axes(), other_axes()]
        .iter()
        .flatten()
    {
        let [small, large] = [200, 2000].map(|size| {
            let scratch = tempfile::tempdir().unwrap();
            let folder = scratch.path();
            fs::write(folder.join("input.yaml"), input::applications(4 * size)).unwrap();
            (axis.write_job)(folder, size);
            let cache = format!("XDG_CACHE_HOME={}", folder.join("cache").display());
            fastest(&[&["env", &cache], axis.command].concat(), folder, 3)
        });
        println!("| {} | {large:.0} ms | {:.1}× |", axis.name, large / small);
    }
}
