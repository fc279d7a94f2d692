//! Compares `build` with the real kustomize on the trees in `features.txt`, one for each feature
//! that needs a repository, a server, Helm, a plugin or a schema.
//!
//! `=== name` starts a tree, and `@@ path` one of its files. The folder `app` is built. The file
//! `setup` runs first, with the functions of `remotes.sh`, and may set `flags`.

use super::{Agreement, compare_after};
use crate::case::sections;
use crate::common::Sandbox;
use crate::remotes::FUNCTIONS;

#[test]
fn each_feature_gives_kustomizes_values() {
    let mut faults = Vec::new();
    for (name, tree) in sections(include_str!("features.txt"), "=== ") {
        let sandbox = Sandbox::new();
        sandbox.write("setup", "");
        for (file, text) in sections(&tree, "@@ ") {
            sandbox.write(&file, &format!("{}\n", text.trim_end()));
        }
        let setup = format!("{FUNCTIONS}flags=; . ./setup");
        match compare_after(&sandbox, &setup, "app $flags") {
            Ok(Agreement::SameValues) => {}
            Ok(_) => faults.push(format!("{name}: it was not built")),
            Err(fault) => faults.push(format!("{name}: {fault}")),
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}
