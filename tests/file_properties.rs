//! A property test that no run loses a file. A folder is filled with a seeded random mix of
//! manifests and other files, and `--prune` and `-i` must remove only the stale manifests.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a panic is how it fails")]
#![cfg(unix)]

mod common;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use Sort::{Broken, Empty, Mixed, Other, Stale};
use common::{Sandbox, overlay};
use fastrand::Rng;

const ROUNDS: u64 = 40;

/// In the texts below, `NAME` stands for a name that no other file uses.
const STALE: &str = "apiVersion: v1\nkind: Secret\nmetadata: {name: NAME}\n";
const CURRENT: &str = "apiVersion: v1\nkind: Service\nmetadata: {name: NAME}\n";
const LOCAL_CONFIG: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: NAME\n  \
    annotations: {config.kubernetes.io/local-config: 'true'}\n";
const STALE_JSON: &str = r#"{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "NAME"}}"#;
const STALE_LIST: &str = "apiVersion: v1\nkind: List\nitems:\n\
    - {apiVersion: v1, kind: Secret, metadata: {name: NAME}}\n";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Sort {
    /// It holds nothing but Secrets, which the overlay drops.
    Stale,
    /// `--prune` removes it. `-i` has no reason to.
    Empty,
    /// A Secret beside something else: `-i` takes the Secret out.
    Mixed,
    /// It holds no manifest, or is not looked at.
    Other,
    /// `-i` cannot read it, and needs `--keep-going`.
    Broken,
}

/// A sort of file.
struct Sample {
    /// The end of its name.
    end: &'static str,
    content: Vec<u8>,
    sort: Sort,
}

fn samples() -> Vec<Sample> {
    let mut samples = Vec::new();
    let mut add = |sort, end, text: &str| {
        samples.push(Sample {
            end,
            content: text.into(),
            sort,
        });
    };
    let crlf = format!("---\n{STALE}").replace('\n', "\r\n");
    let two = format!("{STALE}---\n{}", STALE.replace("NAME", "NAME-b"));
    let helm_template = format!("{STALE}data: {{{{- toYaml .Values | nindent 2 }}\n");
    let kind_cluster = "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\n";
    let kustomization = "# Mine.\nresources: [a.yaml]\nnamePrefix: x-\n";
    add(Stale, ".yaml", STALE);
    add(Stale, ".yml", &crlf);
    add(Stale, ".YAML", &format!("\u{feff}# A chart's.\n{STALE}"));
    add(Stale, " é.yaml", &two);
    add(Stale, ".json", STALE_JSON);
    add(Stale, ".yaml", STALE_LIST);
    add(Empty, ".yaml", "");
    add(Mixed, ".yaml", &format!("{STALE}---\nreplicas: 2\n"));
    add(Mixed, ".yaml", &format!("{STALE_LIST}- {{note: mine}}\n"));
    add(Mixed, ".yaml", &format!("{STALE}---\n{LOCAL_CONFIG}"));
    add(Other, ".yaml", LOCAL_CONFIG);
    add(Other, ".yaml", "# Notes only.\n");
    add(Other, ".yaml", "replicas: 2\nimage: {tag: v1}\n");
    add(Other, ".yaml", "apiVersion: v2\nname: chart\n");
    add(Other, ".yaml", kind_cluster);
    add(Other, ".yaml", "- {op: remove, path: /spec}\n");
    add(Other, ".json", r#"{"name": "package"}"#);
    add(Other, "/kustomization.yaml", kustomization);
    add(Other, "/.hidden.yaml", STALE);
    add(Other, "/.git/config.yaml", STALE);
    add(Other, ".md", STALE);
    add(Other, ".yaml.bak", STALE);
    add(Broken, ".yaml", "replicas: [2\nimage: web\n");
    add(Broken, ".yaml", &helm_template);
    add(Broken, ".json", &format!("// Mine.\n{STALE_JSON}"));
    samples.push(Sample {
        end: ".yaml",
        content: b"\x89PNG\xff\0".into(),
        sort: Broken,
    });
    samples
}

/// Fills `out` with some files of each sort, and with files that the overlay names. Returns the
/// sort of each.
fn fill(sandbox: &Sandbox, rng: &mut Rng) -> BTreeMap<String, Sort> {
    let mut sorts = BTreeMap::new();
    for (number, Sample { end, content, sort }) in samples().into_iter().enumerate() {
        for copy in 0..rng.usize(0..3) {
            let unique = format!("f{number}-{copy}");
            let name = format!(
                "out/{}{unique}{end}",
                rng.choice(["", "a/", "a/b/", "c d/"]).unwrap()
            );
            sandbox.write(&name, "");
            let text = String::from_utf8(content.clone())
                .map(|text| text.replace("NAME", &unique).into_bytes());
            fs::write(
                sandbox.path(&name),
                text.unwrap_or_else(|_| content.clone()),
            )
            .unwrap();
            sorts.insert(name, sort);
        }
    }

    // These look stale, but the overlay names them, or they are outside the folder.
    for name in [
        "out/patch.yaml",
        "out/a/skipped-patch.yaml",
        "elsewhere/linked.yaml",
    ] {
        sandbox.write(name, &STALE.replace("NAME", "patched"));
        sorts.insert(name.to_owned(), Other);
    }
    let steps = "\
- {patch: {file: out/patch.yaml}, optional: true}
- {patch: {file: out/a/skipped-patch.yaml}, when: false}
- {select: {kind: Secret}, drop: {}, optional: true}";
    sandbox.write("overlay.yaml", &overlay(steps));
    sorts
}

fn contents(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let names = common::files_in(folder).into_iter();
    names
        .map(|name| (name.clone(), fs::read(folder.join(name)).unwrap()))
        .collect()
}

#[test]
fn prune_removes_only_stale_manifests() {
    for seed in 0..ROUNDS {
        let sandbox = Sandbox::new();
        let sorts = fill(&sandbox, &mut Rng::with_seed(seed));
        symlink("../elsewhere", sandbox.path("out/link")).unwrap();
        let current = CURRENT.replace("NAME", "web");
        sandbox.write("web.yaml", &current);
        let mut expected = contents(&sandbox.path(""));
        expected.retain(|name, _| !matches!(sorts.get(name), Some(Stale | Empty)));
        expected.insert("out/web.yaml".to_owned(), current.into_bytes());

        sandbox.output_of("kubectl-overlay run overlay.yaml -f web.yaml -o out --prune");
        let found = contents(&sandbox.path(""));
        assert_eq!(
            found.keys().collect::<Vec<_>>(),
            expected.keys().collect::<Vec<_>>(),
            "seed {seed}"
        );
        assert_eq!(found, expected, "seed {seed}");
    }
}

#[test]
fn in_place_removes_only_files_whose_resources_are_all_dropped() {
    for seed in 0..ROUNDS {
        let sandbox = Sandbox::new();
        let sorts = fill(&sandbox, &mut Rng::with_seed(seed));
        let before = contents(&sandbox.path(""));
        if sorts.values().any(|sort| *sort == Broken) {
            assert!(
                !sandbox
                    .bash("kubectl-overlay run overlay.yaml -f out -i")
                    .status
                    .success(),
                "seed {seed}"
            );
            assert_eq!(contents(&sandbox.path("")), before, "seed {seed}");
        }

        let output = sandbox.bash("kubectl-overlay run overlay.yaml -f out -i --keep-going");
        let after = contents(&sandbox.path(""));
        assert!(
            after.keys().all(|name| before.contains_key(name)),
            "seed {seed}"
        );
        for (name, sort) in sorts {
            let context = format!("seed {seed}, {name}, {sort:?}: {}", common::stderr(&output));
            match sort {
                Stale => assert_eq!(after.get(&name), None, "{context}"),
                Mixed => {
                    let text = String::from_utf8_lossy(after.get(&name).expect(&context));
                    let has_the_rest = ["replicas: 2", "note: mine", "local-config"]
                        .iter()
                        .any(|rest| text.contains(rest));
                    assert!(
                        has_the_rest && !text.contains("Secret"),
                        "{context}\n{text}"
                    );
                }
                Empty | Other | Broken => {
                    assert_eq!(after.get(&name), before.get(&name), "{context}");
                }
            }
        }
    }
}
