//! Runs the cases in `remotes.txt`, which need git, curl, Helm and Python. They have the format of
//! those in `tests/cases`, and their commands can use the functions in `remotes.sh`.

pub const FUNCTIONS: &str = include_str!("remotes.sh");

#[test]
fn remotes_are_fetched_cached_and_confined() {
    // A `kustomize` that fails shows that nothing is handed over.
    let command = format!(
        "@@ none/kustomize\n#!/bin/sh\nexit 99\n@@ command\n{FUNCTIONS}PATH=$PWD/none:$PATH\n"
    );
    crate::check_cases(include_str!("remotes.txt"), &command);
}
