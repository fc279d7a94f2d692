//! The benchmark's rows for `validate`, `diff` and `derive`. None of the peers has these commands,
//! so the yardstick is jaq editing the same stream.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::timing::{OURS, fastest, fastest_with_exit, resources};
use crate::{RUN, input, jaq_command, main_jaq_filter, main_steps, overlay};

const SIZE: usize = 10_000;
const VALIDATE: &[&str] = &[OURS, "validate", "-f", "input.yaml"];
const DIFF: &[&str] = &[OURS, "diff", "input.yaml", "fork.yaml"];
const DERIVE: &[&str] = &[OURS, "derive", "input.yaml", "fork.yaml"];

/// Makes `fork.yaml` from `input.yaml`.
type Fork = fn(&Path);

fn run_steps(folder: &Path, steps: &serde_json::Value) {
    fs::write(folder.join("overlay.yaml"), overlay(steps).to_string()).unwrap();
    fastest(RUN, folder, 1);
    fs::rename(folder.join("stdout"), folder.join("fork.yaml")).unwrap();
}

fn moved_and_patched(folder: &Path) {
    run_steps(folder, &main_steps());
}

fn renamed(folder: &Path) {
    run_steps(folder, &json!([{"rename": {"prefix": "blue-"}}]));
}

/// Makes a fork in which every change is different, so that none can be grouped with another.
fn edited_one_by_one(folder: &Path) {
    let text = fs::read_to_string(folder.join("input.yaml")).unwrap();
    let edit = |(number, line): (usize, &str)| line.replace("hello", &format!("hello {number}"));
    let fork: String = text.split_inclusive('\n').enumerate().map(edit).collect();
    fs::write(folder.join("fork.yaml"), fork).unwrap();
}

fn prepare(fork: Fork, size: usize) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("input.yaml"), input::applications(size)).unwrap();
    fork(folder.path());
    folder
}

/// The times of `diff` and `derive`.
fn measure(folder: &Path) -> (f64, f64) {
    let diff = fastest_with_exit(3, DIFF, folder, 5);
    let derive = fastest(DERIVE, folder, 5);
    fs::rename(folder.join("stdout"), folder.join("overlay.yaml")).unwrap();
    fastest(RUN, folder, 1);
    assert!(
        resources(&folder.join("stdout")) == resources(&folder.join("fork.yaml")),
        "the derived overlay does not give the fork"
    );
    (diff, derive)
}

pub fn print_validate() {
    let [small, large] = [SIZE / 10, SIZE].map(|size| prepare(|_| {}, size));
    let theirs = fastest(&jaq_command(&main_jaq_filter()), large.path(), 5);
    let ours = fastest(VALIDATE, large.path(), 10);
    println!(
        "\n`validate` of {SIZE} resources takes {:.2} of jaq's time, and {:.1} times that of a \
        tenth of them.",
        ours / theirs,
        ours / fastest(VALIDATE, small.path(), 10)
    );
}

pub fn print_table() {
    println!(
        "\n| Fork of {SIZE} resources | jaq | `diff` | `derive` | `diff` at 10× the input | \
        `derive` at 10× |\n|---|---|---|---|---|---|"
    );
    let filter = main_jaq_filter();
    let forks: [(&str, Fork); 3] = [
        ("moved and patched", moved_and_patched),
        ("renamed", renamed),
        ("edited one by one", edited_one_by_one),
    ];
    for (name, fork) in forks {
        let (small, large) = (prepare(fork, SIZE / 10), prepare(fork, SIZE));
        let theirs = fastest(&jaq_command(&filter), large.path(), 5);
        let (small_diff, small_derive) = measure(small.path());
        let (diff, derive) = measure(large.path());
        println!(
            "| {name} | {theirs:.0} ms | {:.2} of jaq | {:.2} of jaq | {:.1}× | {:.1}× |",
            diff / theirs,
            derive / theirs,
            diff / small_diff,
            derive / small_derive
        );
    }
}
