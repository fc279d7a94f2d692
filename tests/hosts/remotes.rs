//! Runs the cases in `remotes.txt`, which need git, curl, Helm and Python. They have the format of
//! those in `tests/cases`, and their commands can use the functions in `remotes.sh`.

use crate::{case, run};

pub const FUNCTIONS: &str = include_str!("remotes.sh");

#[test]
fn remotes_are_fetched_cached_and_confined() {
    // A `kustomize` that fails shows that nothing is handed over.
    let command = format!(
        "@@ none/kustomize\n#!/bin/sh\nexit 99\n@@ command\n{FUNCTIONS}PATH=$PWD/none:$PATH\n"
    );
    let mut faults = Vec::new();
    for (name, text) in case::sections(include_str!("remotes.txt"), "=== ") {
        if let Err(fault) = run::check(&text.replacen("@@ command\n", &command, 1)) {
            faults.push(format!("{name}: {fault}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}
