//! A tree that uses one git repository in many places, beside kustomize, which clones it for each.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::input;
use super::timing::{OURS, fastest, resources};

const USES: usize = 20;

pub fn git(folder: &Path, arguments: &[&str]) -> String {
    let identity = ["-c", "user.name=a", "-c", "user.email=a@example.com"];
    let mut command = Command::new("git");
    let output = command
        .current_dir(folder)
        .args(identity)
        .args(arguments)
        .output()
        .unwrap();
    assert!(output.status.success(), "git {arguments:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

pub fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

/// Writes a kustomization with a base for each team, each of which uses `url`.
fn write_tree(folder: &Path, url: &str) {
    let teams: Vec<_> = (0..USES).map(|number| format!("team-{number}")).collect();
    for team in &teams {
        let text = format!("namePrefix: {team}-\nresources: ['{url}']\n");
        write(&folder.join(team).join("kustomization.yaml"), &text);
    }
    let text = format!("resources: [{}]\n", teams.join(", "));
    write(&folder.join("kustomization.yaml"), &text);
    write(&folder.join("input.yaml"), "");
}

pub fn print_table() {
    let scratch = tempfile::tempdir().unwrap();
    let (vendor, tree) = (scratch.path().join("vendor"), scratch.path().join("tree"));
    write(&vendor.join("base/all.yaml"), &input::applications(8));
    write(
        &vendor.join("base/kustomization.yaml"),
        "resources: [all.yaml]\n",
    );
    git(&vendor, &["init", "--quiet", "--initial-branch=main"]);
    git(&vendor, &["add", "."]);
    git(&vendor, &["commit", "--quiet", "--message=one"]);
    let commit = git(&vendor, &["rev-parse", "HEAD"]);

    // `fastest` empties `out` before each run, so a cache in there is always cold.
    let cache_in = |folder| format!("XDG_CACHE_HOME={}", tree.join(folder).display());
    println!("\n| One repository in {USES} places | Time | Faster than kustomize |\n|---|---|---|");
    for (name, reference, cache) in [
        ("cold cache", "main", cache_in("out")),
        ("warm cache, a branch", "main", cache_in("cache")),
        ("warm cache, a commit id", &commit, cache_in("cache")),
    ] {
        write_tree(
            &tree,
            &format!("file://{}//base?ref={reference}", vendor.display()),
        );
        let theirs = fastest(&["kustomize", "build"], &tree, 3);
        let wanted = resources(&tree.join("stdout"));
        let ours = fastest(&["env", &cache, OURS, "build"], &tree, 10);
        assert!(
            resources(&tree.join("stdout")) == wanted,
            "{name}: kustomize gives another result"
        );
        println!("| {name} | {ours:.1} ms | {:.0}× |", theirs / ours);
    }
}
